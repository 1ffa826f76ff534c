using System.Globalization;
using NDNet.Autograd;

namespace NDNet.Layers;

/// <summary>What holding one weight narrow has saved and cost.</summary>
public sealed class QuantizedWeight
{
    internal QuantizedWeight(string name, long floatBytes, long bytes, double? error)
    {
        Name = name;
        FloatBytes = floatBytes;
        Bytes = bytes;
        Error = error;
    }

    /// <summary>The parameter's name; the first, if it is tied.</summary>
    public string Name { get; }

    /// <summary>Its size as floats.</summary>
    public long FloatBytes { get; }

    /// <summary>Its size now, scales included.</summary>
    public long Bytes { get; }

    /// <summary>The relative error of the ops that read it, given the inputs that they have in the original. Null if none ran.</summary>
    public double? Error { get; }
}

/// <summary>What quantizing a model has saved and cost. An error is ‖y − ŷ‖ / ‖y‖, on the example or else the model's own sample.</summary>
public sealed class QuantizationReport
{
    internal QuantizationReport(Layer quantized, Func<string, double?> errorOf, double? error)
    {
        Inventory inventory = quantized.Inventory;
        Weights = [.. from entry in inventory.State.DistinctBy(entry => entry.Array)
                      let weight = entry.Array.Live
                      where weight.Narrow is not null
                      select new QuantizedWeight(entry.Name, weight.Spec.Bytes, weight.Narrow!.Bytes, errorOf(entry.Name))];
        FloatBytes = inventory.Arrays.Sum(array => array.Live.Spec.Bytes);
        Bytes = FloatBytes - Weights.Sum(weight => weight.FloatBytes - weight.Bytes);
        Error = error;
    }

    /// <summary>The weights that are held narrow, in the model's order.</summary>
    public IReadOnlyList<QuantizedWeight> Weights { get; }

    /// <summary>The size of all parameters and buffers, with no weight held narrow.</summary>
    public long FloatBytes { get; }

    /// <summary>Their size now.</summary>
    public long Bytes { get; }

    /// <summary>The relative error of the model's float outputs. Null if there is no example and no sample.</summary>
    public double? Error { get; }

    /// <summary>A table with a row for each weight, and one for the whole model.</summary>
    public override string ToString()
    {
        int width = Weights.Select(weight => weight.Name.Length).Append(7).Max();
        return string.Join('\n', [
            $"{"Weight".PadRight(width)}  {"Bytes before",15}  {"Bytes after",15}  {"Saved",15}  {"Error",7}",
            .. Weights.Select(weight => Row(weight.Name, weight.FloatBytes, weight.Bytes, weight.Error)),
            Row("(model)", FloatBytes, Bytes, Error)]);

        string Row(string name, long before, long after, double? error) => string.Create(
            CultureInfo.InvariantCulture,
            $"{name.PadRight(width)}  {before,15:N0}  {after,15:N0}  {before - after,15:N0}  {error,7:0.00%}").TrimEnd();
    }

    /// <param name="original">The model as it was.</param>
    /// <param name="quantized">Its copy, whose parameters have the same names.</param>
    /// <param name="example">The inputs, if the user gave any.</param>
    internal static QuantizationReport Of(Layer original, Layer quantized, Arguments? example)
    {
        using OpContext.Scope fresh = CallContext.Fresh.Enter();
        if ((example ?? SampleOf(original)) is not { } inputs)
        {
            return new(quantized, _ => null, null);
        }

        var snapshot = new Snapshot(original);
        var narrow = quantized.Inventory.State.ToDictionary();
        var probe = new ErrorProbe();
        foreach (var (name, array) in original.Inventory.State.DistinctBy(entry => entry.Array))
        {
            probe.Watch(name, snapshot.ValueOf(array)!, narrow[name].Live);
        }

        NDarray[] expected = Samples.PredictEagerly(original, inputs, probe, snapshot);
        NDarray[] actual = Samples.PredictEagerly(quantized, inputs, null, new(quantized));
        foreach (var (exact, rough) in expected.Zip(actual))
        {
            probe.Compare("", exact, rough);
        }

        return new(quantized, probe.ErrorOf, probe.ErrorOf(""));
    }

    private static Arguments? SampleOf(Layer model) =>
        StoredModel.Of(model) is { Description.Entries: [{ Tolerances: not null } forward, ..] } file
            ? new(file.Sample(forward, inputs: true))
            : model.Signature is { } signature ? new(signature.Example) : null;
}
