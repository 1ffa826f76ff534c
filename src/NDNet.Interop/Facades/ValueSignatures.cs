using NDNet.Layers;

namespace NDNet.Interop;

/// <summary>The dtype and axes of each value of a stored graph in evaluation, as <see cref="ShapeRun"/>s at many lengths show.</summary>
internal static class ValueSignatures
{
    /// <summary>By the values' numbers. Null for one that was valid at none of the lengths that were tried.</summary>
    /// <param name="entry">An entry point that has just been traced, or copied.</param>
    /// <param name="tensors">What its graph reads.</param>
    /// <param name="example">Inputs, for the numbers that the graph reads from them; null for ones.</param>
    public static ArraySignature?[] Of(StoredEntry entry, IReadOnlyDictionary<string, NDarray> tensors, NDarray[]? example)
    {
        bool wasTraced = entry.Witnesses.Length > 0;
        ShapeRun[] runs = wasTraced
            ? Array.ConvertAll(entry.Witnesses, sizes => new ShapeRun(entry, tensors, sizes))
            : Probe(entry, tensors, example ?? Array.ConvertAll(entry.Inputs, x => ND.Ones(x.ShapeAt(entry.Sizes), x.DType)));
        int values = entry.Inputs.Length + entry.Graph.Nodes.Sum(node => node.Made.Count());
        return [.. entry.Inputs, .. Enumerable.Range(0, values).Skip(entry.Inputs.Length).Select(SignatureOf)];

        ArraySignature? SignatureOf(int id)
        {
            ShapeRun[] seen = Array.FindAll(runs, run => run.SpecOf(id) is not null);
            if (seen is [])
            {
                return null;
            }

            ArraySignature found = Probes.Signature("", Array.ConvertAll(seen, run => (run.SpecOf(id)!.Value, run.Sizes)));
            return wasTraced ? found
                : Array.Exists(seen, run => run.IsMadeUp(id)) ? new("", found.DType, new AxisSignature[found.Axes.Count])
                : new("", found.DType, [.. found.Axes.Select(axis => IsProven(axis, seen, entry.Limits) ? axis : default)]);
        }
    }

    /// <summary>The entry point's limits, less the ends of ranges past which the graph's own ops fail.</summary>
    public static LengthLimits Unenforced(StoredEntry entry, IReadOnlyDictionary<string, NDarray> tensors)
    {
        LengthLimits limits = entry.Limits;
        foreach (var (axis, (least, greatest)) in entry.IsDynamic ? [] : entry.Limits.Ranges.ToArray())
        {
            limits = limits.With(axis, new(
                least is { } low && WorksAtAny(axis, low - 1, low / 2, 1) ? least : null,
                greatest is { } high && WorksAtAny(axis, high + 1L, 2L * high, (long)high + entry.Sizes[axis]) ? greatest : null));
        }

        return limits;

        bool WorksAtAny(string axis, params long[] lengths) =>
            lengths.Any(length => length > 0 && new ShapeRun(entry, tensors, entry.Sizes.With(axis, int.CreateSaturating(length))).IsValid);
    }

    /// <summary>At the example's lengths, at the usual ones, and with all axes grown alike, for those that must vary together.</summary>
    private static ShapeRun[] Probe(StoredEntry entry, IReadOnlyDictionary<string, NDarray> tensors, NDarray[] example)
    {
        example = [.. example.Zip(entry.Inputs, (array, input) => array.ToDevice(Device.Cpu).AsType(input.DType))];
        var own = entry.Inputs.Zip(example).SelectMany(pair => pair.First.Axes.Zip(pair.Second.Shape))
            .Where(axis => axis.First.Name is not null).DistinctBy(axis => axis.First.Name)
            .ToDictionary(axis => axis.First.Name!, axis => axis.Second);
        IEnumerable<IReadOnlyDictionary<string, int>> others = Probes.Around(own).Skip(1).Concat(((long[])[2, 3, 5003])
            .Select(factor => own.ToDictionary(size => size.Key, size => int.CreateSaturating(factor * size.Value))));
        return [new(entry, tensors, own, example), .. others.Select(sizes => new ShapeRun(entry, tensors, sizes))];
    }

    /// <summary>A length is fixed only if every dynamic axis has varied meanwhile, and has a name only if no other would do.</summary>
    private static bool IsProven(AxisSignature axis, ShapeRun[] seen, LengthLimits limits) =>
        seen[0].Sizes.All(size => axis.Name is { } name
            ? size.Key == name || Array.Exists(seen, run => run.Sizes[size.Key] != run.Sizes[name])
            : Array.Exists(seen, run => run.Sizes[size.Key] != size.Value)
                || limits.RangeOf(size.Key) == new AxisRange(size.Value, size.Value));
}
