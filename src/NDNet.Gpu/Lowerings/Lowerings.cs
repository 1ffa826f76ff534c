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
        OptimizerLowerings.AddTo(table);
        ProductLowerings.AddTo(table);
        NarrowLowerings.AddTo(table);
        ReductionLowerings.AddTo(table);
        ScanLowerings.AddTo(table);
        StepLowerings.AddTo(table);
        RecurrentLowerings.AddTo(table);
        SequenceLowerings.AddTo(table);
        LossLowerings.AddTo(table);
        AttentionLowerings.AddTo(table);
        BatchNormLowerings.AddTo(table);
        CacheLowerings.AddTo(table);
        LayerNormLowerings.AddTo(table);
        PoolingLowerings.AddTo(table);
        ResamplingLowerings.AddTo(table);
        SamplingLowerings.AddTo(table);
        RandomLowerings.AddTo(table);
        IndexingLowerings.AddTo(table);
        CountingLowerings.AddTo(table);
        SortingLowerings.AddTo(table);
        return table;
    }
}
