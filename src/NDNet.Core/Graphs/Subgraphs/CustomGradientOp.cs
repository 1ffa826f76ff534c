using NDNet.Autograd;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Graphs;

/// <summary>A user's gradient rule. It gives a gradient for each input, or null for none.</summary>
internal delegate Value?[] GradientRule(Value[] gradients, Value[] inputs, Value[] outputs);

/// <summary>
/// Passes on the outputs of a function, whose own ops come before it and are cut off from their gradients, and puts a rule in
/// their place. Inputs: those outputs, the function's inputs, and what the rule captured. The subgraph "backward" takes the outputs'
/// gradients, the outputs and the inputs. Attributes: arguments, the count of the function's inputs; targets, the positions
/// among them of those that the subgraph's outputs are the gradients of. On the tape of an eager call it holds the rule itself.
/// </summary>
internal sealed class CustomGradientOp() : SubgraphOp("custom_gradient", ["backward"])
{
    public override int FirstSource => 0;

    public override bool RunsLater => true;

    public override int OwnInputs(Attributes a) => ResultsOf(a) + (int)a.Whole("arguments");

    public override int Parameters(Attributes a) => ResultsOf(a) + OwnInputs(a);

    public override Attributes Settings(Attributes a) =>
        new(("results", a.Whole("results")), ("arguments", a.Whole("arguments")), ("targets", a.List("targets")));

    /// <summary>Runs a function, and gives its outputs a rule for their gradient.</summary>
    public Value[] Call(SubgraphCode forward, GradientRule rule, Value[] inputs)
    {
        inputs = OpContext.Read(inputs);
        Value[] outputs = forward(Array.ConvertAll(inputs, input => (Value)input.Apply(ViewOps.Detach)));
        Require(outputs.Length > 0, $"custom_gradient: forward must return at least one array.");
        Require(
            !GradMode.Enabled || !Array.Exists(outputs, output => output.RequiresGrad),
            $"custom_gradient: forward uses an array that needs a gradient and is none of its arguments, such as a layer's weight. "
            + $"The rule cannot give it one. Pass it as a positional argument of its own, or detach it.");
        return Attach(rule, inputs, outputs);
    }

    protected override Value[] RunOrRecord(Attributes a, Value[] inputs, SubgraphCode[] code)
    {
        long results = a.Whole("results"), arguments = a.Whole("arguments");
        long[] targets = a.List("targets");
        Require(
            results > 0 && arguments >= 0 && arguments == inputs.Length - results
                && targets.Distinct().Count(target => target >= 0 && target < arguments) == targets.Length,
            $"custom_gradient: the attributes do not fit {inputs.Length} inputs.");
        return Attach(Rule, inputs[(int)results..], inputs[..(int)results]);

        Value?[] Rule(Value[] gradients, Value[] given, Value[] outputs) =>
            Placed(code[0]([.. gradients, .. outputs, .. given]), targets, given.Length);
    }

    public override void Gradient(Backward b)
    {
        Attributes a = b.Attributes;
        int results = ResultsOf(a), own = OwnInputs(a);
        if (!Enumerable.Range(results, own - results).Any(b.Needs))
        {
            return;
        }

        // Only a further derivative needs the results themselves, which the user is free to overwrite.
        Value[] inputs = [.. b.Inputs.Select((_, at) => (Value)(at < results && b.IsDifferentiated ? b.Output(at) : b.Input(at)))];
        Value[] gradients = [.. inputs[..results].Select(
            (output, at) => (Value)(b.GradOf(at) ?? output.Constant(0).Beside(output).BroadcastTo(output.Shape)))];
        Value?[] found = a.Has("rule")
            ? Checked(a.Get<GradientRule>("rule", "a rule"))(gradients, inputs[results..], inputs[..results])
            : Placed(Subgraphs(a)[0].Graph.Apply([.. gradients, .. inputs]), a.List("targets"), own - results);
        foreach (var (at, gradient) in found.Index().Where(item => item.Item is not null))
        {
            b.Give(results + at, () => gradient!.AsType(b.Inputs[results + at].DType));
        }
    }

    /// <summary>Nothing is differentiated after pruning, so the rule goes, with all that only it reads.</summary>
    public override Node Trim(Node node, Predicate<int> isNeeded)
    {
        Attributes bare = With(node.Attributes, [new Graph([], [], [], [])]).With("arguments", 0).With("targets", Array.Empty<long>());
        return new(this, bare, node.Inputs[..node.Outputs.Length], node.Outputs);
    }

    public override int? PlaceOf(Attributes a, int role, int output) => null;

    protected override Spec[] Infer(Spec[] x, Attributes a) => x[..ResultsOf(a)];

    private static Value?[] Placed(Value[] gradients, long[] targets, int inputs)
    {
        Require(
            gradients.Length == targets.Length,
            $"custom_gradient: the rule gives {gradients.Length} gradients for {targets.Length} targets.");
        var placed = new Value?[inputs];
        foreach (var (target, gradient) in targets.Zip(gradients))
        {
            placed[target] = gradient;
        }

        return placed;
    }

    /// <summary>The rule gets copies of the gradients, which other ops may share, so that it can write to them.</summary>
    private static GradientRule Checked(GradientRule rule) => (gradients, inputs, outputs) =>
    {
        Value?[] found = rule(Copies(gradients), inputs, outputs);
        Require(
            found.Length == inputs.Length,
            $"custom_gradient: backward must return one gradient for each of the {inputs.Length} inputs, got {found.Length}.");
        foreach (var (at, gradient) in found.Index())
        {
            Require(
                gradient is null || Axes.Broadcasts(inputs[at].Shape, gradient.Shape),
                $"custom_gradient: input {at} has shape {inputs[at].Shape}, but backward gives it a gradient of shape {gradient!.Shape}.");
        }

        return found;
    };

    /// <summary>A rule runs after its model's call has ended, and must read the weights as the call did.</summary>
    private static GradientRule WithCurrentInterceptor(GradientRule rule)
    {
        IOpInterceptor? interceptor = OpContext.Current.Interceptor;
        return (gradients, inputs, outputs) =>
        {
            using OpContext.Scope scope = (OpContext.Current with { Interceptor = interceptor }).Enter();
            return rule(gradients, inputs, outputs);
        };
    }

    private Value[] Attach(GradientRule rule, Value[] inputs, Value[] outputs)
    {
        Value[] own = [.. outputs, .. inputs];
        var a = new Attributes(("results", outputs.Length), ("arguments", inputs.Length));
        if (Recorder.Current is Trace trace && GradMode.Enabled)
        {
            return RecordRule(trace, a, Checked(rule), own);
        }

        _ = Engine.Check(this, a, own);
        Value[] results = Copies(Array.ConvertAll(outputs, output => (Value)output.Apply(ViewOps.Detach)));
        if (Engine.IsTracked(this, inputs))
        {
            TapeNode.Record(this, a.With("rule", WithCurrentInterceptor(rule)), own, results);
        }

        return results;
    }

    private Value[] RecordRule(Trace trace, Attributes a, GradientRule rule, Value[] own)
    {
        int results = ResultsOf(a);
        int[] targets = [];
        Trace backward = trace.Nested(SpecsOf([.. own[..ResultsOf(a)], .. own]), given =>
        {
            Value?[] found = rule(given[..results], given[(2 * results)..], given[results..(2 * results)]);
            targets = [.. Enumerable.Range(0, found.Length).Where(at => found[at] is not null)];
            return [.. found.OfType<Value>()];
        });
        return backward.Graph.Updated().Count == 0
            ? Record(a.With("targets", targets), results, own, backward)
            : throw trace.Refuse("the backward function of a custom_gradient updates a layer's state");
    }
}
