using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>Changes of dtype. Integers wrap; floats are cut towards zero and saturate, and NaN gives 0.</summary>
internal static class ConversionLowerings
{
    public static void AddTo(LoweringTable table) => table.AddForAnyDevice(ConversionOps.AsType, (e, x, y, a) =>
        x[0].DType == y[0].DType ? [e.Clone(x[0])]
        : FormulaFor(x[0].DType, y[0].DType, e.Limits.HasFloat64) is { } formula ? [e.Map(formula, y[0], x)]
        : ConversionOps.AsType.Lower(e, x, y, a));

    /// <summary>Null if the device has no float64, and going through float32 would change the result.</summary>
    private static Formula? FormulaFor(DType from, DType to, bool hasFloat64)
    {
        if (!hasFloat64 && from == DType.Float64)
        {
            return to == DType.Float32 ? new("wide_from_f64($0)") : null;
        }

        if (!hasFloat64 && to == DType.Float64)
        {
            return DTypes.Promote(from, DType.Float32) == DType.Float32 ? new("f64_from_wide($0)") : null;
        }

        return to == DType.Bool ? "$0 != 0" : from.IsFloat() && to.IsInteger() ? Saturating(to) : "$0";
    }

    /// <summary>The bounds that are compared are 0 or powers of two, which a float holds exactly.</summary>
    private static string Saturating(DType to)
    {
        var (lowest, highest) = Scalar.Range(to);
        string type = DeviceKernel.NameOf(to), least = $"({type})0x{lowest.Bits(to):x}", most = $"({type})0x{highest.Bits(to):x}";
        return FormattableString.Invariant(
            $"$0 != $0 ? ({type})0 : $0 <= {lowest.Whole}.0f ? {least} : $0 >= {highest.Whole + 1}.0f ? {most} : ({type})$0");
    }
}
