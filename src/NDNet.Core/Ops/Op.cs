using System.Numerics;
using NDNet.Storage;

namespace NDNet.Ops;

/// <summary>
/// One operation, defined once for eager calls, autograd, plans and files: a stable name, a rule that validates the inputs
/// and gives the outputs' shapes and dtypes, its kernels, and its gradient. Each is a static field of its family, such as
/// <see cref="ArithmeticOps"/>, and <c>OpCatalogue</c> lists those that a file can hold.
/// </summary>
internal abstract class Op
{
    /// <param name="name">Stays for good if the op can be stored.</param>
    /// <param name="inputs">How many inputs it takes: a number, or an inclusive range.</param>
    /// <param name="stored">False for backward and fused ops, which never enter a file and so stay free to change.</param>
    protected Op(string name, Arity inputs, bool stored = true)
    {
        Name = name;
        Inputs = inputs;
        IsStored = stored;
    }

    public string Name { get; }

    /// <summary>The name in error messages.</summary>
    public virtual string Title => Name;

    /// <summary>Goes up when the op gains a meaning that an older release would miss.</summary>
    public virtual int Version => 1;

    public Arity Inputs { get; }

    /// <summary>How many of the outputs are results. Those after them serve the gradient or update state.</summary>
    public virtual int Results => 1;

    /// <summary>Whether the number of results differs from use to use.</summary>
    public virtual bool IsVariadic => false;

    /// <summary>Whether the result shares memory with the first input whenever it can.</summary>
    public virtual bool IsView => false;

    /// <summary>Whether each element is read before its own result is written, so that an input may be the output too.</summary>
    public virtual bool IsPointwise => false;

    /// <summary>False if the results are constant as far as gradients go.</summary>
    public virtual bool IsDifferentiable => true;

    /// <summary>Whether the op may take a random draw, and so must run even if its result is not used.</summary>
    public virtual bool IsRandom => false;

    /// <summary>Whether it undoes the narrowing of a weight, so that a plan must not keep its result from run to run.</summary>
    public virtual bool Widens => false;

    /// <summary>Whether a file can hold it.</summary>
    public bool IsStored { get; }

    /// <summary>The version that a node with these attributes is written as. A low one keeps a file open to older releases.</summary>
    public virtual int VersionFor(IEnumerable<string> attributes) => Version;

    /// <summary>As <see cref="Results"/>, for any op: one that holds subgraphs has as many as they give.</summary>
    public virtual int ResultsOf(Attributes a) => Results;

    /// <summary>Validates a use of the op, and gives its outputs. Kernels rely on these checks for their memory safety.</summary>
    public Spec[] Check(Spec[] x, Attributes a)
    {
        try
        {
            return x.Length >= Inputs.Least && x.Length <= Inputs.Most
                ? Infer(x, a)
                : throw Errors.Value($"{x.Length} is the wrong number of inputs.");
        }
        catch (ArgumentException error)
        {
            throw Errors.In(Title, error);
        }
    }

    /// <summary>As <see cref="Check"/>, for an op that stands in for this one, and that puts its own title before an error.</summary>
    public Spec[] InferAs(Spec[] x, Attributes a) => Infer(x, a);

    /// <summary>
    /// Emits the kernels, and returns where the outputs are. By default it picks an overload by the first input's dtype.
    /// </summary>
    public virtual Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a) =>
        (x.Length > 0 ? x[0].DType : y[0].DType).Visit(new Typed(this, e, x, y, a));

    /// <summary>Gives each input's gradient, in terms of other ops. The engine sums away any broadcasting.</summary>
    public virtual void Gradient(Backward b) => throw Errors.State(
        $"{Title} has no gradient{(IsStored ? "" : ", so this second derivative is not available")}.");

    /// <summary>The inputs that are state, each with the output that replaces it once the call or the step has succeeded.</summary>
    public virtual (int Input, int Output)[] Updates(Attributes a) => [];

    /// <summary>
    /// The inputs that it overwrites in place, as an optimizer's update does. In a plan these must be sources, and the op runs
    /// at the commit: no other node sees what it writes.
    /// </summary>
    public virtual int[] Overwrites(Attributes a) => [];

    /// <summary>Whether this use is long and can keep only one thread busy, so that a plan should run another such beside it.</summary>
    public virtual bool IsSerial(Spec[] y) => false;

    protected abstract Spec[] Infer(Spec[] x, Attributes a);

    protected virtual Operand[] LowerFloat<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
        where T : unmanaged, IFloatingPointIeee754<T>, IMinMaxValue<T> => LowerNumber<T>(e, x, y, a);

    protected virtual Operand[] LowerInteger<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
        where T : unmanaged, IBinaryInteger<T>, IMinMaxValue<T> => LowerNumber<T>(e, x, y, a);

    protected virtual Operand[] LowerNumber<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
        where T : unmanaged, INumber<T>, IMinMaxValue<T> => throw new System.Diagnostics.UnreachableException(Name);

    /// <summary>The dtype that all the inputs share.</summary>
    protected static DType Common(ReadOnlySpan<Spec> x, Domain domain)
    {
        DType dtype = x[0].DType;
        foreach (Spec other in x)
        {
            Require(other.DType == dtype, $"the inputs must have one dtype, got {dtype.Name()} and {other.DType.Name()}.");
        }

        return ((int)domain >> dtype.Kind() & 1) != 0 ? dtype : throw Errors.Type($"{dtype.Name()} arrays are not supported.");
    }

    /// <summary>For an op whose third input is an optional bias.</summary>
    protected static void RequireBias(Spec[] x, int channels) =>
        Require(x.Length == 2 || x[2].Shape == [channels], $"expected a bias of shape ({channels},), got {x[^1].Shape}.");

    private sealed class Typed(Op op, Emitter e, Operand[] x, Spec[] y, Attributes a) : IDTypeVisitor<Operand[]>
    {
        public Operand[] Bool() => op.LowerInteger<byte>(e, x, y, a);

        Operand[] IDTypeVisitor<Operand[]>.Integer<T>() => op.LowerInteger<T>(e, x, y, a);

        Operand[] IDTypeVisitor<Operand[]>.Float<T>() => op.LowerFloat<T>(e, x, y, a);
    }
}

/// <summary>The kinds of dtype that an op takes.</summary>
[Flags]
internal enum Domain
{
    Bool = 1,
    Integer = 2,
    Float = 4,
    Number = Integer | Float,
    All = Bool | Number,
}

/// <summary>How many inputs an op takes.</summary>
internal readonly record struct Arity(int Least, int Most)
{
    public static implicit operator Arity(int count) => new(count, count);
}
