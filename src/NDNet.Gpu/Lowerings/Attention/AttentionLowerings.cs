using NDNet.Kernels;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

internal static class AttentionLowerings
{
    private static readonly DeviceKernel Attend = new("attention.cl", "attention");
    private static readonly DeviceKernel JoinPieces = new("join_pieces.cl", "join_pieces");
    private static readonly DeviceKernel ToQueries = new("attention_backward.cl", "attention_to_queries");
    private static readonly DeviceKernel ToKeys = new("attention_backward.cl", "attention_to_keys");
    private static readonly DeviceKernel Factors = new("attention_dropout.cl", "dropout_factors");

    public static void AddTo(LoweringTable table)
    {
        table.Add(AttentionOps.Attention, Forward);
        table.Add(AttentionOps.AttentionBackward, Backward);
        table.Add(AttentionOps.DropoutFactors, DropoutFactors);
    }

    private static long[] Strides(Operand x) => x.Layout.Strides[..3];

    private static Operand[] Forward(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        AttentionUse use = AttentionOps.UseOf(x, a);
        Operand result = use.Temp(e, e.WantedOrder, use.Heads, use.Queries, use.ValueFeatures), statistics = e.Temp(y[1]);
        Operand[] draw = use.Dropout is null ? [] : [e.Draw()];
        var problem = new Problem(e, use, use.Operands(e, x), draw);
        var launch = problem.Cut(use.Queries, use.ValueFeatures);

        // Few queries, as in generation, would leave the device idle. Groups then take a piece of the keys each.
        int tileKeys = launch.Tiling.Other;
        DepthSplit split = use.Keys == 0 || result.Shape.Size == 0
            ? new(1, use.Keys)
            : DepthSplit.For(use.Keys, launch.Groups, e.Limits.ComputeUnits, least: tileKeys, unit: tileKeys);
        if (split.Pieces == 1)
        {
            problem.Launch(Attend, launch, result, Strides(result), statistics, split.Depth);
        }
        else
        {
            Operand results = e.Temp(use.DType, split.Pieces * use.Batch, use.Heads, use.Queries, use.ValueFeatures);
            Operand summaries = e.Temp(use.DType, split.Pieces, statistics.Shape.Size);
            problem.Launch(
                Attend, launch with { Groups = launch.Groups * split.Pieces }, results, Strides(results), summaries, split.Depth);
            e.Launch(
                JoinPieces.Of(use.DType), result.Shape.Size, result, Strides(result), statistics, results, summaries, split.Pieces,
                result.Shape.Size, use.Heads, use.Queries, use.ValueFeatures);
        }

        return [result.View(y[0].Shape), statistics, .. draw];
    }

    private static Operand[] Backward(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        AttentionUse use = AttentionOps.UseOf(x, a);
        if (use.IsEmpty)
        {
            return Array.ConvertAll(y, spec => e.Fill(e.Temp(spec), 0));
        }

        int[]? wanted = e.WantedOrder;
        Operand[] saved = x[use.InputCount..];
        var problem = new Problem(e, use, use.Operands(e, x), saved[3..]);
        Operand given = use.AsHeads(e, saved[0], use.Heads);
        Operand means = e.Arrange(e.Sum(e.Apply(ArithmeticOps.Multiply, given, use.AsHeads(e, saved[1], use.Heads)), 3));
        object?[] known = [given, Strides(given), e.Arrange(saved[2]), means];

        Operand queries = use.Temp(e, wanted, use.Heads, use.Queries, use.Features);
        problem.Launch(ToQueries, problem.Cut(use.Queries, use.Features), [.. known, queries, Strides(queries)]);

        // A mask that is the same for all of a query's keys changes nothing, so its gradient stays zero.
        Operand[] mask = [.. y[3..].Select(spec => e.Fill(e.Temp(spec), 0))];
        Operand? toMask = mask is [{ Shape: [.., > 1] } varying] ? varying : null;
        Operand keys = use.Temp(e, wanted, use.Heads, use.Keys, use.Features);
        Operand values = use.Temp(e, wanted, use.Heads, use.Keys, use.ValueFeatures);
        problem.Launch(
            ToKeys.With("SUMS_MASK", toMask?.Shape[^2] == 1), problem.Cut(use.Keys, Math.Max(use.Features, use.ValueFeatures)),
            [.. known, keys, Strides(keys), values, Strides(values), toMask]);
        return [queries.View(y[0].Shape), SumGroups(keys, y[1]), SumGroups(values, y[2]), .. mask];

        Operand SumGroups(Operand heads, Spec spec) => use.Heads == use.KeyHeads
            ? heads.View(spec.Shape)
            : e.Sum(heads.View([use.Batch, use.KeyHeads, use.Heads / use.KeyHeads, .. heads.Shape[2..]]), 2).View(spec.Shape);
    }

    private static Operand[] DropoutFactors(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        AttentionDropout dropout = DropoutFactorsOp.DropoutOf(y[0], a);
        Operand factors = e.Temp(y[0]);
        e.Launch(
            Factors.Of(factors.DType), factors.Shape.Size, factors, e.Arrange(x[0]), factors.Shape.Size, factors.Shape[^1],
            (long)dropout.Threshold, dropout.Gain);
        return [factors];
    }

    /// <summary>The groups of one launch: one for each head, block of rows and slab of columns.</summary>
    private readonly record struct Cut(AttentionTiling Tiling, long Slabs, long Groups);

    /// <summary>What all the kernels of one use are told.</summary>
    private sealed class Problem(GpuEmitter e, AttentionUse use, Operand[] inputs, Operand[] draw)
    {
        /// <summary>For a kernel whose results have these rows and columns in each head.</summary>
        public Cut Cut(int rows, int columns)
        {
            long heads = (long)use.Batch * use.Heads;
            var tiling = AttentionTiling.For(e.Limits, use.DType, heads, rows, Math.Max(use.Features, use.ValueFeatures));
            return new(tiling, tiling.Slabs(columns), heads * tiling.Blocks(rows) * tiling.Slabs(columns));
        }

        /// <summary>Runs a kernel with the arguments that attention_head.cl reads, and then its own.</summary>
        public void Launch(DeviceKernel kernel, Cut cut, params object?[] own)
        {
            DeviceKernel configured = cut.Tiling.Configure(kernel.Of(use.DType))
                .With("HAS_MASK", use.MaskKind != MaskKind.None)
                .With("MASK_TYPE", use.MaskKind == MaskKind.Additive ? use.DType : DType.Bool)
                .With("DROPS", use.Dropout is not null);
            long[] sizes = [use.Batch, use.Heads, use.Heads / use.KeyHeads, use.Queries, use.Keys, use.Features, use.ValueFeatures];
            long[] strides = [.. inputs[..3].SelectMany(Strides), .. inputs[3].Layout.Strides];
            e.Launch(
                configured, new WorkGrid(cut.Groups, cut.Tiling.GroupSize),
                [
                    inputs[0], inputs[1], inputs[2], Optional(use.MaskInput, 3), Optional(use.KeyLengthsInput, 4),
                    Optional(use.QueryOffsetsInput, 5), draw is [var drawn] ? drawn : null, sizes, strides, use.IsCausal, use.Scale,
                    (long)(use.Dropout?.Threshold ?? 0), use.Dropout?.Gain ?? 1, cut.Slabs, .. own,
                ]);
        }

        private Operand? Optional(int? input, int place) => input is null ? null : inputs[place];
    }
}
