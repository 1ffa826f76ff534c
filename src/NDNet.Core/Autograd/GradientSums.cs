using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Autograd;

/// <summary>The gradients that a backward pass has gathered so far. It knows which of them it alone holds, and so may change.</summary>
internal sealed class GradientSums
{
    private readonly Dictionary<Edge, (Value Sum, bool Owned, Value? Condition)> _sums = [];

    public IEnumerable<(Edge Edge, Value Sum)> All => _sums.Select(item => (item.Key, item.Value.Sum));

    public Value? Find(Edge edge) => _sums.GetValueOrDefault(edge).Sum;

    /// <inheritdoc cref="Backward.ConditionOf"/>
    public Value? ConditionOf(Edge edge) => _sums.GetValueOrDefault(edge).Condition;

    public Value? Remove(Edge edge) => _sums.Remove(edge, out var entry) ? entry.Sum : null;

    public void Add(Edge edge, Value gradient, Value? condition = null, bool owned = false)
    {
        if (_sums.TryGetValue(edge, out var earlier))
        {
            ConditionalGradient sum = new ConditionalGradient(earlier.Sum, earlier.Condition).Plus(new(gradient, condition));
            _sums[edge] = (sum.Gradient, true, sum.Condition);
        }
        else
        {
            _sums[edge] = (gradient, owned, condition);
        }
    }

    /// <summary>The sum so far, in memory that nothing else sees; zeros if there is none.</summary>
    public Value Own(Edge edge, Spec spec, IEagerDevice? device)
    {
        if (_sums.GetValueOrDefault(edge) is not { Owned: true, Sum: var sum })
        {
            sum = ((Value)(Find(edge) ?? Placement.Move(Value.Literal(spec.DType, 0), device)).BroadcastTo(spec.Shape)).Clone();
            _sums[edge] = (sum, true, null);
        }

        return sum;
    }
}
