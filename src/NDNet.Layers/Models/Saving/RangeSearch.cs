using System.Numerics;

namespace NDNet.Layers;

/// <summary>Finds how far each dynamic axis can go, and probes the whole of that. It knows the model only by its traces.</summary>
/// <param name="probes">Makes the traces.</param>
/// <param name="limits">Those that hold already. Nothing outside them is traced.</param>
internal sealed class RangeSearch(ProbeSet probes, LengthLimits limits)
{
    private const int RandomProbes = 3;
    private const int MaxHints = 16;

    private static readonly int[] SmallPrimes = [2, 3, 5, 7];

    public LengthLimits Limits { get; private set; } = limits;

    public IEnumerable<Probe> Admitted => probes.All.Where(probe => Limits.Admits(probe.Sizes));

    /// <summary>The sizes through which the lines of probes run.</summary>
    public IReadOnlyDictionary<string, int> Origin => probes.Reference!.Sizes;

    /// <summary>Null outside the limits.</summary>
    public Probe? Try(IReadOnlyDictionary<string, int> sizes) =>
        sizes.Values.All(length => length > 0) && Limits.Admits(sizes) ? probes.At(sizes) : null;

    public AxisLattice[] Lattices() => [.. Origin.Keys.Select(LatticeOf)];

    /// <summary>The probes that differ from the origin along no other axis, from the shortest on.</summary>
    public Probe[] Line(string axis) =>
        [.. Admitted.Where(probe => Origin.All(size => size.Key == axis || probe.Sizes[size.Key] == size.Value))
            .OrderBy(probe => probe.Sizes[axis])];

    /// <summary>The greatest length on an axis's line at which the model is known to do the same.</summary>
    public int Reach(string axis) => Line(axis).LastOrDefault(probe => probe.IsAlike)?.Sizes[axis] ?? Origin[axis];

    /// <summary>Traces each axis up to its ends, and then the axes together. Once the limits have settled, it makes no new trace.</summary>
    /// <param name="findsEnds">Whether an axis's range ends where the model stops working.</param>
    public void Explore(bool findsEnds)
    {
        foreach (string axis in Origin.Keys)
        {
            Climb(LatticeOf(axis));
        }

        foreach (string axis in findsEnds ? Origin.Keys : [])
        {
            FindEnd(axis, upwards: true);
            FindEnd(axis, upwards: false);
        }

        AxisLattice[] axes = Lattices();
        var reach = axes.ToDictionary(axis => axis.Name, axis => Reach(axis.Name));
        foreach (Dictionary<string, int> sizes in Corners(axes, reach).Concat(Scattered(axes, reach)).Concat(Hinted(axes)))
        {
            _ = Try(sizes);
        }
    }

    /// <summary>Narrows one range, so that it ends just short of the first difference on the way to a probe.</summary>
    /// <param name="stray">A probe that differs.</param>
    /// <param name="differs">Whether one does.</param>
    public void Exclude(Probe stray, Func<Probe, bool> differs)
    {
        // The axes go there one at a time. The one that brings the difference is to blame.
        IReadOnlyDictionary<string, int> sizes = Origin;
        foreach (string name in Origin.Keys)
        {
            sizes = sizes.With(name, stray.Sizes[name]);
            if (!Differs(sizes[name]))
            {
                continue;
            }

            // What singles out one length may single out its divisors too, which a bisection would pass over.
            int length = sizes[name];
            while (Array.Find(SmallPrimes, p => length % p == 0 && length / p > Origin[name] && Differs(length / p)) is > 0 and var prime)
            {
                length /= prime;
            }

            var (inside, _) = LatticeOf(name).Bisect(Origin[name], length, at => At(at) is { IsAlike: true } probe && !differs(probe));
            Narrow(name, inside, upwards: length > Origin[name]);
            return;

            Probe? At(int at) => Try(sizes.With(name, at));

            bool Differs(int at) => At(at) is { } probe && differs(probe);
        }
    }

    private static long Largest(Probe probe) => probe.Trace.Graph.Specs.Select(spec => spec.Shape.Size).DefaultIfEmpty().Max();

    /// <summary>Whether its arrays come so near NDNet's own limits that a failure further on says nothing about the model.</summary>
    private static bool IsVast(Probe probe) =>
        Largest(probe) >= 1L << 38 || probe.Trace.Graph.Specs.Any(spec => spec.Shape.Any(length => length >= 1 << 25));

    /// <summary>Each axis short, of middling length and long, while all the others are at or next to their ends.</summary>
    private static IEnumerable<Dictionary<string, int>> Corners(AxisLattice[] axes, Dictionary<string, int> reach)
    {
        Func<AxisLattice, long>[] others =
            [axis => axis.First, axis => (long)axis.First + axis.Stride, axis => Math.Min(reach[axis.Name], AxisLattice.Moderate)];
        return from axis in axes.Length > 1 ? axes : []
               from other in others
               from length in (long[])[axis.First, 128, reach[axis.Name]]
               select axes.ToDictionary(each => each.Name, each => each.Snap(each == axis ? length : other(each)));
    }

    /// <summary>Lengths that are no round numbers, and the same ones at every save.</summary>
    private static IEnumerable<Dictionary<string, int>> Scattered(AxisLattice[] axes, Dictionary<string, int> reach)
    {
        var random = new Random(0);
        return Enumerable.Range(0, RandomProbes * axes.Length)
            .Select(_ => axes.ToDictionary(axis => axis.Name, axis => axis.Draw(random, Math.Min(reach[axis.Name], AxisLattice.Moderate))));
    }

    private IEnumerable<Dictionary<string, int>> Hinted(AxisLattice[] axes) =>
        from hint in (probes.Reference!.Log?.Hints ?? []).Where(hint => hint is > 16 and < AxisLattice.Horizon).Take(MaxHints)
        from axis in axes
        from length in (long[])[hint, hint + 1]
        select Origin.With(axis.Name, (int)length);

    private AxisLattice LatticeOf(string axis)
    {
        int origin = Origin[axis];
        int stride = probes.All.Where(probe => probe.Failure is null)
            .Aggregate(0, (divisor, probe) => (int)BigInteger.GreatestCommonDivisor(divisor, probe.Sizes[axis] - origin));

        // The probes may all have been multiples of more than the model needs.
        for (int rest = stride, factor = 2; rest > 1; factor++)
        {
            for (factor = factor > rest / factor ? rest : factor; rest % factor == 0; rest /= factor)
            {
                stride /= Works(origin + stride / factor) || Works(origin - stride / factor) ? factor : 1;
            }
        }

        return new(axis, origin, Math.Max(stride, 1), Limits.RangeOf(axis));

        bool Works(int length) => Try(Origin.With(axis, length)) is { Failure: null };
    }

    /// <summary>Goes to the ends that are known, and otherwise on until the arrays would have 2³¹ elements.</summary>
    private void Climb(AxisLattice axis)
    {
        _ = Try(Origin.With(axis.Name, axis.First));
        _ = axis.Range.Greatest is null ? null : Try(Origin.With(axis.Name, axis.Last));
        Probe? top = Line(axis.Name).LastOrDefault(probe => axis.Contains(probe.Sizes[axis.Name]));
        while (top is { IsAlike: true } && top.Sizes[axis.Name] < axis.Last && Largest(top) <= 1L << 29)
        {
            top = Try(Origin.With(axis.Name, axis.Snap(Math.Max(4L * top.Sizes[axis.Name], (long)top.Sizes[axis.Name] + axis.Stride))));
        }
    }

    /// <summary>
    /// A range that is too narrow would refuse good input, while one that is too wide is harmless: there the graph's own ops fail.
    /// So an end is stored only if nothing beyond it is seen to work.
    /// </summary>
    private void FindEnd(string name, bool upwards)
    {
        AxisLattice axis = LatticeOf(name);
        Probe[] line = Outwards();
        int last = Array.FindLastIndex(line, probe => probe.IsAlike);
        if (last == line.Length - 1 || HasHoles(line))
        {
            return;
        }

        bool isVast = upwards && line[last + 1].Failure is not null && IsVast(line[last]);
        var (end, beyond) = axis.Bisect(line[last].Sizes[name], line[last + 1].Sizes[name], length => !isVast && IsAlikeAt(length));
        if (isVast)
        {
            return;
        }

        // The end may depend on the other axes, or the model may take only lengths such as squares.
        AxisLattice[] axes = Lattices();
        Func<AxisLattice, long>[] others = [each => each.First, _ => beyond, each => Reach(each.Name), each => 4L * each.Origin];
        foreach (Func<AxisLattice, long> other in others)
        {
            _ = Try(axes.ToDictionary(each => each.Name, each => each.Name == name ? beyond : each.Snap(other(each))));
        }

        _ = Try(Origin.With(name, axis.Snap(upwards ? 4L * end : end / 4)));
        if (!Admitted.Any(probe => probe.IsAlike && (upwards ? probe.Sizes[name] > end : probe.Sizes[name] < end)))
        {
            Narrow(name, end, upwards);
        }

        Probe[] Outwards() => [.. Line(name).Where(probe => axis.Contains(probe.Sizes[name]))
            .OrderBy(probe => upwards ? probe.Sizes[name] : -probe.Sizes[name])];

        bool IsAlikeAt(int length)
        {
            Probe? probe = Try(Origin.With(name, length));
            isVast |= upwards && probe is { IsAlike: true } && line[last + 1].Failure is not null && IsVast(probe);
            return probe is { IsAlike: true };
        }

        bool HasHoles(Probe[] ordered) => ordered[..last].SkipWhile(probe => !probe.IsAlike).Any(probe => probe.Failure is not null);
    }

    private void Narrow(string axis, int end, bool upwards) =>
        Limits = Limits.With(axis, upwards ? Limits.RangeOf(axis) with { Greatest = end } : Limits.RangeOf(axis) with { Least = end });
}
