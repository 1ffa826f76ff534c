using NDNet.Autograd;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet;

public static partial class ND
{
    /// <summary>The whole numbers from 0 up to, but not including, <paramref name="stop"/>.</summary>
    public static NDarray<long> Arange(long stop) => CountFrom(0, Math.Max(stop, 0));

    /// <summary>start, start + step, and so on, for as long as they come before <paramref name="stop"/>.</summary>
    public static NDarray Arange(long start, long stop, long step = 1, DType dtype = DType.Int64)
    {
        Require(step != 0, $"arange: the step cannot be zero.");
        Int128 count = Int128.Max(((Int128)stop - start + step - Math.Sign(step)) / step, 0);
        if (count > 0)
        {
            _ = (((Scalar)start).Bits(dtype), Scalar.FromWhole(start + (count - 1) * step).Bits(dtype));
        }

        return Add(Multiply(Arange(long.CreateSaturating(count)), (NDarray)step), (NDarray)start).AsType(dtype);
    }

    /// <inheritdoc cref="Arange(long, long, long, DType)"/>
    public static NDarray Arange(double start, double stop, double step = 1, DType dtype = DType.Float64)
    {
        Require(
            step != 0 && double.IsFinite(step) && double.IsFinite(stop - start),
            $"arange: the bounds and the step must be finite, and the step not zero, got {start}, {stop} and {step}.");
        return (Arange((long)Math.Ceiling((stop - start) / step)).AsType(DType.Float64) * step + start).AsType(dtype);
    }

    /// <summary>Evenly spaced numbers.</summary>
    /// <param name="start">The first.</param>
    /// <param name="stop">The last; without <paramref name="endpoint"/>, the one after the last.</param>
    /// <param name="num">How many.</param>
    /// <param name="endpoint">Whether <paramref name="stop"/> is among them.</param>
    /// <param name="dtype">For an integer dtype, they are rounded down.</param>
    public static NDarray Linspace(double start, double stop, int num, bool endpoint = true, DType dtype = DType.Float64)
    {
        Require(num >= 0, $"linspace: num must not be negative, got {num}.");
        NDarray places = Arange(num).AsType(DType.Float64);
        NDarray gaps = Maximum(Full([], endpoint ? num - 1 : num, DType.Float64), (NDarray)1.0);
        NDarray values = Where(Equal(places, gaps), stop, places * Divide(stop - start, gaps) + start);
        return (dtype.IsInteger() ? Floor(values) : values).AsType(dtype);
    }

    /// <summary>A matrix of zeros, with ones on a diagonal.</summary>
    /// <param name="rows">The number of rows.</param>
    /// <param name="columns">By default, as many as rows.</param>
    /// <param name="k">0 is the main diagonal; those above it are positive.</param>
    /// <param name="dtype">The type of the elements.</param>
    public static NDarray Eye(int rows, int? columns = null, long k = 0, DType dtype = DType.Float64) =>
        Equal(Diagonal(rows, k), CountFrom(0, columns ?? rows)).AsType(dtype);

    /// <summary>A copy of each matrix in the last two axes, with zeros above diagonal <paramref name="k"/>.</summary>
    public static TArray Tril<TArray>(this TArray x, long k = 0)
        where TArray : NDarray => (TArray)Triangle("tril", x, k, (diagonal, column) => LessEqual(column, diagonal));

    /// <summary>A copy of each matrix in the last two axes, with zeros below diagonal <paramref name="k"/>.</summary>
    public static TArray Triu<TArray>(this TArray x, long k = 0)
        where TArray : NDarray => (TArray)Triangle("triu", x, k, (diagonal, column) => LessEqual(diagonal, column));

    /// <summary>For each vector of coordinates, an array that holds that coordinate of every point of their grid.</summary>
    /// <param name="vectors">The coordinates along each axis.</param>
    /// <param name="cartesian">Whether the first two axes are swapped, as with NumPy's <c>indexing="xy"</c>.</param>
    public static TArray[] Meshgrid<TArray>(IReadOnlyList<TArray> vectors, bool cartesian = true)
        where TArray : NDarray => Named<TArray[]>("meshgrid", () =>
    {
        ArgumentNullException.ThrowIfNull(vectors);
        return [.. BroadcastArrays<TArray>([.. vectors.Select(Along)]).Select(grid => grid.Copy())];

        TArray Along(TArray vector, int i)
        {
            int own = cartesian && vectors.Count > 1 && i < 2 ? 1 - i : i;
            return vector.Flatten().ExpandDims((int[])[.. Axes.Range(vectors.Count).Where(axis => axis != own)]);
        }
    });

    /// <summary>Rows along a new last axis, each with a one at its label and zeros elsewhere.</summary>
    /// <param name="labels">Integers from 0 to numClasses − 1.</param>
    /// <param name="numClasses">The length of the new axis.</param>
    /// <param name="dtype">The type of the elements.</param>
    public static NDarray OneHot(this NDarray labels, int numClasses, DType dtype = DType.Int64) =>
        Promotion.Given(labels).DType.IsInteger()
            ? NDarray.Apply(CountingOps.OneHot, new(("classes", numClasses)), Promotion.To(DType.Int64, labels)).AsType(dtype)
            : throw Errors.Type($"one_hot: the labels must be integers, got {labels.DType.Name()}.");

    private static NDarray<long> CountFrom(long first, long count) =>
        NDarray.Apply(CountingOps.Count, new(("shape", Shape.From([count]))), Value.Literal(DType.Int64, first)).As<long>();

    /// <summary>For each row, the column in which diagonal k crosses it.</summary>
    private static NDarray<long> Diagonal(int rows, long k) => CountFrom(Math.Min(k, int.MaxValue), rows).ExpandDims(1);

    private static NDarray Triangle(string name, NDarray x, long k, Func<NDarray, NDarray, NDarray> keeps)
    {
        Require(Promotion.Given(x).Rank >= 2, $"{name}: expected at least two axes, got shape {x.Shape}.");
        return Where(keeps(Diagonal(x.Shape[^2], k), Arange(x.Shape[^1])).Beside(x), x, false);
    }
}
