using System.Globalization;
using NDNet.Graphs;

namespace NDNet.Layers;

/// <summary>What saving says of a model that no one graph stands for: where in the user's code, and what to do about it.</summary>
internal sealed class SaveMessages(ProbeSet probes)
{
    private const int MostLimits = 4;

    public static string Narrowed(LengthLimits limits, string reason)
    {
        string[] phrases = [.. limits.Phrases()];
        return $"save: the file will take only inputs with {string.Join("; ", phrases.Take(MostLimits))}"
            + $"{(phrases.Length > MostLimits ? "; and more" : "")}, because {reason}. To take the others too, branch with nd.cond.";
    }

    public string Differs(Probe probe, Difference why) =>
        $"the model does something else at {probe.Sizes.Spell()}{(probes.Training ? " in training" : "")}: {Cite(why)}";

    /// <param name="probe">Where the model does something else.</param>
    /// <param name="why">What that is.</param>
    /// <param name="limits">Within these it does not.</param>
    /// <param name="stuck">The axes that they leave no room.</param>
    public string Branches(Probe probe, Difference why, LengthLimits limits, string[] stuck)
    {
        string[] ranges = [.. limits.Ranges.Where(range => !stuck.Contains(range.Key))
            .Select(range => $"\"{range.Key}\": ({End(range.Value.Least)}, {End(range.Value.Greatest)})")];
        string?[] steps =
        [
            stuck.Length > 0 ? LeaveOut(stuck) : null,
            ranges.Length > 0 ? $"state the lengths that the file is for: axis_ranges={{{string.Join(", ", ranges)}}}" : null,
        ];
        return $"save: {Differs(probe, why)}. A file holds one graph for all its lengths. Branch and loop with nd.cond and nd.while_loop, "
            + $"or {string.Join(" and ", steps.OfType<string>())}.";

        static string End(int? length) => length?.ToString(CultureInfo.InvariantCulture) ?? "None";
    }

    public ArgumentException Unrepeatable(Difference why) => new(
        $"save: the model does something else each time, on the same input: {Cite(why)}. Draw random numbers with "
        + "nd.random, keep counters in buffers, and give a cache that grows with the length axis_ranges that it does not outgrow.");

    /// <param name="why">The number, and its node.</param>
    /// <param name="read">Finds the number in a trace.</param>
    /// <param name="isOperand">Whether an array could take its place.</param>
    public ArgumentException Unfollowed(Difference why, Func<ModelTrace, object> read, bool isOperand)
    {
        Probe reference = probes.Reference!;
        if (Changes(probes.Again(reference)))
        {
            return Unrepeatable(why with { What = $"{why.What} changes" });
        }

        // The axes that change it in the probes which are nearest to the reference.
        string[][] causes = [.. probes.All.Where(Changes)
            .Select(probe => probe.Sizes.Where(size => size.Value != reference.Sizes[size.Key]).Select(size => size.Key).ToArray())];
        string[] axes = [.. causes.Where(cause => cause.Length == causes.Min(other => other.Length)).SelectMany(cause => cause).Distinct()];
        string cure = isOperand
            ? "Compute it with NDNet's functions, as in nd.log(nd.asarray(n, nd.float32))"
            : "Compute it from x.shape with +, -, *, //, %, min and max alone";
        string what = $"{why.What} differs from one trace to the next, and not as a simple function of the dynamic axes";
        return new($"save: {Cite(why with { What = what })}. {cure}, or {LeaveOut(axes)}.");

        bool Changes(Probe probe) => probe.IsAlike && !Ops.Attributes.Same(read(reference.Trace), read(probe.Trace));
    }

    public ArgumentException CannotVary(string axis, Exception? failure) => new(
        $"save: the axis '{axis}' cannot be dynamic, since {probes.Model.Kind} fails at other lengths of it. "
            + $"Leave it out of dynamic_axes. {failure?.Message}",
        failure);

    public string Unsettled() =>
        $"save: no formula was found that follows what {probes.Model.Kind} does with its lengths. "
        + $"Change the code, or {LeaveOut([.. probes.Request.Sizes.Keys])}.";

    private static string LeaveOut(string[] axes) => $"leave {string.Join(" and ", axes.Select(axis => $"'{axis}'"))} out of dynamic_axes";

    /// <summary>The difference, with the line and the innermost layer that made its node.</summary>
    private string Cite(Difference why)
    {
        if (why.Probe is not { Trace: var trace } probe)
        {
            return why.What;
        }

        Layer layer = trace.Calls.Where(call => call.Start <= why.Node && why.Node < call.End)
            .Select(call => call.Layer).LastOrDefault(caller => trace.PathOf(caller) is not null, probes.Model);
        Node? node = probes.Again(probe).Layout?.Trace.Graph.Nodes.ElementAtOrDefault(why.Node);
        return SourceLine.Cite(why.What, node?.Line, LayerCall.Describe(layer, trace.Inventory));
    }
}
