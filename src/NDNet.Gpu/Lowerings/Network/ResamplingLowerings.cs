using NDNet.Kernels;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>Average pooling, resizing and their gradients, from the processor's tables of weights.</summary>
internal static class ResamplingLowerings
{
    /// <summary>With more terms than this for each pixel read or written, it pays to blend one axis at a time.</summary>
    private const int TermsForOnePass = 8;

    /// <summary>An output with fewer terms than this is left to one work-item.</summary>
    private const int TermsForLanes = 32;

    private static readonly DeviceKernel Resample = new("resample.cl", "resample");

    public static void AddTo(LoweringTable table) => table.Add(op => op is IResampling resampling
        ? (e, x, y, a) => [Emit(e, x[0], resampling.Blends(x[0].Shape, y[0].Shape, a))]
        : null);

    private static Operand Emit(GpuEmitter e, Operand x, (Blend Down, Blend Across) blends)
    {
        var (down, across) = blends;
        long pixels = (long)down.Inputs * across.Inputs + (long)down.Outputs * across.Outputs;
        if ((long)down.Sources.Length * across.Sources.Length <= TermsForOnePass * pixels)
        {
            return Pass(e, x, down, across);
        }

        // The images in between are the smaller of the two that they could be.
        return (long)down.Outputs * across.Inputs <= (long)down.Inputs * across.Outputs
            ? Pass(e, Pass(e, x, down, Identity(across.Inputs)), Identity(down.Outputs), across)
            : Pass(e, Pass(e, x, Identity(down.Inputs), across), down, Identity(across.Outputs));
    }

    private static Operand Pass(GpuEmitter e, Operand x, Blend down, Blend across)
    {
        var (order, channels) = PixelOrder.Of(x);
        Operand input = e.Arrange(x, order);
        Operand result = e.Temp(new Spec(x.DType, [x.Shape[0], x.Shape[1], down.Outputs, across.Outputs]), order);
        long terms = Kernel.CeilDiv((long)down.Sources.Length * across.Sources.Length, (long)down.Outputs * across.Outputs);
        Lines lines = Lines.Of(e.Limits, result.Shape.Size / channels, 1, channels) with
        {
            Lanes = terms < TermsForLanes ? 1 : Lines.LanesFor(e.Limits, terms, channels),
        };
        e.Launch(
            Resample.Of(x.DType), lines.Grid,
            result, input, Both(blend => e.Table(blend.Starts)), Both(blend => e.Table(blend.Sources)), Both(Weights),
            Both(blend => blend.Inputs), Both(blend => blend.Outputs), channels, lines.Numbers);
        return result;

        T[] Both<T>(Func<Blend, T> part) => [part(down), part(across)];

        Operand Weights(Blend blend) =>
            x.DType == DType.Float64 ? e.Table(blend.Weights) : e.Table(Array.ConvertAll(blend.Weights, weight => (float)weight));
    }

    private static Blend Identity(int length) => Blend.Of(length, length, Pool.CheckFits, Blend.Terms.Copy);
}
