using System.Numerics;
using NDNet.Autograd;
using NDNet.Kernels;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Graphs;

/// <summary>
/// The stored ops that no <see cref="Graph"/> can hold, since the shapes of its values are fixed. Whoever plays a file's nodes back
/// carries these out, and applies only the ops that they lead to.
/// </summary>
internal static class DynamicOps
{
    public static readonly Op Branch = new DynamicControlOp("branch", ["then", "else"], 0);
    public static readonly Op Loop = new DynamicControlOp("loop", ["condition", "body"], new(0, int.MaxValue));
    public static readonly Op Check = new DynamicOp("check", 1);
    public static readonly DataShapedOp Nonzero = new NonzeroOp();
    public static readonly DataShapedOp NonMaxSuppression = new NonMaxSuppressionOp();

    public static bool Has(Op op) => op is DynamicOp or DynamicControlOp;
}

internal class DynamicOp(string name, Arity inputs) : Op(name, inputs)
{
    protected sealed override Spec[] Infer(Spec[] x, Attributes a) => throw Errors.Value($"only a model's file can use it.");
}

internal sealed class DynamicControlOp(string name, string[] roles, Arity inputs) : SubgraphOp(name, roles, inputs: inputs)
{
    public override int FirstSource => 0;

    public override int Parameters(Attributes a) => 0;

    public override int? PlaceOf(Attributes a, int role, int output) => null;

    protected override Spec[] Infer(Spec[] x, Attributes a) => throw Errors.Value($"only a model's file can use it.");
}

/// <summary>An op that gives int64 positions, as many as its inputs' data calls for.</summary>
internal abstract class DataShapedOp(string name, int inputs) : DynamicOp(name, inputs)
{
    /// <summary>Runs at once, on arrays that have data.</summary>
    public abstract Value Run(Attributes a, Value[] x);
}

/// <summary>The positions of the elements that are not zero, with a row for each axis.</summary>
internal sealed class NonzeroOp() : DataShapedOp("nonzero", 1)
{
    /// <summary>Each element's position as many times as its value says.</summary>
    public static Value Positions(Value counts)
    {
        Scalar total = ((Value)counts.AsType(DType.Int64).Apply(ReductionOps.Sum)).Item();
        return Engine.Apply(CountingOps.Positions, new(("total", total)), counts)[0];
    }

    public override Value Run(Attributes a, Value[] x) =>
        Positions(Engine.Apply(ComparisonOps.NotEqual, Attributes.None, x[0], Value.Literal(x[0].DType, 0))[0]);
}

/// <summary>
/// The batch, class and number of each box that no better one overlaps. Inputs: boxes (batch, n, 4), scores (batch, classes, n).
/// Attributes: max_per_class, iou_threshold, score_threshold?, center.
/// </summary>
internal sealed unsafe class NonMaxSuppressionOp() : DataShapedOp("non_max_suppression", 2)
{
    public override Value Run(Attributes a, Value[] x)
    {
        Require(
            x[0].Shape is [var batch, var count, 4] && x[1].Rank == 3 && x[1].Shape[0] == batch && x[1].Shape[2] == count,
            $"{Title}: expected boxes of shape (batch, n, 4) and scores of shape (batch, classes, n), got {x[0].Shape} and {x[1].Shape}.");
        Require(x[0].DType.IsFloat() && x[0].DType == x[1].DType, $"{Title}: the boxes and the scores must have one float dtype.");
        Require(a.Real("iou_threshold") is >= 0 and <= 1, $"{Title}: iou_threshold must be from 0 to 1, got {a.Real("iou_threshold")}.");
        Value boxes = x[0].OnHost().Contiguous(), scores = x[1].OnHost().Contiguous();
        long[] rows = boxes.DType == DType.Float32 ? Select<float>(boxes, scores, a) : Select<double>(boxes, scores, a);
        Value result = Value.Allocate(new(DType.Int64, [rows.Length / 3, 3]));
        rows.CopyTo(new Span<long>(result.Address, rows.Length));
        return (Value)result.Beside(x[0]);
    }

    private static long[] Select<T>(Value boxes, Value scores, Attributes a)
        where T : unmanaged, IFloatingPointIeee754<T>
    {
        int classes = scores.Shape[1], count = scores.Shape[2];
        var suppression = new BoxSuppression<T>(
            a.Whole("max_per_class"), T.CreateTruncating(a.Real("iou_threshold")),
            a.Has("score_threshold") ? T.CreateTruncating(a.Real("score_threshold")) : null, a.Flag("center"));
        List<long> rows = [];
        for (long row = 0; row * count < scores.Shape.Size; row++)
        {
            long batch = row / classes;
            foreach (int box in suppression.Select((T*)boxes.Address + 4 * batch * count, (T*)scores.Address + row * count, count))
            {
                rows.AddRange(batch, row % classes, box);
            }
        }

        GC.KeepAlive(boxes);
        GC.KeepAlive(scores);
        return [.. rows];
    }
}
