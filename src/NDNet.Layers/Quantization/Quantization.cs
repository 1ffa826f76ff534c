using NDNet.Autograd;
using NDNet.Kernels;

namespace NDNet.Layers;

/// <summary>Makes models smaller and faster by holding their weights in fewer bits. It needs no calibration data.</summary>
public static class Quantization
{
    /// <summary>
    /// A new model whose products, convolutions and embeddings hold their weights in a narrow form, in memory and in a file. Those
    /// weights are frozen. Gradients pass through them, so other layers and LoRA adapters can train.
    /// </summary>
    /// <remarks>
    /// A weight that is as narrow already stays as it is. A class of your own cannot be copied, so a model that has one, or has hooks,
    /// needs <see cref="QuantizeOptions.Example"/>, and comes back as saving and loading would give it. If more than its first axis may
    /// vary, save and load it yourself.
    /// </remarks>
    /// <param name="model">Any model: built in, loaded, imported or a subclass. It stays as it is.</param>
    /// <param name="weights">The narrow form.</param>
    /// <param name="options">What to leave out, an example, and a report.</param>
    /// <exception cref="ArgumentException">A weight is NaN or infinite, or too large for float16. The message names it.</exception>
    public static Layer Quantize(this Layer model, WeightFormat weights, QuantizeOptions? options = null)
    {
        ArgumentNullException.ThrowIfNull(model);
        options ??= new();
        using OpContext.Scope fresh = CallContext.Fresh.Enter();
        Arguments? example = options.Example is null ? null : Arguments.Of(options.Example);
        if (!model.Inventory.IsBuiltIn)
        {
            Require(example is not null, $"quantize: a model with hooks or with a class of your own needs an example input, to be copied.");
            var (description, tensors, metadata) = ModelWriter.Build(model, [example.Value], new());
            model = new StoredModel(description, tensors, metadata).Root.Train(model.OwnTraining);
        }

        Layer quantized = ModelCopy.Of(model, Narrowed(model, weights, options.Skip, example));
        options.Report?.Invoke(QuantizationReport.Of(model, quantized, example));
        return quantized;
    }

    /// <summary>For each weight of a model that is to change, the parameter that takes its place.</summary>
    internal static Dictionary<StateArray, StateArray> Narrowed(
        Layer model, WeightFormat weights, IReadOnlyList<string> skip, Arguments? example)
    {
        Require(
            model.Inventory.Layers.TrueForAll(entry => entry.Layer is not StoredLayer { Model.EntryFor: not null }),
            $"quantize: a model that takes any rank has no one graph. Save it with an example, load it, and quantize that.");
        NarrowForm form = FormOf(weights);
        using OpContext.Scope fresh = CallContext.Fresh.Enter();
        return new WeightChoice(model, example).Without(skip).Where(weight => Bits(weight.Array.Live) > Bits(form)).ToDictionary(
            weight => weight.Array,
            weight => new StateArray(NarrowMemory.Quantize(weight.Array.Live, form, weight.IsTransposed, weight.Name), isParameter: true));
    }

    internal static NarrowForm FormOf(WeightFormat weights) => weights switch
    {
        WeightFormat.Float16 => NarrowForm.Float16,
        WeightFormat.BFloat16 => NarrowForm.BFloat16,
        WeightFormat.Int8 => NarrowForm.Int8,
        WeightFormat.Int4 => NarrowForm.Int4,
        _ => throw Errors.Value($"quantize: {(int)weights} is not a weight format."),
    };

    private static int Bits(Value weight) => weight.Narrow is { } narrow ? Bits(narrow.Weight.Format.Form) : 32;

    private static int Bits(NarrowForm form) => form == NarrowForm.Int4 ? 4 : form == NarrowForm.Int8 ? 8 : 16;
}
