using NDNet.Layers;

namespace NDNet.Interop;

/// <summary>Saving and predicting, with inputs that may go by name.</summary>
internal static class ModelFacade
{
    public static void Save(
        Layer model, string path, (string Method, NDarray[] Arrays, string[]? Names)[] examples, SaveOptions options) =>
        ModelFile.Save(
            model, path, [.. examples.Select(example => new Arguments(example.Arrays, example.Names, example.Method))], options);

    public static Layer Load(NDarray bytes) => Read(bytes, ModelFile.Load);

    public static double Verify(NDarray bytes, Device device) => Read(bytes, stream => ModelFile.Verify(stream, device));

    /// <summary>The outputs, ready for NumPy.</summary>
    [TransientLoans]
    public static IEnumerable<object> Predict(Predictor predictor, NDarray[] arrays, string[]? names, StreamState? state)
    {
        NDarray[] outputs = predictor.Run(new Arguments(arrays, names), state);
        Loans.EndTransient(arrays);
        return outputs.Select(output => (object)ArrayFacade.Export(output));
    }

    /// <summary>A route for inputs like these, or null if there is no plan.</summary>
    public static object? Route(Predictor predictor, NDarray[] arrays, string[]? names, StreamState? state = null) =>
        state is null && predictor.StagedKeyFor(new(arrays, names)) is { } key
            ? new StagedRoute(predictor, key, []).Offer
            : Offer(predictor.RouteFor(new(arrays, names), state));

    /// <summary>A route with the shape and dtype of each output.</summary>
    public static object? Offer(IRoute? route) => route is null ? null : (route, route.Outputs.Select(spec => (spec.Shape, spec.DType)));

    /// <summary>For tests: whether the plans that are compiled from now on fuse their steps.</summary>
    public static void SetFusion(bool isEnabled) => Cpu.StepFusion.IsEnabled = isEnabled;

    /// <summary>The ops that a file can hold.</summary>
    public static IEnumerable<string> OpNames() => Graphs.OpCatalogue.Stored.Keys;

    /// <summary>The layers that a predictor's owner must keep alive: none, unless there is code among them.</summary>
    public static IEnumerable<Layer> LayersToKeep(Layer model) => model.Inventory.IsBuiltIn ? [] : LayerFacade.Descendants(model);

    public static IReadOnlyList<string> InputNames(Layer model, string method) => model.InputNames(method);

    public static (object, object, string) Describe(Predictor predictor) =>
        (predictor.Inputs.Select(Describe), predictor.Outputs.Select(Describe), predictor.Metadata.ToJsonString());

    public static IEnumerable<object> AxisRanges(Predictor predictor) =>
        predictor.AxisRanges.Select(range => (object)(range.Key, range.Value.Least, range.Value.Greatest));

    internal static object Describe(ArraySignature array) =>
        (array.Name, array.DType, array.Axes.Select(axis => (object?)axis.Length ?? axis.Name));

    private static unsafe T Read<T>(NDarray bytes, Func<Stream, T> read)
    {
        Require(bytes.Value.Layout.IsContiguous, $"A model's bytes must be contiguous.");
        using Stream stream = bytes.Value.Spec.Bytes == 0
            ? new MemoryStream()
            : new UnmanagedMemoryStream(bytes.Value.Address, bytes.Value.Spec.Bytes);
        T result = read(stream);
        GC.KeepAlive(bytes);
        return result;
    }
}
