namespace NDNet.Layers;

/// <summary>Checks and describes the settings that convolutions and pools share.</summary>
internal static class WindowSettings
{
    public static void CheckChannels(string layer, int inputs, int outputs, int groups)
    {
        Require(inputs > 0 && outputs > 0, $"{layer}: the channel counts must be positive, got {inputs} and {outputs}.");
        Require(
            groups > 0 && inputs % groups == 0 && outputs % groups == 0,
            $"{layer}: groups must divide both channel counts, got {groups} for {inputs} and {outputs}.");
    }

    /// <summary>As <see cref="Check"/>, along the one axis of a signal.</summary>
    public static void CheckAlong(string layer, int kernelSize, int stride, Padding padding, int dilation)
    {
        Require(
            kernelSize > 0 && stride > 0 && dilation > 0,
            $"{layer}: kernel_size, stride and dilation must be at least 1, got {kernelSize}, {stride} and {dilation}.");
        Require(padding.CellsAlong(layer) >= 0, $"{layer}: padding must be at least 0, got {padding.Cells.Width}.");
    }

    public static void Check(string layer, Pair kernelSize, Pair stride, Padding padding, Pair dilation)
    {
        (string, Pair, int)[] settings =
            [("kernel_size", kernelSize, 1), ("stride", stride, 1), ("padding", padding.Cells, 0), ("dilation", dilation, 1)];
        foreach (var (name, pair, least) in settings)
        {
            Require(pair.Height >= least && pair.Width >= least, $"{layer}: {name} must be at least {least}, got {pair}.");
        }
    }

    public static void Check3D(string layer, Triple kernelSize, Triple stride, Padding3D padding, Triple dilation)
    {
        Require(
            kernelSize.ToArray().Min() > 0 && stride.ToArray().Min() > 0 && dilation.ToArray().Min() > 0,
            $"{layer}: kernel_size, stride and dilation must be at least 1, got {kernelSize}, {stride} and {dilation}.");
        Require(padding.Cells.ToArray().Min() >= 0, $"{layer}: padding must be at least 0, got {padding}.");
    }

    /// <summary>The settings that differ from a plain sliding window's, each after a comma.</summary>
    public static string Describe(Pair stride, Padding padding, Pair dilation) =>
        (stride == 1 ? "" : $", stride={stride}")
        + (padding == Padding.Valid ? "" : $", padding={padding}")
        + (dilation == 1 ? "" : $", dilation={dilation}");

    public static string Describe3D(Triple stride, Padding3D padding, Triple dilation) =>
        (stride == 1 ? "" : $", stride={stride}")
        + (padding == Padding3D.Valid ? "" : $", padding={padding}")
        + (dilation == 1 ? "" : $", dilation={dilation}");

    public static string DescribeAlong(int stride, Padding padding, int dilation) =>
        (stride == 1 ? "" : $", stride={stride}")
        + (padding == Padding.Valid ? "" : padding.IsSame || padding.IsCausal ? $", padding={padding}" : $", padding={padding.Cells.Width}")
        + (dilation == 1 ? "" : $", dilation={dilation}");

    public static string Describe(int groups, NDarray? bias) =>
        (groups > 1 ? $", groups={groups}" : "") + (bias is null ? ", bias=False" : "");

    public static string Ceil(bool ceilMode) => ceilMode ? ", ceil_mode=True" : "";

    public static string Counting(bool countIncludePad) => countIncludePad ? "" : ", count_include_pad=False";
}
