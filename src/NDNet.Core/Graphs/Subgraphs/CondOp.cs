using NDNet.Autograd;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Graphs;

/// <summary>
/// Runs one of two subgraphs. Inputs: a single bool, then the sources. The residuals are those of "then" followed by those
/// of "else"; the ones of the branch that did not run are undefined.
/// </summary>
internal sealed class CondOp() : SubgraphOp("cond", ["then", "else"])
{
    public override int FirstSource => 1;

    public override int Parameters(Attributes a) => 0;

    protected override Value[] RunOrRecord(Attributes a, Value[] inputs, SubgraphCode[] code)
    {
        Require(inputs.Length == 1, $"cond: {inputs.Length} is the wrong number of inputs.");
        RequirePredicate(inputs[0].Spec, "the predicate");

        // A plain bool is settled before any trace, as an if statement's is.
        if (Recorder.Current is not Trace trace || inputs[0].Number is not null)
        {
            return Copies(Run(code[inputs[0].Item().Real != 0 ? 0 : 1]));
        }

        Trace[] branches = Array.ConvertAll(code, branch => trace.Nested([], _ => Run(branch)));
        RequireAlike(branches[0].Graph, branches[1].Graph);
        return Record(Attributes.None, branches[0].Graph.Outputs.Length, inputs, branches);

        static Value[] Run(SubgraphCode branch) =>
            branch([]) is [_, ..] results ? results : throw Errors.Value($"cond: a branch must return at least one array.");
    }

    public override Attributes WithResiduals(Attributes a) =>
        With(a, Subgraphs(a).Select(branch => Residuals.Expose(branch.Graph, carried: null)));

    /// <summary>Another cond on the same predicate, whose branches are the backward passes of these.</summary>
    public override void Gradient(Backward b)
    {
        Attributes a = b.Attributes;
        int results = ResultsOf(a);
        Graph[] branches = Array.ConvertAll(Subgraphs(a), branch => branch.Graph);
        int[] seeded = [.. Enumerable.Range(0, results).Where(result => b.GradOf(result) is not null)];
        int[] wanted = [.. branches.SelectMany(branch => GradientFlow.SourcesReached(branch, seeded)).Distinct().Order()
            .Where(source => b.Needs(FirstSource + source))];
        if (wanted.Length == 0)
        {
            return;
        }

        ConditionalGradient[] gradients = ConditionalGradient.Unflatten(Call(Attributes.None, [(Value)b.X], [_ => Pull(0), _ => Pull(1)]));
        foreach (var (source, (gradient, condition)) in wanted.Zip(gradients))
        {
            b.GiveIf(FirstSource + source, gradient, condition);
        }

        Value[] Pull(int role)
        {
            Graph branch = branches[role];
            ConditionalGradient?[] found = Residuals.Backpropagate(
                branch,
                [.. branch.Sources.Select((_, source) => (Value)b.Input(FirstSource + source))],
                [.. Enumerable.Range(results, branch.Outputs.Length - results).Select(at => (Value)b.Output(PlaceOf(a, role, at)!.Value))],
                [.. seeded.Select(result => (result, ConditionalGradient.Of(b, result)!.Value))],
                wanted,
                b.IsDifferentiated);
            return ConditionalGradient.Flatten(
                [.. found.Zip(wanted, (gradient, source) => gradient ?? ConditionalGradient.Absent(b.Inputs[FirstSource + source]))]);
        }
    }

    public override int? PlaceOf(Attributes a, int role, int output)
    {
        int results = ResultsOf(a), earlier = role == 0 ? 0 : Subgraphs(a)[0].Graph.Outputs.Length - results;
        return output < results ? output : FirstResidual(a) + earlier + output - results;
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Spec[] state = CheckSources(x[FirstSource..], a);
        Spec[][] outputs = Array.ConvertAll(Subgraphs(a), branch => branch.Outputs);
        int results = ResultsOf(a);
        return [.. outputs[0][..results], .. state, .. outputs[0][results..], .. outputs[1][results..]];
    }

    private static void RequireAlike(Graph then, Graph otherwise)
    {
        Require(
            then.Outputs.Length == otherwise.Outputs.Length,
            $"cond: the true branch returns {then.Outputs.Length} arrays, but the false branch returns {otherwise.Outputs.Length}.");
        for (int i = 0; i < then.Outputs.Length; i++)
        {
            Spec first = then.Specs[then.Outputs[i]], second = otherwise.Specs[otherwise.Outputs[i]];
            Require(
                first == second,
                $"cond: result {i} is {first} in the true branch, but {second} in the false one. They must agree in shape and dtype.");
        }
    }
}
