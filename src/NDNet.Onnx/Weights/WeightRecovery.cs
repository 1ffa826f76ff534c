namespace NDNet.Onnx;

/// <summary>Finds in a file the model that was exported: its layers, its parameters and buffers, and their names and layouts.</summary>
internal static class WeightRecovery
{
    /// <summary>Sets each node's scope and fills the model's state. It tells what cannot be trained as it was.</summary>
    public static void Run(OnnxModel model, Action<string> warn)
    {
        InputDefaults.Prepare(model);
        QuantizedWeights.Run(model);
        var listing = new StateListing(model.Notes);
        if (!listing.IsSignature)
        {
            RepeatedTensors.Separate(model);
        }

        NodeScopes.Assign(model);
        new LinearFusion(model).Run();
        RepeatedTensors.TieCalls(model);
        List<string> otherPrecision = MixedPrecision.Settle(model);

        var flow = new Dataflow(model.Graph);
        var purposes = new Purposes(flow);
        var table = new StateTable(model);
        var origins = new SignatureMatch(model, flow, listing);
        var report = new RecoveryReport(model, flow, warn);
        new StateBinder(model, flow, purposes, origins, table).Run();
        TiedWeights.Name(flow, listing, table);
        InputDefaults.Bind(model, flow, table);
        table.Publish();

        report.MixedPrecision(otherPrecision.FindAll(name => purposes.Of(name) == Purpose.Weight));
        report.Losses(listing, table);
        StateMemory.Settle(model);
    }
}
