namespace NDNet.Autograd;

/// <summary>A buffer that a stand-in is a view of, and how often the trace had updated that when the view last agreed with it.</summary>
internal sealed record ViewedBuffer(Value Buffer, int Updates);

/// <summary>
/// The updates of buffers in a trace and its subgraphs. In a graph, a node that reads a buffer sees its latest value, but a view
/// keeps the value that it was made from. In memory the view would change too, so code that could tell the difference is refused.
/// </summary>
internal sealed class BufferWrites
{
    public const string StaleView = "it uses a view of a buffer that it took before it changed the buffer (take the view afterwards)";

    private readonly Dictionary<Value, int> _updates = [];

    /// <summary>The buffers that the code itself wrote to, as opposed to an op such as BatchNorm.</summary>
    public HashSet<Value> Assigned { get; } = [];

    public void Count(Value buffer) => _updates[buffer] = _updates.GetValueOrDefault(buffer) + 1;

    public bool IsUpdated(Value buffer) => _updates.ContainsKey(buffer);

    /// <summary>What a view of this array, made now, views; null if that is no buffer.</summary>
    public ViewedBuffer? ViewOf(Value parent) =>
        parent.IsBuffer ? new(parent, _updates.GetValueOrDefault(parent)) : parent.Aliasing.ViewedBuffer;

    public bool IsStale(Value value) =>
        value.Aliasing.ViewedBuffer is var (buffer, updates) && _updates.GetValueOrDefault(buffer) != updates;

    /// <summary>Whether an array with data is a view, made outside the trace, of a buffer that the code wrote to.</summary>
    public bool IsOutsideView(Value value) =>
        value is { Symbol: null, Owner: null } && Assigned.Any(buffer => buffer.Region == value.Region);
}
