namespace NDNet.Onnx;

/// <summary>Axes that a node gives as an input, which may be data. The rank of a result never depends on their values.</summary>
internal static class AxisSettings
{
    /// <summary>Null unless the import knows them all.</summary>
    public static int[]? Known(Expr[] axes) => Array.TrueForAll(axes, axis => axis.Constant is not null)
        ? Array.ConvertAll(axes, axis => int.CreateSaturating(axis.Constant!.Value))
        : null;

    /// <summary>0, 1, …, count − 1.</summary>
    public static Expr[] First(int count) => [.. Enumerable.Range(0, count).Select(axis => (Expr)axis)];

    /// <summary>Counts an axis from the front. One that is out of range stays so.</summary>
    public static Expr FromFront(this Tensor x, Expr axis) => axis.Constant is { } known
        ? x.Axis(known)
        : Expr.Select(Expr.Less(axis, 0), Expr.Select(Expr.Less(axis, -x.Rank), axis, axis + x.Rank), axis);

    /// <summary>The length of an axis.</summary>
    public static Expr LengthOf(this Tensor x, Expr axis) =>
        x.Shape.Index().Aggregate((Expr)0, (other, own) => Expr.Select(Expr.Equal(x.FromFront(axis), own.Index), own.Item, other));

    /// <summary>Turns values for some of the axes into one for each, with 0 for the rest.</summary>
    public static Expr[] PerAxis(this Tensor x, Expr[] axes, Expr[] values) => [.. First(x.Rank).Select(own => axes.Zip(values)
        .Aggregate((Expr)0, (other, given) => Expr.Select(Expr.Equal(x.FromFront(given.First), own), given.Second, other)))];

    /// <summary>Requires that each axis is one of its own, and that none is repeated.</summary>
    public static void CheckAxes(this Tensor x, Expr[] axes)
    {
        Require(axes.Length <= x.Rank, $"expected at most {x.Rank} axes, got {axes.Length}.");
        Expr named = x.PerAxis(axes, [.. axes.Select(_ => (Expr)1)]).Aggregate((Expr)0, (count, mark) => count + mark);
        x.Builder.Check(Expr.Equal(named, axes.Length), $"the axes must differ, and be among the array's {x.Rank}.");
    }
}
