using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Graphs;

/// <summary>A single integer that equals one of a trace's inputs plus an offset; without an input, a constant.</summary>
internal readonly record struct KnownInteger(int? Input, Int128 Offset);

/// <summary>What a trace can tell of its single integers without running anything. <see cref="LoopBound"/> counts by it.</summary>
internal sealed class KnownIntegers
{
    private readonly Dictionary<int, KnownInteger> _known = [];

    public KnownInteger? this[int id] => _known.TryGetValue(id, out KnownInteger known) ? known : null;

    public static bool IsSingleInteger(Spec spec) => spec.DType.IsInteger() && spec.Shape.Size == 1;

    /// <summary>Whether the op gives the one element that it is given.</summary>
    public static bool PassesOn(Op op) => op is ReshapeOp or BroadcastToOp || op == ViewOps.Alias || op == ViewOps.Detach
        || op == ConversionOps.Copy;

    /// <summary>A number that the dtype would wrap round stays unknown.</summary>
    public void Note(int id, Spec spec, KnownInteger? integer)
    {
        if (IsSingleInteger(spec) && integer is { } known
            && (known.Input is null ? Scalar.FromWhole(known.Offset).Fits(spec.DType) : Int128.Abs(known.Offset) <= ulong.MaxValue))
        {
            _known[id] = known;
        }
    }

    public void Note(Node node, List<Spec> specs)
    {
        if (node.Outputs is [var result] && IsSingleInteger(specs[result]))
        {
            Note(result, specs[result], Evaluate(node.Op, node.Attributes, Array.ConvertAll(node.Inputs, id => this[id])));
        }
    }

    private static KnownInteger? Evaluate(Op op, Attributes a, KnownInteger?[] inputs) => inputs switch
    {
        [] when op == ConversionOps.Full && a.Scalar("value") is { Kind: 1 } number => new(null, number.Whole),
        [{ } x] when PassesOn(op) || (op == ConversionOps.AsType && x.Input is null) => x,
        [{ } x, { } y] when op == ArithmeticOps.Add && (x.Input is null || y.Input is null) => new(x.Input ?? y.Input, x.Offset + y.Offset),
        [{ } x, { Input: null } y] when op == ArithmeticOps.Subtract => new(x.Input, x.Offset - y.Offset),
        _ => null,
    };
}
