namespace NDNet.Gpu;

/// <summary>Gathers each family's lowerings.</summary>
internal static class Lowerings
{
    public static readonly LoweringTable All = Gather();

    private static LoweringTable Gather()
    {
        var table = new LoweringTable();
        CopyLowerings.AddTo(table);
        ActivationLowerings.AddTo(table);
        ConversionLowerings.AddTo(table);
        ElementwiseLowerings.AddTo(table);
        ProductLowerings.AddTo(table);
        RecurrentLowerings.AddTo(table);
        SequenceLowerings.AddTo(table);
        return table;
    }
}
