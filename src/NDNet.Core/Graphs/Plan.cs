using NDNet.Storage;

namespace NDNet.Graphs;

/// <summary>A graph compiled for one device. Any number of threads may run it at once, each in a workspace of its own.</summary>
internal abstract class Plan(Graph graph)
{
    public Spec[] Sources { get; } = Array.ConvertAll(graph.Sources, id => graph.Specs[id]);

    public Spec[] Outputs { get; } = Array.ConvertAll(graph.Outputs, id => graph.Specs[id]);

    /// <summary>Roughly the memory that keeping it costs: its steps, and what was prepared for it before any other plan.</summary>
    public abstract long Bytes { get; }

    /// <summary>The memory that one run needs, beside the sources.</summary>
    public abstract long ArenaBytes { get; }

    /// <summary>Whether a source was fixed when the plan was compiled, and so is not to be bound.</summary>
    public abstract bool IsFixed(int source);

    /// <summary>A workspace for one call, with nothing bound. Once warm, this allocates nothing.</summary>
    public abstract Workspace BorrowWorkspace();
}
