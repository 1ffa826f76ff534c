using NDNet.Autograd;
using NDNet.Storage;

namespace NDNet.Graphs;

/// <summary>
/// One caller's memory for a run of a <see cref="Plan"/>: bind each source that is not fixed, run, read the outputs, and commit if
/// they are wanted. Only the commit changes a source. Disposing of it gives it back, for any plan to use next.
/// </summary>
internal abstract unsafe class Workspace : IDisposable
{
    public abstract void Bind(int source, Value value);

    /// <summary>Binds an array that later runs will read again, such as a frozen weight, and that a device should keep a copy of.</summary>
    public virtual void BindLasting(int source, Value value) => Bind(source, value);

    /// <summary>Binds a source that is only read to row-major memory of its size, which the caller keeps in place.</summary>
    public abstract void Bind(int source, byte* address);

    public abstract void Run();

    /// <summary>
    /// Runs, and leaves each output in row-major memory of its size, without a copy where it can. That memory must be new: it
    /// may overlap no source, and holds anything after a failure.
    /// </summary>
    public abstract void RunInto(byte** outputs);

    /// <summary>Copies an output of <see cref="Run"/> to row-major memory of its size.</summary>
    public abstract void Read(int output, byte* destination);

    /// <summary>An output of <see cref="Run"/> that has one element.</summary>
    public abstract Scalar ReadScalar(int output);

    /// <summary>An output of <see cref="Run"/> as an array, whose contents last until the workspace is given back.</summary>
    public abstract Value View(int output);

    /// <summary>Writes the run's new state into the sources that it came from, and runs the nodes that overwrite sources.</summary>
    public abstract void Commit();

    public abstract void Dispose();
}
