using NDNet.Layers;

namespace NDNet.Interop;

/// <summary>The steps of quantizing. Python makes the copy itself, since only it can copy its classes.</summary>
internal static class QuantizationFacade
{
    /// <summary>Each parameter that is to change, and the one that takes its place.</summary>
    public static IEnumerable<object> Narrowed(
        Layer model, WeightFormat weights, IReadOnlyList<string> skip, NDarray[]? arrays, string[]? names) =>
        Quantization.Narrowed(model, weights, skip, Example(arrays, names)).Select(entry => (object)(entry.Key, entry.Value));

    /// <summary>For a model that C# made, and Python cannot copy.</summary>
    public static Layer Copy(Layer model, (NDarray Old, NDarray New)[] replacements)
    {
        Require(
            model.Inventory.IsBuiltIn, $"quantize: {model.Kind} was made by C# code. Save it with ndnet.save, load it, and quantize that.");
        return ModelCopy.Of(model, replacements.ToDictionary(pair => (StateArray)pair.Old, pair => (StateArray)pair.New));
    }

    /// <summary>The fields of the report, and its text. Without the original there are no errors.</summary>
    public static object Report(Layer? original, Layer quantized, NDarray[]? arrays, string[]? names)
    {
        QuantizationReport report = original is null
            ? new(quantized, _ => null, null)
            : QuantizationReport.Of(original, quantized, Example(arrays, names));
        return (
            report.Weights.Select(weight => (object)(weight.Name, weight.FloatBytes, weight.Bytes, weight.Error)),
            report.FloatBytes, report.Bytes, report.Error, report.ToString());
    }

    /// <summary>For pickle and ONNX: a narrow weight as a file would hold it; null for any other array.</summary>
    public static (string, IReadOnlyDictionary<string, NDarray>)? Split(NDarray array)
    {
        if (array.Value.Narrow is not { } memory || !(memory.IsWhole(array.Value, false) || memory.IsWhole(array.Value, true)))
        {
            return null;
        }

        Dictionary<string, string> fields = [];
        IReadOnlyDictionary<string, NDarray> parts = NarrowTensors.Split(new Dictionary<string, NDarray> { [""] = array }, fields);
        return (fields[NarrowTensors.Key], parts.ToDictionary(part => part.Key, part => NDarray.Of(part.Value.Value.Clone())));
    }

    /// <summary>The parameter that <see cref="Split"/> took apart.</summary>
    public static NDarray Join(string list, IReadOnlyDictionary<string, NDarray> parts)
    {
        var own = parts.ToDictionary(part => part.Key, part => NDarray.Of(part.Value.Value.Clone()));
        return new StateArray(NarrowTensors.Join(own, new Dictionary<string, string> { [NarrowTensors.Key] = list })[""].Value, true);
    }

    private static Arguments? Example(NDarray[]? arrays, string[]? names) =>
        arrays is null ? null : Arguments.Of(arrays) with { Names = names };
}
