using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

/// <summary>
/// The checked sizes and settings of one use of <see cref="AttentionOp"/>, and its operands as every back end's kernels see them:
/// (batch, heads, rows, columns), with all axes before the heads as one.
/// </summary>
internal sealed class AttentionUse
{
    /// <summary>A thread holds a block of queries and one of results, each of so many features.</summary>
    private const int MaxFeatures = 1 << 16;

    private readonly int _rank;

    /// <param name="x">The inputs of <see cref="AttentionOp"/>. More may follow them.</param>
    /// <param name="a">Its attributes.</param>
    public AttentionUse(IReadOnlyList<Spec> x, Attributes a)
    {
        int count = 3;
        MaskInput = a.Flag("has_mask") ? count++ : null;
        KeyLengthsInput = a.Flag("has_key_lengths") ? count++ : null;
        QueryOffsetsInput = a.Flag("has_query_offsets") ? count++ : null;
        InputCount = count;
        Require(x.Count >= count, $"{x.Count} is the wrong number of inputs.");

        var (query, key, value) = (x[0].Shape, x[1].Shape, x[2].Shape);
        CheckRows(query, key, value);
        _rank = Math.Max(query.Count, Math.Max(key.Count, value.Count));
        DType = x[0].DType;
        Queries = query[^2];
        Keys = key[^2];
        Features = query[^1];
        ValueFeatures = value[^1];
        BatchShape = Axes.Broadcast(BatchOf(query), Axes.Broadcast(BatchOf(key), BatchOf(value)));
        Batch = Shape.Length(BatchShape.Size);
        KeyHeads = HeadsOf(key) == 1 ? HeadsOf(value) : HeadsOf(key);
        Heads = HeadsOf(query) == 1 ? KeyHeads : HeadsOf(query);
        CheckHeads(key, value, a.Flag("grouped"));

        IsCausal = a.Flag("causal");
        Scale = a.Has("scale") ? a.Real("scale") : 1 / Math.Sqrt(Math.Max(Features, 1));
        Require(double.IsFinite(Scale), $"scale must be finite, got {Scale}.");
        double rate = a.Has("p") ? a.Real("p") : 0;
        Require(rate is >= 0 and <= 1, $"dropout_p must be from 0 to 1, got {rate}.");
        Dropout = a.Flag("training") && rate > 0 ? DropoutOf(DType, rate, Keys) : null;
        MaskKind = MaskInput is { } mask ? CheckMask(x[mask]) : MaskKind.None;
        CheckPerRow(x, KeyLengthsInput, "key lengths");
        CheckPerRow(x, QueryOffsetsInput, "query offsets");
    }

    public DType DType { get; }

    /// <summary>The axes before the heads.</summary>
    public Shape BatchShape { get; }

    public int Batch { get; }

    public int Heads { get; }

    public int KeyHeads { get; }

    public int Queries { get; }

    public int Keys { get; }

    public int Features { get; }

    public int ValueFeatures { get; }

    public bool IsCausal { get; }

    public double Scale { get; }

    public AttentionDropout? Dropout { get; }

    public MaskKind MaskKind { get; }

    /// <summary>The place of each optional input.</summary>
    public int? MaskInput { get; }

    public int? KeyLengthsInput { get; }

    public int? QueryOffsetsInput { get; }

    public int InputCount { get; }

    public Spec Result => SpecOf(Heads, Queries, ValueFeatures);

    public Spec Statistics => new(DType, [Batch, Heads, 2, Queries]);

    public Shape ScoresShape => SpecOf(Heads, Queries, Keys).Shape;

    /// <summary>Whether the result has no elements or there are no keys, so that all gradients are zero.</summary>
    public bool IsEmpty => Result.Shape.Size == 0 || Keys == 0;

    /// <summary>The rate is rounded to the dtype, as <see cref="DropoutOp"/> rounds it.</summary>
    public static AttentionDropout DropoutOf(DType dtype, double rate, int keys) =>
        AttentionDropout.Of(dtype == DType.Float32 ? (float)rate : rate, keys);

    public static HeadStrides StridesOf(Operand x) =>
        new(x.Stride(0), x.Stride(1), x.Shape[2] > 1 ? x.Stride(2) : 0, x.Shape[3] > 1 ? x.Stride(3) : 0);

    /// <summary>An array of the result's rank and batch axes.</summary>
    public Spec SpecOf(int heads, int rows, int columns) =>
        new(DType, _rank == 2 ? [rows, columns] : [.. BatchShape, heads, rows, columns]);

    /// <summary>The operand with four axes and contiguous rows. It is a copy only if its strides leave no choice.</summary>
    public Operand AsHeads(Emitter e, Operand x, int heads)
    {
        Operand rows = x.Shape[^1] > 1 && x.Layout.Strides[^1] != 1 ? e.Arrange(x) : x;
        return MergeBatch(e, rows, heads);
    }

    /// <summary>The queries, keys, values, mask, key lengths and query offsets. The queries stand in for what is not given.</summary>
    public Operand[] Operands(Emitter e, Operand[] x)
    {
        Operand query = AsHeads(e, x[0], Heads);
        return
        [
            query, AsHeads(e, x[1], KeyHeads), AsHeads(e, x[2], KeyHeads), MaskInput is { } mask ? MaskOf(e, x[mask]) : query,
            PerRow(KeyLengthsInput), PerRow(QueryOffsetsInput),
        ];

        Operand PerRow(int? input) => input is { } place ? e.Arrange(x[place].BroadcastTo(BatchShape)) : query;
    }

    /// <summary>A temporary with four axes and contiguous rows, in the memory order that its readers want if that allows it.</summary>
    public Operand Temp(Emitter e, int[]? wanted, int heads, int rows, int columns) =>
        e.Temp(new Spec(DType, [Batch, heads, rows, columns]), wanted switch
        {
            [_, _, _, 3] => wanted,
            [1, 0, 2] => [0, 2, 1, 3],
            _ => null,
        });

    private static int HeadsOf(Shape shape) => shape.Count > 2 ? shape[^3] : 1;

    private static Shape BatchOf(Shape shape) => shape.Count > 3 ? shape[..^3] : [];

    private static void CheckRows(Shape query, Shape key, Shape value)
    {
        Require(
            query.Count >= 2 && key.Count >= 2 && value.Count >= 2,
            $"expected a query, a key and a value of shape (..., length, features), got {query}, {key} and {value}.");
        Require(query[^1] == key[^1], $"the query and the key must have as many features, got shapes {query} and {key}.");
        Require(key[^2] == value[^2], $"the key and the value must have one length, got shapes {key} and {value}.");
        Require(
            Math.Max(query[^1], value[^1]) <= MaxFeatures,
            $"a head can have at most {MaxFeatures} features, got shapes {query} and {value}.");
    }

    private Operand MergeBatch(Emitter e, Operand x, int heads)
    {
        var (rows, columns) = (x.Shape[^2], x.Shape[^1]);
        return e.Reshape(x.BroadcastTo([.. BatchShape, heads, rows, columns]), [Batch, heads, rows, columns]);
    }

    /// <summary>The mask's last three axes are broadcast only after any copy, which therefore stays small.</summary>
    private Operand MaskOf(Emitter e, Operand mask)
    {
        Operand matrices = mask.Rank >= 2 ? mask : mask.View([1, (int)mask.Shape.Size]);
        return MergeBatch(e, matrices, HeadsOf(mask.Shape)).BroadcastTo([Batch, Heads, Queries, Keys]);
    }

    private void CheckHeads(Shape key, Shape value, bool grouped)
    {
        Require(
            HeadsOf(value) == 1 || HeadsOf(value) == KeyHeads,
            $"the key and the value must have as many heads, got shapes {key} and {value}.");
        if (KeyHeads != Heads && KeyHeads != 1)
        {
            Require(KeyHeads > 0 && Heads % KeyHeads == 0, $"the query's {Heads} heads must be a multiple of the key's {KeyHeads}.");
            Require(grouped, $"the query has {Heads} heads and the key has {KeyHeads}. To share key heads, set enable_gqa.");
        }
    }

    private MaskKind CheckMask(Spec mask)
    {
        if (mask.DType != DType.Bool && mask.DType != DType)
        {
            throw Errors.Type(
                $"the mask must be bool (true keeps a key) or {DType.Name()} (added to the scores), got {mask.DType.Name()}.");
        }

        Require(
            Axes.Broadcasts(mask.Shape, ScoresShape),
            $"a mask of shape {mask.Shape} does not broadcast to the scores, (..., queries, keys) = {ScoresShape}.");
        return mask.DType == DType.Bool ? MaskKind.Bool : MaskKind.Additive;
    }

    private void CheckPerRow(IReadOnlyList<Spec> x, int? input, string name)
    {
        if (input is { } place)
        {
            Require(
                x[place].DType == DType.Int64 && Axes.Broadcasts(x[place].Shape, BatchShape),
                $"the {name} must be int64 and broadcast to the axes before the heads, {BatchShape}, got {x[place]}.");
        }
    }
}
