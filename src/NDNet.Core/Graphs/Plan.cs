using NDNet.Storage;

namespace NDNet.Graphs;

/// <summary>Memory that a plan keeps alive, and that other plans may keep too: a prepared weight, or a constant.</summary>
/// <param name="Owner">The object by which it is recognized.</param>
/// <param name="Bytes">Its size.</param>
internal sealed record HeldMemory(object Owner, long Bytes);

/// <summary>A graph compiled for one device. Any number of threads may run it at once, each in a workspace of its own.</summary>
internal abstract class Plan(Graph graph)
{
    public Spec[] Sources { get; } = Array.ConvertAll(graph.Sources, id => graph.Specs[id]);

    public Spec[] Outputs { get; } = Array.ConvertAll(graph.Outputs, id => graph.Specs[id]);

    /// <summary>Roughly what its steps take.</summary>
    public abstract long Bytes { get; }

    /// <summary>What was prepared from its fixed sources.</summary>
    public abstract IEnumerable<HeldMemory> Held { get; }

    /// <summary>The memory that one run needs, beside the sources.</summary>
    public abstract long ArenaBytes { get; }

    /// <summary>Whether a source was fixed when the plan was compiled, and so is not to be bound.</summary>
    public abstract bool IsFixed(int source);

    /// <summary>A workspace for one call, with nothing bound. Once warm, this allocates nothing.</summary>
    public abstract Workspace BorrowWorkspace();
}
