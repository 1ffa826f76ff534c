using System.Text.Json.Nodes;
using NDNet.Layers;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Tests.Layers;

/// <summary>One use of an op, valid or not, which can be altered at random and sealed as a model file of its own.</summary>
internal sealed record ForgedNode(Op Op, Attributes Attributes, Spec[] Inputs)
{
    private static readonly byte[] Blank = Models.Saved(new Identity(), new() { Example = [Models.Wave([1])], StoreSample = false });
    private static readonly long[] Wholes =
        [0, 1, 1, 2, 2, 3, 4, 5, 9, -1, -1, -2, 1 << 30, int.MaxValue, long.MaxValue, long.MinValue];
    private static readonly double[] Reals = [0, -0.0, 0.5, 1, -1, 2.5, 1e-300, 1e300, double.NaN, double.PositiveInfinity];
    private static readonly int[] Lengths = [0, 0, 1, 1, 2, 3, 4, 17];

    /// <summary>The outputs, or null if the op refuses this use.</summary>
    public Spec[]? Outputs()
    {
        try
        {
            return Op.Check(Inputs, Attributes);
        }
        catch (ArgumentException)
        {
            return null;
        }
    }

    /// <param name="random">Decides what changes.</param>
    /// <param name="known">The attributes that any op has. This one may read them too, through code that the two share.</param>
    public ForgedNode Mutated(Random random, ILookup<string, object> known)
    {
        int choice = random.Next(Inputs.Length == 0 ? 7 : 0, Attributes.Items.Count == 0 ? 8 : 14);
        if (choice == 7)
        {
            IGrouping<string, object> other = Pick([.. known]);
            object stray = random.Next(2) == 0 ? Pick([.. other]) : Changed(other.First());
            return this with { Attributes = Attributes.With(other.Key, stray) };
        }

        if (choice > 7)
        {
            var (name, old) = Pick(Attributes.Items);
            object? value = choice switch { 8 => null, 9 => Pick([.. known[name], .. Pick([.. known])]), _ => Changed(old, name) };
            return this with { Attributes = Attributes.With(name, value) };
        }

        // A change to all inputs alike gets past the checks that they agree, and so reaches the kernels.
        int at = random.Next(Inputs.Length), length = Pick(Lengths), was = Inputs[at].Rank > 0 ? Pick(Inputs[at].Shape) : 1;
        DType dtype = Pick(Enum.GetValues<DType>());
        return this with
        {
            Inputs = choice switch
            {
                0 => One(Inputs[at] with { DType = dtype }),
                1 => Array.ConvertAll(Inputs, spec => spec.DType == Inputs[at].DType ? spec with { DType = dtype } : spec),
                2 => One(Resized(Inputs[at])),
                3 or 4 => Array.ConvertAll(Inputs, Resized),
                5 => One(Inputs[at] with { Shape = Pick<Shape>([[], [length, .. Inputs[at].Shape], [.. Inputs[at].Shape.Skip(1)]]) }),
                _ => Pick<Spec[]>([[.. Inputs[..at], .. Inputs[(at + 1)..]], [.. Inputs, Inputs[at]], One(Pick(Inputs))]),
            },
        };

        T Pick<T>(IReadOnlyList<T> items) => items[random.Next(items.Count)];

        Spec[] One(Spec spec) => [.. Inputs[..at], spec, .. Inputs[(at + 1)..]];

        Spec Resized(Spec spec) => spec with { Shape = [.. spec.Shape.Select(axis => axis == was ? length : axis)] };

        object Changed(object value, string name = "") => value switch
        {
            bool flag => !flag,
            long => Pick(Wholes),
            double => Pick(Reals),
            long[] list => random.Next(6) switch
            {
                0 => [.. list.Skip(1)],
                1 => [.. list, Pick(Wholes)],
                _ => Array.ConvertAll(list, item => random.Next(2) == 0 ? Pick(Wholes) : item),
            },
            _ => name == "dtype" ? Pick(Enum.GetValues<DType>()).Name() : Pick([.. known[name], ""]),
        };
    }

    /// <summary>A file whose graph is this node. Its inputs are tensors, but for one that may be the model's own input.</summary>
    public (byte[] File, NDarray Input) Seal(Random random)
    {
        NDarray[] arrays = Array.ConvertAll(Inputs, spec => (spec.DType.IsFloat()
            ? ND.Abs(Models.Wave(spec.Shape))
            : ND.Full(spec.Shape, random.GetItems([0, 0, 1, 1, 1, 2, -1, 100], 1)[0], DType.Int64)).AsType(spec.DType));
        int given = random.Next(2 * Inputs.Length), result = random.Next(Op.Results);
        NDarray input = arrays.ElementAtOrDefault(given) ?? Models.Wave([1]);
        var node = new StoredNode(
            Op, "", [.. arrays.Select((_, i) => i == given ? new Reference(0) : new(-1, $"t{i}"))],
            [.. Enumerable.Range(1, Op.Results)], [.. Attributes.Items.Select(item => (item.Name, Formula.Of(item.Value)))]);
        var entry = new StoredEntry(
            "forward", [Signature(input.Value.Spec)], [Signature(Outputs()?[result] ?? input.Value.Spec)],
            new Dictionary<string, int>(), new([node], [new("", 0, 0, 1, [0], [1 + result])]), null, null);
        StoredTensorInfo[] tensors = [.. arrays.Select((array, i) =>
            new StoredTensorInfo($"t{i}", array.DType.IsFloat() && (Op != BatchNormOps.BatchNorm || i < 3), false, null))];

        JsonNode written = JsonNode.Parse(DescriptionWriter.Write(new Description(null, [], tensors, [entry])))!;
        Forgery forgery = new Forgery(Blank).With("entries", written["entries"]!.ToJsonString())
            .With("tensors", written["tensors"]!.ToJsonString());
        foreach (var (tensor, array) in tensors.Zip(arrays))
        {
            forgery.Tensors[tensor.Name] = array;
        }

        return (forgery.Seal(), input);

        static ArraySignature Signature(Spec spec) =>
            new("x", spec.DType, [.. spec.Shape.Select(axis => new AxisSignature(axis, null))]);
    }

    public override string ToString() => $"{Op.Name}({string.Join(", ", Inputs)}) with "
        + string.Join(", ", Attributes.Items.Select(item => $"{item.Name}={Formula.Of(item.Value).ToJson().ToJsonString()}"));
}
