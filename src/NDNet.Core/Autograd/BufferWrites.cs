using NDNet.Storage;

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
    private readonly HashSet<Region> _assigned = [];

    /// <summary>The memory of the outside arrays that the code read. Any of them may be a view of a buffer.</summary>
    private readonly HashSet<Region> _reached = [];

    public void Count(Value buffer) => _updates[buffer] = _updates.GetValueOrDefault(buffer) + 1;

    public bool IsUpdated(Value buffer) => _updates.ContainsKey(buffer);

    /// <summary>What a view of this array, made now, views; null if that is no buffer.</summary>
    public ViewedBuffer? ViewOf(Value parent) =>
        parent.IsBuffer ? new(parent, _updates.GetValueOrDefault(parent)) : parent.Aliasing.ViewedBuffer;

    public bool IsStale(Value value) =>
        value.Aliasing.ViewedBuffer is var (buffer, updates) && _updates.GetValueOrDefault(buffer) != updates;

    /// <summary>Notes a write by the code itself. False if it has read a view of the buffer that was made outside the trace.</summary>
    public bool TryAssign(Value buffer)
    {
        _ = _assigned.Add(buffer.Region);
        return !_reached.Contains(buffer.Region);
    }

    /// <summary>Notes an array that the code read. False if it is a view, made outside the trace, of a buffer that was assigned.</summary>
    public bool TryReach(Value value)
    {
        if (value is not { Symbol: null, Owner: null, Number: null })
        {
            return true;
        }

        _ = _reached.Add(value.Region);
        return !_assigned.Contains(value.Region);
    }
}
