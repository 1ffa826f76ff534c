namespace NDNet;

/// <summary>
/// One part of an index: a position, a range, a slice with a step, an array of positions, a mask, a new axis or an ellipsis.
/// </summary>
public readonly struct Subscript
{
    private Subscript(SubscriptKind kind, long? start = null, long? stop = null, long? step = null)
    {
        Kind = kind;
        Start = start;
        Stop = stop;
        Step = step;
    }

    /// <summary>Inserts an axis of length 1.</summary>
    public static Subscript NewAxis => new(SubscriptKind.NewAxis);

    /// <summary>Stands for all the axes that no other subscript takes.</summary>
    public static Subscript Ellipsis => new(SubscriptKind.Ellipsis);

    internal SubscriptKind Kind { get; }

    internal long? Start { get; }

    internal long? Stop { get; }

    internal long? Step { get; }

    internal NDarray? Array { get; private init; }

    /// <summary>Whether a slice takes the whole axis, whatever its length.</summary>
    internal bool IsWhole => this is { Start: null, Stop: null, Step: null };

    /// <summary>How many of the array's axes this takes, leaving an ellipsis aside.</summary>
    internal int Takes =>
        Array is { DType: DType.Bool } mask ? mask.Rank : Kind is SubscriptKind.NewAxis or SubscriptKind.Ellipsis ? 0 : 1;

    /// <summary>Integer positions along one axis, or a bool mask over as many axes as it has.</summary>
    public static implicit operator Subscript(NDarray array) => new(SubscriptKind.Array) { Array = Promotion.Given(array) };

    /// <summary>Positions along one axis.</summary>
    public static implicit operator Subscript(int[] positions) =>
        ND.Array<int>(positions ?? throw new ArgumentNullException(nameof(positions)));

    /// <summary>One position, which drops the axis; a negative one counts from the end.</summary>
    public static implicit operator Subscript(int index) => Position(index);

    /// <summary>One position, which drops the axis.</summary>
    public static implicit operator Subscript(Index index) => Position(Signed(index));

    /// <summary>A range of positions. As in NumPy, it is cut to the axis's length.</summary>
    public static implicit operator Subscript(Range range) =>
        range.Equals(..) ? Slice() : Slice(Signed(range.Start), Signed(range.End));

    /// <summary>Python's <c>start:stop:step</c>. Negative bounds count from the end, and a negative step goes backwards.</summary>
    public static Subscript Slice(long? start = null, long? stop = null, long? step = null) =>
        new(SubscriptKind.Slice, start, stop, step);

    internal static Subscript Position(long index) => new(SubscriptKind.Position, index);

    private static long Signed(Index index) => !index.IsFromEnd ? index.Value : index.Value > 0 ? -index.Value : int.MaxValue;
}

internal enum SubscriptKind
{
    Slice,
    Position,
    NewAxis,
    Ellipsis,
    Array,
}
