using NDNet.Autograd;
using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>The usual lengths at which an entry point is traced first, and the signatures that its traces show.</summary>
internal static class Probes
{
    /// <summary>The lengths that code most often singles out.</summary>
    private static readonly long[] Usual = [.. Enumerable.Range(1, 16), 32, 64, 100, 128, 256, 512, 1000, 1024];

    /// <summary>Whether the model merely cannot take such an input, which says nothing against saving it.</summary>
    public static bool IsModelFailure(Exception error) => error is not (UntraceableException or OperationCanceledException);

    public static ArraySignature[] OutputsOf(Layer model, EntryRequest entry)
    {
        var probes = new ProbeSet(model, entry, training: false);
        return entry.Named(Outputs([.. Around(entry.Sizes).Select(probes.At).Where(probe => probe.Layout is not null)]));
    }

    public static ArraySignature[] Outputs(Probe[] probes)
    {
        int count = probes[0].Trace.Graph.Outputs.Length;
        return [.. Enumerable.Range(0, count).Select(index => Signature(
            count == 1 ? "output" : FormattableString.Invariant($"output{index}"),
            [.. probes.Select(probe => (probe.Trace.Graph.Specs[probe.Trace.Graph.Outputs[index]], probe.Sizes))]))];
    }

    /// <summary>An array's axis is fixed, or equals one of the dynamic axes, or varies in some other way.</summary>
    public static ArraySignature Signature(string name, (Spec Spec, IReadOnlyDictionary<string, int> Sizes)[] seen)
    {
        Spec spec = seen[0].Spec;
        return new(name, spec.DType, [.. spec.Shape.Select((length, axis) =>
            Axis(length, [.. seen.Select(probe => probe.Spec.Rank == spec.Rank ? probe.Spec.Shape[axis] : (int?)null)]))]);

        AxisSignature Axis(int first, int?[] lengths) => lengths.All(length => (length ?? first) == first)
            ? new(first, null)
            : new(null, seen[0].Sizes.Keys.FirstOrDefault(axis =>
                seen.Zip(lengths).All(pair => (pair.Second ?? pair.First.Sizes[axis]) == pair.First.Sizes[axis])));
    }

    /// <summary>The usual sizes, the given ones first.</summary>
    public static IEnumerable<IReadOnlyDictionary<string, int>> Around(IReadOnlyDictionary<string, int> sizes) =>
        [sizes, .. sizes.Keys.SelectMany(name => Along(sizes, name)), .. sizes.Count > 1 ? Combinations(sizes) : []];

    private static IEnumerable<Dictionary<string, int>> Along(IReadOnlyDictionary<string, int> sizes, string name) =>
        Lengths(sizes[name]).Distinct().Where(length => length != sizes[name] && length <= int.MaxValue)
            .Select(length => sizes.With(name, (int)length));

    /// <summary>
    /// Neighbours; multiples, since a model may need a length that divides evenly; and large ones, to meet any threshold.
    /// Those come last, so that a loop over the axis is refused before it has to run for long.
    /// </summary>
    private static long[] Lengths(long n) =>
        [1, n + 1, 2 * n, n + 3, 3 * n, 5 * n + 2, .. Usual, n * (Kernel.CeilDiv(5003, n) + 1), n * (Kernel.CeilDiv(100_003, n) + 1)];

    /// <summary>All axes changed at once: each by its own factor, in both orders, and all to one length.</summary>
    private static Dictionary<string, int>[] Combinations(IReadOnlyDictionary<string, int> sizes)
    {
        long largest = sizes.Values.Max();
        Func<int, long, long>[] rules =
        [
            (index, n) => n * (index + 2), (index, n) => n * (sizes.Count - index + 4), (index, n) => n + 2 * index + 1,
            (_, _) => 1, (_, _) => largest, (_, _) => 2 * largest, (_, _) => 1024,
        ];
        return Array.ConvertAll(rules, rule =>
            sizes.Index().ToDictionary(size => size.Item.Key, size => int.CreateSaturating(rule(size.Index, size.Item.Value))));
    }
}
