using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>One entry point to be saved.</summary>
/// <param name="Method">Its name.</param>
/// <param name="Inputs">Its signature.</param>
/// <param name="Sizes">The example's length for each dynamic axis.</param>
/// <param name="Names">The names by which the inputs are passed; null if by position.</param>
/// <param name="Sample">Data for the sample, if there is any.</param>
internal sealed record EntryRequest(
    string Method, ArraySignature[] Inputs, IReadOnlyDictionary<string, int> Sizes, string[]? Names, NDarray[]? Sample)
{
    /// <summary>What the outputs are called, if the model came with names for them.</summary>
    public string[] OutputNames { get; init; } = [];

    /// <summary>What the user has stated, or a loaded model came with.</summary>
    public LengthLimits Limits { get; init; } = LengthLimits.None(Inputs);

    /// <summary>Which entry point is called, and how; without the arrays.</summary>
    public Arguments Target => new([], Names, Method);

    /// <summary>The call on the sample, in the signature's dtypes.</summary>
    public Arguments Call => Target with { Arrays = [.. Sample!.Zip(Inputs, (array, input) => array.AsType(input.DType))] };

    /// <summary>An entry point as it was loaded.</summary>
    public static EntryRequest Of(StoredModel model, StoredEntry entry) => new(
        entry.Name, Array.ConvertAll(entry.Inputs, input => input.As(model.Current(input.DType))),
        entry.Sizes, null, entry.Tolerances is null ? null : model.Sample(entry, inputs: true))
    { OutputNames = NamesOf(entry), Limits = entry.Limits with { Conditions = [] } };

    /// <summary>
    /// An entry point whose signature follows an example. A loaded model's dynamic axes stay, unless others are asked for.
    /// </summary>
    public static EntryRequest Of(Layer model, Arguments example, SaveOptions options)
    {
        StoredEntry? loaded = StoredModel.Of(model)?.Entry(example.Method);
        IReadOnlyList<string> known = (example.Method == Arguments.Forward ? options.InputNames : null)
            ?? InputNames(model, example);
        example = InParameterOrder(example, model.InputNames(example.Method));
        example = loaded is null ? example : new(example.InOrder(model.InputNames(example.Method), model.Kind), null, example.Method);
        string[] names = example.Names
            ?? [.. example.Arrays.Select((_, i) => i < known.Count ? known[i] : FormattableString.Invariant($"x{i}"))];
        Require(names.Distinct().Count() == names.Length, $"save: the inputs need different names, got {string.Join(", ", names)}.");
        foreach (int axis in options.DynamicAxes ?? [])
        {
            Require(
                example.Method != Arguments.Forward || Array.Exists(example.Arrays, array => axis >= -array.Rank && axis < array.Rank),
                $"save: dynamic_axes lists axis {axis}, which no input has.");
        }

        var sizes = new OrderedDictionary<string, int>();
        DType? floatType = model.Inventory.FloatType;
        ArraySignature[] inputs = [.. example.Arrays.Select((array, index) => new ArraySignature(
            names[index],
            array.DType.IsFloat() ? floatType ?? array.DType : array.DType,
            [.. array.Shape.Select((length, axis) =>
                Symbol(index, axis, length) is { } name ? new AxisSignature(null, name) : new(length, null))]))];
        inputs = [.. inputs.Select(WithDefault)];
        return new(example.Method, inputs, sizes, example.Names, [.. example.Arrays.Select(array => NDarray.Of(array.Value.Bare()))])
        {
            OutputNames = NamesOf(loaded),
        };

        ArraySignature WithDefault(ArraySignature input, int index)
        {
            long? fill = model.Signature is { } own && own.Defaults.TryGetValue(input.Name, out long number)
                ? number
                : loaded?.Inputs.ElementAtOrDefault(index)?.Default;
            return index > 0 && input.Axes.SequenceEqual(inputs[0].Axes)
                ? new(input.Name, input.DType, input.Axes) { Default = fill }
                : input;
        }

        string? Symbol(int index, int axis, int length)
        {
            int rank = example.Arrays[index].Rank;
            string? name;
            if (options.NamedAxes is { } named)
            {
                name = named.GetValueOrDefault(names[index])?.FirstOrDefault(entry => Axes.Resolve(entry.Key, rank) == axis).Value;
            }
            else if (options.DynamicAxes is null && loaded is not null)
            {
                name = loaded.Inputs.ElementAtOrDefault(index)?.Axes.ElementAtOrDefault(axis).Name;
            }
            else if (options.DynamicAxes is null && model.Signature is { } own)
            {
                name = own.Axes.ElementAtOrDefault(axis);
            }
            else
            {
                // The same axis of two inputs is taken for one, unless the example shows that they differ.
                name = (options.DynamicAxes ?? [0]).Any(listed => listed == axis || listed == axis - rank)
                    ? (axis == 0 ? "batch" : FormattableString.Invariant($"axis{axis}"))
                    : null;
                name = name is not null && sizes.GetValueOrDefault(name, length) != length ? $"{names[index]}_{name}" : name;
            }

            Require(name is null || length > 0, $"save: the example's '{names[index]}' is empty along its dynamic axis {axis}.");
            return name is null || sizes.TryAdd(name, length) || sizes[name] == length
                ? name
                : throw Errors.Value($"save: the axis '{name}' has the lengths {sizes[name]} and {length} in the example.");
        }
    }

    public static string[] NamesOf(StoredEntry? entry) => Array.ConvertAll(entry?.Outputs ?? [], output => output.Name);

    /// <summary>The outputs under the names that they came with, unless their number has changed since.</summary>
    public ArraySignature[] Named(ArraySignature[] outputs) => outputs.Length == OutputNames.Length
        ? [.. outputs.Zip(OutputNames, (output, name) => new ArraySignature(name, output.DType, output.Axes))]
        : outputs;

    /// <summary>With the ranges that the user has stated for its axes.</summary>
    public EntryRequest Within(IReadOnlyDictionary<string, AxisRange>? ranges)
    {
        LengthLimits limits = Limits with { Inputs = Inputs };
        foreach (var (name, range) in ranges?.Where(range => Sizes.ContainsKey(range.Key)) ?? [])
        {
            Require(
                !(range.Least < 0) && range.Contains(Sizes[name]),
                $"save: axis_ranges says that '{name}' is {range}, which must be lengths that include the example's, {Sizes[name]:N0}.");
            limits = limits.With(name, range);
        }

        return this with { Limits = limits };
    }

    public Spec[] Specs(IReadOnlyDictionary<string, int> sizes) =>
        Array.ConvertAll(Inputs, input => new Spec(input.DType, input.ShapeAt(sizes)));

    /// <summary>With the sample cut along its batch axes, those that only ever come first. Null if none is longer.</summary>
    public EntryRequest? FirstRows(int rows)
    {
        var inner = Inputs.SelectMany(input => input.Axes.Skip(1)).Select(axis => axis.Name).ToHashSet();
        var sizes = Sizes.ToDictionary(size => size.Key, size => inner.Contains(size.Key) ? size.Value : Math.Min(size.Value, rows));
        return sizes.All(size => size.Value == Sizes[size.Key]) ? null : this with
        {
            Sizes = sizes,
            Sample = [.. Sample!.Zip(Inputs, (array, input) =>
                input.Axes is [{ Name: { } name }, ..] ? array.At(..sizes[name]) : array)],
        };
    }

    /// <summary>What each input of a call by position is, where the lengths come last whichever others are left out.</summary>
    private static IReadOnlyList<string> InputNames(Layer layer, Arguments call)
    {
        IReadOnlyList<string> names = layer.InputNames(call.Method);
        if (layer is not (RecurrentLayer or Sequential or AttentionLayer) || !Lengths.AreTakenBy(layer)
            || Lengths.Split(call) is not (var others, not null))
        {
            return names;
        }

        string[] known = [.. names.Where(name => name != Lengths.Name)];
        return [.. others.Arrays.Select((_, i) => known.ElementAtOrDefault(i) ?? FormattableString.Invariant($"x{i}")), Lengths.Name];
    }

    /// <summary>A loaded model takes inputs by position too, which must mean what it did in the code.</summary>
    private static Arguments InParameterOrder(Arguments example, IReadOnlyList<string> parameters)
    {
        if (example.Names is not { } given)
        {
            return example;
        }

        string[] names = [.. parameters.Intersect(given), .. given.Except(parameters)];
        return new(Array.ConvertAll(names, name => example.Arrays[Array.IndexOf(given, name)]), names, example.Method);
    }
}
