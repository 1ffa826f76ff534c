using NDNet.Autograd;
using NDNet.Kernels;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Graphs;

/// <summary>
/// Runs "body" while "condition" holds. Its first inputs start the carried values, which are both subgraphs' parameters and
/// the body's first outputs. After the results and the state comes the int64 count of iterations. Each residual is a stack,
/// with a row for each iteration up to the bound; the rows past the count are undefined.
/// Attributes: max_iterations?; bound?, which the count cannot pass; residuals, whether they are there.
/// </summary>
internal sealed class WhileLoopOp() : SubgraphOp("while_loop", ["condition", "body"])
{
    public override int FirstSource => 0;

    public static long Limit(Attributes a) => a.Has("max_iterations") ? a.Whole("max_iterations") : long.MaxValue;

    /// <summary>Refuses an iteration for which the stacks have no row.</summary>
    public static void RequireRoom(long iteration, long rows)
    {
        if (iteration == rows)
        {
            throw Errors.State($"while_loop: the loop was planned for {rows} iterations, but its counter's end has changed since.");
        }
    }

    public override int Parameters(Attributes a) => ResultsOf(a);

    public override int FirstResidual(Attributes a) => base.FirstResidual(a) + 1;

    public override Attributes Settings(Attributes a) => new(("max_iterations", a.Has("max_iterations") ? Limit(a) : null));

    protected override Value[] RunOrRecord(Attributes a, Value[] inputs, SubgraphCode[] code)
    {
        long limit = Limit(a);
        Require(limit >= 0, $"while_loop: max_iterations must not be negative, got {limit}.");
        Require(inputs.Length > 0, $"while_loop: there must be at least one carried array.");
        Spec[] specs = SpecsOf(inputs);
        if (Recorder.Current is not Trace trace)
        {
            Value[] carried = Copies(inputs);
            var watch = new LoopWatch();
            for (long count = 0; count < limit && Condition(carried)[0].Item().Real != 0; count++)
            {
                watch.Check();
                carried = Copies(Body(carried));
            }

            return carried;
        }

        Trace condition = trace.Nested(specs, Condition), body = trace.Nested(specs, carried => Body(Owned(carried)));
        if (condition.Graph.Updated().Count > 0)
        {
            throw trace.Refuse("the condition of a while_loop updates a layer's state, which only its body may do");
        }

        condition.NotePlace();
        long bound = Math.Min(limit, LoopBound.Of(condition, body, [.. inputs.Select(Trace.ConstantOf)]));
        return Record(Settings(a).With("bound", bound < long.MaxValue ? bound : null), inputs.Length, inputs, condition, body);

        Value[] Condition(Value[] carried)
        {
            Value[] answer = code[0](carried);
            Require(answer.Length == 1, $"while_loop: the condition must return one bool, got {answer.Length} arrays.");
            RequirePredicate(answer[0].Spec, "the condition's result");
            return answer;
        }

        Value[] Body(Value[] carried)
        {
            Value[] next = code[1](carried);
            RequireAlike(specs, SpecsOf(next));
            return next;
        }
    }

    public override Attributes WithResiduals(Attributes a)
    {
        if (!a.Has("bound"))
        {
            return a;
        }

        Subgraph[] subgraphs = Subgraphs(a);
        Graph body = Residuals.Expose(subgraphs[1].Graph, ResultsOf(a));
        Spec[] rows = [.. body.Outputs[ResultsOf(a)..].Select(id => body.Specs[id])];
        bool fits = a.Whole("bound") <= int.MaxValue && Array.TrueForAll(rows, row => row.Rank < Shape.MaxRank)
            && a.Whole("bound") * rows.Sum(row => (double)row.Bytes) <= Pool.Limit / 2;
        return fits ? With(a, [subgraphs[0].Graph, body]).With("residuals", true) : a;
    }

    /// <summary>
    /// A loop back over the iterations that ran. It carries the gradients of the carried values, and a sum for each captured
    /// source.
    /// </summary>
    public override void Gradient(Backward b)
    {
        Attributes a = b.Attributes;
        int results = ResultsOf(a), firstResidual = FirstResidual(a);
        Graph body = Subgraphs(a)[1].Graph;
        int[] wanted = GradientFlow.ThroughLoop(
            body, results, Enumerable.Range(0, b.Inputs.Count).Where(b.Needs),
            Enumerable.Range(0, results).Where(result => b.GradOf(result) is not null));
        if (wanted.Length == 0)
        {
            return;
        }

        if (!a.Flag("residuals"))
        {
            string reason = a.Has("bound")
                ? FormattableString.Invariant(
                    $"the gradient of a while_loop needs room for {a.Whole("bound")} iterations, which memory does not have")
                : "it needs the gradient of a while_loop that has neither a counter with a fixed end nor max_iterations";
            throw Recorder.Current!.Refuse(reason, Subgraphs(a)[0].Graph.Place);
        }

        Value[] sources = [.. body.Sources.Select((_, source) => (Value)b.Input(source))];
        Value[] gradients = ControlOps.ReverseLoop.Record(
            (Value)b.Output(firstResidual - 1),
            ConditionalGradient.Flatten(Array.ConvertAll(wanted, Start)),
            [.. Enumerable.Range(firstResidual, body.Outputs.Length - results).Select(at => (Value)b.Output(at))],
            Step);
        foreach (var (source, (gradient, condition)) in wanted.Zip(ConditionalGradient.Unflatten(gradients)))
        {
            b.GiveIf(source, gradient, condition);
        }

        bool IsCarried(int source) => source < results;

        ConditionalGradient Start(int source) =>
            (IsCarried(source) ? ConditionalGradient.Of(b, source) : null) ?? ConditionalGradient.Absent(b.Inputs[source]);

        Value[] Step(Value[] carried, Value[] residuals)
        {
            ConditionalGradient[] later = ConditionalGradient.Unflatten(carried);
            ConditionalGradient?[] found = Residuals.Backpropagate(
                body, sources, residuals, [.. wanted.Zip(later).Where(seed => IsCarried(seed.First))], wanted);
            return ConditionalGradient.Flatten([.. wanted.Select((source, at) => Next(source, later[at], found[at]))]);
        }

        ConditionalGradient Next(int source, ConditionalGradient later, ConditionalGradient? found) => IsCarried(source)
            ? found ?? ConditionalGradient.Absent(b.Inputs[source])
            : found?.Plus(later) ?? later;
    }

    public override int? PlaceOf(Attributes a, int role, int output) =>
        role == 0 ? null : output < ResultsOf(a) ? output : FirstResidual(a) + output - ResultsOf(a);

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        int results = ResultsOf(a);
        return
        [
            .. x[..results], .. CheckSources(x, a), new(DType.Int64, []),
            .. Subgraphs(a)[1].Outputs[results..].Select(row => row with { Shape = [(int)a.Whole("bound"), .. row.Shape] }),
        ];
    }

    /// <summary>The body has the carried values to itself, so it may write to them. Any iteration may bring them a gradient.</summary>
    private static Value[] Owned(Value[] carried)
    {
        foreach (Value value in carried)
        {
            value.Aliasing.HasUnlinkedAlias = false;
            value.RequiresGrad = value.DType.IsFloat();
        }

        return carried;
    }

    private static void RequireAlike(Spec[] carried, Spec[] next)
    {
        Require(
            next.Length == carried.Length, $"while_loop: the body returns {next.Length} arrays, but {carried.Length} are carried.");
        for (int i = 0; i < next.Length; i++)
        {
            Require(
                next[i] == carried[i],
                $"while_loop: carried array {i} starts as {carried[i]}, but the body returns {next[i]}. It must keep its shape and dtype.");
        }
    }
}
