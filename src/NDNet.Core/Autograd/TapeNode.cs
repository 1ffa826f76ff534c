using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Autograd;

/// <summary>Where a gradient goes: to one output of an earlier op, to a leaf array, or nowhere.</summary>
internal readonly record struct Edge(TapeNode? Node, int Slot, Value? Leaf)
{
    public static Edge Of(Value value) => new(value.Tape.Producer, value.Tape.Slot, value.Tape.IsLeaf ? value : null);

    /// <inheritdoc cref="Value.Watcher"/>
    public Edge? Watcher => Leaf?.Watcher?.Value;
}

/// <summary>One use of an op on the tape, with the values that its gradient rule may ask for.</summary>
internal sealed class TapeNode
{
    private static long s_count;

    /// <summary>The <see cref="Region.Version"/> of each saved value when the op ran.</summary>
    private readonly int[] _versions;

    private Value[]? _values;

    private TapeNode(Op op, Attributes attributes, Value[] inputs, Value[] outputs)
    {
        Op = op;
        Attributes = attributes;
        Inputs = Array.ConvertAll(inputs, input => input.Spec);
        Edges = Array.ConvertAll(inputs, Edge.Of);
        _values = [.. inputs, .. outputs];
        _versions = Array.ConvertAll(_values, VersionOf);
    }

    /// <summary>Later nodes have larger numbers, so sorting by it orders any part of the tape without recursion.</summary>
    public long Number { get; } = Interlocked.Increment(ref s_count);

    public Op Op { get; }

    public Attributes Attributes { get; }

    public Spec[] Inputs { get; }

    public Edge[] Edges { get; private set; }

    public static void Record(Op op, Attributes attributes, Value[] inputs, Value[] outputs)
    {
        var node = new TapeNode(op, attributes, inputs, outputs);
        bool requiresGrad = Array.Exists(inputs, input => input.RequiresGrad);
        for (int slot = 0; slot < op.ResultsOf(attributes); slot++)
        {
            if (outputs[slot].DType.IsFloat())
            {
                outputs[slot].Tape = new(node, slot, requiresGrad);
            }
        }
    }

    /// <summary>
    /// An alias of a float array that is on the tape even if it requires no gradient, so that a backward pass can end there.
    /// </summary>
    public static Value Watch(Value value)
    {
        Value alias = Engine.Apply(ViewOps.Alias, Attributes.None, value)[0];
        if (alias.Tape.Producer is null)
        {
            // A write to the alias must not leave this history on the caller's array.
            alias.Aliasing.Link = null;
            Record(ViewOps.Alias, Attributes.None, [value], [alias]);
        }

        return alias;
    }

    public void RequireUnspent()
    {
        if (_values is null)
        {
            throw Errors.State(
                $"backward has already run through this computation and freed it. Pass retain_graph to the first call to keep it.");
        }
    }

    /// <summary>An input, or past those an output, as it was when the op ran.</summary>
    public Value Saved(int index)
    {
        RequireUnspent();
        Value value = _values![index];
        return VersionOf(value) == _versions[index] ? value : throw Errors.State(
            $"The gradient of {Op.Title} needs an array of shape {value.Shape} that has been changed in place since it was used.");
    }

    /// <summary>Where an input lay, which is where its gradient belongs.</summary>
    public IEagerDevice? DeviceOf(int input) => Placement.Of(_values![input]);

    /// <summary>Lets go of the saved values and of the history before this node.</summary>
    public void Release()
    {
        _values = null;
        Edges = [];
    }

    private static int VersionOf(Value value) => value.Symbol is null ? value.Region.Version : 0;
}
