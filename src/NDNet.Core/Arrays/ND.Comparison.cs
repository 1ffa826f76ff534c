using NDNet.Ops;
using NDNet.Storage;

namespace NDNet;

public static partial class ND
{
    /// <summary>a == b, element by element.</summary>
    public static NDarray<bool> Equal(NDarray a, NDarray b, NDarray<bool>? destination = null) =>
        Compare(ComparisonOps.Equal, a, b, destination);

    /// <summary>a != b, element by element.</summary>
    public static NDarray<bool> NotEqual(NDarray a, NDarray b, NDarray<bool>? destination = null) =>
        Compare(ComparisonOps.NotEqual, a, b, destination);

    /// <summary>a &lt; b.</summary>
    public static NDarray<bool> Less(NDarray a, NDarray b, NDarray<bool>? destination = null) =>
        Compare(ComparisonOps.Less, a, b, destination);

    /// <summary>a ≤ b.</summary>
    public static NDarray<bool> LessEqual(NDarray a, NDarray b, NDarray<bool>? destination = null) =>
        Compare(ComparisonOps.LessEqual, a, b, destination);

    /// <summary>a &gt; b.</summary>
    public static NDarray<bool> Greater(NDarray a, NDarray b, NDarray<bool>? destination = null) =>
        Named("greater", () => Compare(ComparisonOps.Less, b, a, destination));

    /// <summary>a ≥ b.</summary>
    public static NDarray<bool> GreaterEqual(NDarray a, NDarray b, NDarray<bool>? destination = null) =>
        Named("greater_equal", () => Compare(ComparisonOps.LessEqual, b, a, destination));

    /// <summary>a where the condition is true or not zero, and b elsewhere.</summary>
    public static NDarray Where(NDarray condition, NDarray a, NDarray b, NDarray? destination = null) => Promotion.Apply(
        ConversionOps.Where, Attributes.None, destination,
        [Promotion.To(DType.Bool, condition), .. Promotion.To(Promotion.Common(a, b), a, b)]);

    /// <inheritdoc cref="Where(NDarray, NDarray, NDarray, NDarray?)"/>
    public static NDarray<T> Where<T>(NDarray condition, NDarray<T> a, NDarray<T> b, NDarray<T>? destination = null)
        where T : unmanaged => Where(condition, (NDarray)a, b, destination).As<T>();

    /// <summary>Integers compare exactly, also where no dtype holds both sides.</summary>
    private static NDarray<bool> Compare(Op op, NDarray a, NDarray b, NDarray<bool>? destination)
    {
        DType dtype = Promotion.Common(a, b);
        if (dtype.IsFloat() && a.Number is null && b.Number is null && a.DType.IsInteger() && b.DType.IsInteger())
        {
            return CompareAcrossSigns(op, a, b, destination);
        }

        // A number outside an integer array's range is an overflow in arithmetic, but compares, as in bytes < 256.
        return (a.Number, b.Number) switch
        {
            ({ } x, { } y) when !x.Fits(dtype) || !y.Fits(dtype) =>
                Compare(op, (x.Whole, x.Real).CompareTo((y.Whole, y.Real)), 0, destination),
            ({ } x, _) when !x.Fits(dtype) => Compare(op, x.Real * double.PositiveInfinity, b, destination),
            (_, { } y) when !y.Fits(dtype) => Compare(op, a, y.Real * double.PositiveInfinity, destination),
            _ => Promotion.Apply(op, Attributes.None, destination, Promotion.To(dtype, a, b)).As<bool>(),
        };
    }

    /// <summary>One side is uint64, and the other is smaller wherever it is negative.</summary>
    private static NDarray<bool> CompareAcrossSigns(Op op, NDarray a, NDarray b, NDarray<bool>? destination) => Named(op.Title, () =>
    {
        bool left = a.DType.IsSigned(), ifNegative = op == ComparisonOps.NotEqual || (op != ComparisonOps.Equal && left);
        NDarray asUnsigned = NDarray.Apply(op, Attributes.None, Promotion.To(DType.UInt64, a, b));
        return Where(Less(left ? a : b, 0), ifNegative, asUnsigned, destination).As<bool>();
    });
}
