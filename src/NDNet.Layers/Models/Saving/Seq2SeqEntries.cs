namespace NDNet.Layers;

/// <summary>The entry points of a saved <see cref="Seq2Seq"/>, whose signatures all follow from the forward function's.</summary>
internal static class Seq2SeqEntries
{
    public static EntryRequest[] Of(Seq2Seq model, EntryRequest forward)
    {
        Require(
            forward.Inputs is [_, { Axes.Count: >= 2 }, ..],
            $"save: a Seq2Seq's example is (source, target) or (source, target, lengths), the target of shape (batch, time, ...).");
        forward = WithSeparateTimeAxes(forward);
        forward = forward.FirstRows(Samples.MaxRows) ?? forward;
        ArraySignature source = forward.Inputs[0], target = forward.Inputs[1];
        EntryRequest encode = Entry(Seq2Seq.Encode, [source, .. forward.Inputs[2..]], [forward.Sample![0], .. forward.Sample[2..]]);

        NDarray[] state = Samples.Predict(model, encode.Call);
        IEnumerable<ArraySignature> states = state.Select((part, index) => new ArraySignature(
            FormattableString.Invariant($"state{index}"), part.DType,
            [new(part.Shape[0], null), source.Axes[0], new(part.Shape[2], null)]));
        EntryRequest step = Entry(Seq2Seq.Step, [WithTimeAxis(target, new(1, null)), .. states], [forward.Sample[1].At(.., ..1), .. state]);
        return [forward, encode, step];

        EntryRequest Entry(string method, ArraySignature[] inputs, NDarray[] sample) => new(
            method, inputs,
            forward.Sizes.Where(size => inputs.Any(input => input.Axes.Any(axis => axis.Name == size.Key))).ToDictionary(),
            null, sample);
    }

    /// <summary>The two time axes are unrelated, even where the example has one length for both.</summary>
    private static EntryRequest WithSeparateTimeAxes(EntryRequest forward)
    {
        ArraySignature source = forward.Inputs[0], target = forward.Inputs[1];
        if (target.Axes[1].Name is not { } shared || source.Axes.All(axis => axis.Name != shared))
        {
            return forward;
        }

        string own = $"{target.Name}_{shared}";
        return forward with
        {
            Inputs = [source, WithTimeAxis(target, new(null, own)), .. forward.Inputs[2..]],
            Sizes = new Dictionary<string, int>(forward.Sizes) { [own] = forward.Sizes[shared] },
        };
    }

    private static ArraySignature WithTimeAxis(ArraySignature array, AxisSignature time) =>
        new(array.Name, array.DType, [array.Axes[0], time, .. array.Axes.Skip(2)]);
}
