using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

internal static class AttentionOps
{
    public static readonly Op Attention = new AttentionOp();
    public static readonly Op AttentionBackward = new AttentionBackwardOp();
    public static readonly Op DropoutFactors = new DropoutFactorsOp();

    public static AttentionUse UseOf(Operand[] x, Attributes a) => new(Array.ConvertAll(x, operand => operand.Spec), a);

    public static AttentionProblem ProblemOf(AttentionUse use, Operand[] inputs, Operand result) =>
        new(use.Batch, use.Heads, use.KeyHeads, use.Queries, use.Keys, use.Features, use.ValueFeatures)
        {
            Query = AttentionUse.StridesOf(inputs[0]),
            Key = AttentionUse.StridesOf(inputs[1]),
            Value = AttentionUse.StridesOf(inputs[2]),
            Mask = AttentionUse.StridesOf(inputs[3]),
            Output = AttentionUse.StridesOf(result),
            MaskKind = use.MaskKind,
            HasKeyLengths = use.KeyLengthsInput is not null,
            HasQueryOffsets = use.QueryOffsetsInput is not null,
            IsCausal = use.IsCausal,
            Scale = use.Scale,
            Dropout = use.Dropout,
        };
}

/// <summary>
/// dropout(softmax(q·kᵀ·scale + mask))·v, with zeros for a query that sees no key.
/// Inputs: q (…, heads, queries, features), k and v; then, each if its attribute has_mask, has_key_lengths or has_query_offsets says
/// so, a bool or additive mask, and two int64 for each batch row. Query i sees key j if j &lt; length and, under causal, j ≤ offset + i.
/// Other attributes: grouped and, optionally, scale, p and training.
/// A second output holds each query's statistics and, while it drops anything, a third holds the draw.
/// </summary>
internal sealed class AttentionOp() : Op("attention", new Arity(3, 6))
{
    public override string Title => "scaled_dot_product_attention";

    public override bool IsRandom => true;

    public override void Gradient(Backward b)
    {
        var use = new AttentionUse(b.Inputs, b.Attributes);
        List<Term> others = [.. Enumerable.Range(1, use.InputCount - 1).Select(b.Input), b.Grad, b.Y, b.Output(1)];
        if (use.Dropout is not null)
        {
            others.Add(b.Output(2));
        }

        Attributes settings = b.Attributes.With("mask_gradient", use.MaskKind == MaskKind.Additive && b.Needs(3));
        b.GiveAll(b.X.ApplyAll(AttentionOps.AttentionBackward, settings, [.. others]));
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        _ = Common(x.AsSpan(0, 3), Domain.Float);
        var use = new AttentionUse(x, a);
        Require(x.Length == use.InputCount, $"{x.Length} is the wrong number of inputs.");
        return use.Dropout is null ? [use.Result, use.Statistics] : [use.Result, use.Statistics, new(DType.UInt64, [Draw.Words])];
    }

    protected override Operand[] LowerFloat<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        AttentionUse use = AttentionOps.UseOf(x, a);
        Operand result = use.Temp(e, e.WantedOrder, use.Heads, use.Queries, use.ValueFeatures), statistics = e.Temp(y[1]);
        Operand[] inputs = use.Operands(e, x), draw = [.. y[2..].Select(spec => e.Temp(spec))];
        if (use.Dropout is not null)
        {
            e.Run(new DrawKernel(), draw);
        }

        e.Run(AttentionOps.ProblemOf(use, inputs, result).ToKernel<T>(), [result, statistics, .. inputs, .. draw]);
        return [result.View(y[0].Shape), statistics, .. draw];
    }
}

/// <summary>
/// Inputs: those of <see cref="AttentionOp"/>, its result's gradient, and its outputs. Results: the gradients of q, k and v and, with
/// the attribute mask_gradient, of the mask, none of them yet summed over the batch rows or heads to which it was broadcast.
/// </summary>
internal sealed class AttentionBackwardOp() : Op("attention_backward", new Arity(6, 10), stored: false)
{
    /// <summary>With fewer key heads in all, the queries of each are cut into pieces, so that more threads find work.</summary>
    private const int EnoughTasks = 8;

    private const int QueriesPerPiece = 256;

    public override int Results => 3;

    public override int ResultsOf(Attributes a) => a.Flag("mask_gradient") ? 4 : 3;

    public override void Gradient(Backward b) => new ComposedAttention(b).GiveGradients();

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        var use = new AttentionUse(x, a);
        Spec[] outputs = AttentionOps.Attention.Check(x[..use.InputCount], a);
        Require(x.AsSpan(use.InputCount).SequenceEqual([use.Result, .. outputs]), $"the inputs' shapes do not match.");
        Spec[] gradients =
        [
            use.SpecOf(use.Heads, use.Queries, use.Features), use.SpecOf(use.KeyHeads, use.Keys, use.Features),
            use.SpecOf(use.KeyHeads, use.Keys, use.ValueFeatures),
        ];
        if (!a.Flag("mask_gradient"))
        {
            return gradients;
        }

        Require(use.MaskKind == MaskKind.Additive, $"only an additive mask has a gradient.");
        Shape mask = [1, 1, .. x[3].Shape];
        return [.. gradients, use.SpecOf(use.Heads, mask[^2], mask[^1])];
    }

    protected override Operand[] LowerFloat<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        AttentionUse use = AttentionOps.UseOf(x, a);
        if (use.IsEmpty)
        {
            return Array.ConvertAll(y, spec => e.Fill(e.Temp(spec), 0));
        }

        int[]? wanted = e.WantedOrder;
        Operand[] inputs = use.Operands(e, x), saved = x[use.InputCount..];
        Operand given = use.AsHeads(e, saved[0], use.Heads), result = use.AsHeads(e, saved[1], use.Heads);
        long worthCutting = (long)use.Heads / use.KeyHeads * use.Queries / QueriesPerPiece;
        int pieces = y.Length > 3 ? 1 : (int)Math.Max(Math.Min(EnoughTasks / ((long)use.Batch * use.KeyHeads), worthCutting), 1);

        Operand queries = use.Temp(e, wanted, use.Heads, use.Queries, use.Features);
        Operand keys = Sums(use.Features), values = Sums(use.ValueFeatures);
        Operand[] mask = [.. y[3..].Select(spec => e.Fill(e.Temp(spec), 0))];
        Operand maskSums = mask.Length == 0 ? queries : mask[0].View([use.Batch, use.Heads, .. mask[0].Shape[^2..]]);
        var gradients = new AttentionGradients(
            AttentionUse.StridesOf(given), AttentionUse.StridesOf(queries), AttentionUse.StridesOf(keys), AttentionUse.StridesOf(values),
            mask.Length == 0 ? null : AttentionUse.StridesOf(maskSums), pieces);
        e.Run(
            AttentionOps.ProblemOf(use, inputs, result).ToBackwardKernel<T>(gradients),
            [queries, keys, values, maskSums, given, result, e.Arrange(saved[2]), .. inputs, .. saved[3..]]);
        return [queries.View(y[0].Shape), Total(keys, y[1]), Total(values, y[2]), .. mask];

        Operand Sums(int features)
        {
            int lanes = Product.VectorBits / 8 / use.DType.Size(), padded = (int)Kernel.CeilDiv(features, lanes) * lanes;
            return pieces == 1
                ? use.Temp(e, wanted, use.KeyHeads, use.Keys, padded)
                : e.Temp(use.DType, use.Batch * pieces, use.KeyHeads, use.Keys, padded);
        }

        Operand Total(Operand sums, Spec spec)
        {
            Operand total = pieces == 1 ? sums : e.Sum(sums.View([use.Batch, pieces, .. sums.Shape[1..]]), 1);
            return total.Slice(3, 0, spec.Shape[^1]).View(spec.Shape);
        }
    }
}

/// <summary>Each attention weight's dropout factor. Input: the draw. Attributes: p, and the weights' shape and dtype.</summary>
internal sealed class DropoutFactorsOp() : Op("attention_dropout_factors", 1, stored: false)
{
    public static AttentionDropout DropoutOf(Spec weights, Attributes a) =>
        AttentionUse.DropoutOf(weights.DType, a.Real("p"), weights.Shape[^1]);

    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        AttentionDropout dropout = DropoutOf(y[0], a);
        int rows = Shape.Length(y[0].Shape[..^1].Size);
        Operand factors = e.Temp(y[0].DType, 4 * dropout.BlocksPerRow, rows);
        e.Run(
            y[0].DType == DType.Float32 ? new DropoutFactorsKernel<float>(dropout, rows) : new DropoutFactorsKernel<double>(dropout, rows),
            factors, e.Arrange(x[0]));
        return [factors.Slice(0, 0, y[0].Shape[^1]).Permute(1, 0).View(y[0].Shape)];
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        var weights = new Spec(a.DType("dtype"), a.Shape("shape"));
        Require(x[0] == new Spec(DType.UInt64, [Draw.Words]) && weights.Rank >= 2, $"expected a draw and the shape of the weights.");
        return [weights with { DType = Common([weights], Domain.Float) }];
    }
}
