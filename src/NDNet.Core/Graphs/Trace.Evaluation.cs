using NDNet.Autograd;
using NDNet.Ops;

namespace NDNet.Graphs;

/// <content>Working out what a stand-in holds, by running the nodes that it comes from.</content>
internal sealed partial class Trace
{
    /// <summary>The most elements of an array that folding reads or makes.</summary>
    private const long MaxFolded = 1 << 16;

    private readonly Dictionary<int, Value> _data = [];

    /// <summary>For each value, the position of the node that makes it.</summary>
    private readonly Dictionary<int, int> _makers = [];
    private int _nodesWithMakers;

    /// <summary>The array that the code reached, if a value is one of those.</summary>
    public Value? CapturedAs(int id) =>
        _sources.BinarySearch(id) - (_sources.Count - _captured.Count) is >= 0 and var index ? _captured[index] : null;

    /// <summary>Says what a value holds. The graph is then good only for runs in which it does.</summary>
    public void Assume(int id, Value data) => _data[id] = data;

    /// <summary>What an array holds, if that follows from small constants and from what is assumed; and else null.</summary>
    public Value? Fold(Value array) => Evaluate(IdOf(array), firstUnrun: null);

    /// <summary>What an array holds, once the inputs are assumed.</summary>
    /// <param name="array">A stand-in.</param>
    /// <param name="firstUnrun">The nodes before this position have run elsewhere, so one with effects may not run again.</param>
    public Value Compute(Value array, int firstUnrun) =>
        Evaluate(IdOf(array), firstUnrun) ?? throw Refuse("it needs an array that a plan has not kept");

    /// <summary>Whether its results are a function of its inputs, in any graph that is made of this one.</summary>
    private static bool IsPure(Node node) => !node.HasEffects && node.Op is not (CacheMarkOp or GradOp) && node.Op != SequenceOps.CarryIn;

    private Value? Evaluate(int id, int? firstUnrun)
    {
        if (!_data.ContainsKey(id))
        {
            if (NodesBehind(id, firstUnrun) is not { } positions)
            {
                return null;
            }

            positions.Sort();
            positions.ForEach(position => Execute(_nodes[position]));
        }

        return _data[id];
    }

    /// <summary>The positions of the nodes that must run for a value to be known. Null if one may not.</summary>
    private List<int>? NodesBehind(int result, int? firstUnrun)
    {
        for (; _nodesWithMakers < _nodes.Count; _nodesWithMakers++)
        {
            Array.ForEach(_nodes[_nodesWithMakers].Outputs, id => _makers[id] = _nodesWithMakers);
        }

        bool folds = firstUnrun is null;
        HashSet<int> positions = [];
        var waiting = new Stack<int>([result]);
        while (waiting.TryPop(out int id))
        {
            if (_data.ContainsKey(id))
            {
                continue;
            }

            if (folds && _specs[id].Shape.Size > MaxFolded)
            {
                return null;
            }

            if (!_makers.TryGetValue(id, out int position))
            {
                if ((folds ? ConstantIn(CapturedAs(id)) : CapturedAs(id)) is not { } source)
                {
                    return null;
                }

                _data[id] = source;
            }
            else if (_nodes[position].Op is SubgraphOp || !(IsPure(_nodes[position]) || position >= firstUnrun))
            {
                return null;
            }
            else if (positions.Add(position))
            {
                Array.ForEach(_nodes[position].Inputs, waiting.Push);
            }
        }

        return [.. positions];
    }

    private Value? ConstantIn(Value? captured) => captured switch
    {
        { Symbol: not null } => ((Trace)Outer!).Fold(captured),
        { Owner: null, IsCarriedState: false, Aliasing.ViewsOwnedArray: false } => captured,
        _ => null,
    };

    private void Execute(Node node)
    {
        Value[] results = Eager.Run(
            node.Op, node.Attributes, Array.ConvertAll(node.Inputs, id => _data[id]), Array.ConvertAll(node.Outputs, id => _specs[id]));
        for (int i = 0; i < results.Length; i++)
        {
            _data[node.Outputs[i]] = results[i];
        }
    }
}
