namespace NDNet.Tests.Gpu;

/// <summary>The comparisons that the tests of the network's kernels share.</summary>
internal static class Compare
{
    /// <summary>Float32 on both test devices, and float64 on the one that has it.</summary>
    public static TheoryData<bool, DType> Devices => new() { { false, DType.Float32 }, { true, DType.Float32 }, { false, DType.Float64 } };

    public static Comparison Exactly(bool small) => new() { Device = small ? TestDevices.Small : TestDevices.Usual };

    public static Comparison WithGradients(bool small, DType dtype, string context = "") =>
        Exactly(small) with { Gradients = true, Tolerance = dtype == DType.Float32 ? 2e-5 : 1e-13, Context = context };

    /// <summary>The same (N, C, H, W) images as (N, H, W, C) ones hold, as a convolution leaves them.</summary>
    public static NDarray FromChannelsLast(NDarray images) => images.Transpose(0, 3, 1, 2);
}
