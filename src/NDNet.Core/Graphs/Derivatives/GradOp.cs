using NDNet.Autograd;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Graphs;

internal static class DerivativeOps
{
    public static readonly GradOp Grad = new();
    public static readonly CustomGradientOp CustomGradient = new();
}

/// <summary>
/// A backward pass in the middle of a computation. Only a file holds such a node: a call runs the pass, and a trace for a plan
/// records the pass's own ops. Inputs: some outputs, a gradient for each, and the values whose gradients are the results.
/// Attributes: results, how many those are; create_graph; materialize, which gives zeros to a value that no output depends on.
/// </summary>
internal sealed class GradOp() : Op("grad", new Arity(3, int.MaxValue))
{
    private const string UnusedAdvice = "The outputs must be computed from that very array, outside no_grad, and a gradient can be "
        + "differentiated only if it was taken with create_graph. To get zeros, pass materialize_grads.";

    public override bool IsVariadic => true;

    public override int ResultsOf(Attributes a) => (int)a.Whole("results");

    /// <returns>Arrays that share memory with nothing.</returns>
    public Value[] Call(Attributes a, Value[] inputs)
    {
        Spec[] specs = Engine.Check(this, a, inputs);
        int count = (inputs.Length - specs.Length) / 2;
        var request = new GradRequest(inputs[..count], inputs[count..(2 * count)], inputs[(2 * count)..], a.Flag("create_graph"));
        var trace = Recorder.Current as Trace;
        if (trace is not null)
        {
            TracedDerivative.RequireInView(trace, request);
        }

        if (trace is { IsForFile: true })
        {
            return Record(a, inputs, request.CreateGraph);
        }

        Value?[] found = trace is null ? OnTape(request) : new TracedDerivative(trace, request).Record();
        using GradMode.Scope mode = GradMode.Use(request.CreateGraph);
        return [.. found.Select((gradient, at) => (Value)(gradient ?? Zeros(at)).Apply(ConversionOps.Copy))];

        Term Zeros(int at) => a.Flag("materialize")
            ? request.Inputs[at].Constant(0).Beside(request.Inputs[at]).BroadcastTo(specs[at].Shape)
            : throw Errors.State($"grad: no output depends on input {at}. {UnusedAdvice}");
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        long results = a.Whole("results"), count = (x.Length - results) / 2;
        Require(results > 0 && count > 0 && 2 * count + results == x.Length, $"{x.Length} inputs cannot give {results} gradients.");
        _ = (a.Flag("create_graph"), a.Flag("materialize"));
        Spec[] wanted = x[^(int)results..];
        foreach (var (at, output) in x[..(int)count].Index())
        {
            RequireFloats("output", at, output);
            Shape given = x[count + at].Shape;
            Require(
                given == output.Shape || (given.Count == 0 && output.Shape.Size == 1),
                $"output {at} has shape {output.Shape}, and so needs a gradient of that shape in grad_outputs, got {given}.");
        }

        foreach (var (at, input) in wanted.Index())
        {
            RequireFloats("input", at, input);
        }

        return wanted;

        static void RequireFloats(string role, int at, Spec spec)
        {
            if (!spec.DType.IsFloat())
            {
                throw Errors.Type($"only float arrays have gradients, but {role} {at} is {spec.DType.Name()}.");
            }
        }
    }

    private static Value?[] OnTape(GradRequest request)
    {
        int untracked = Array.FindIndex(request.Inputs, input => !input.Tape.IsTracked);
        if (untracked >= 0)
        {
            throw Errors.State(
                $"grad: input {untracked} does not require a gradient. Set its requires_grad before the outputs are computed from it.");
        }

        return GradMode.Enabled || Array.Exists(request.Outputs, output => output.Tape.IsTracked)
            ? request.Run()
            : throw Errors.State($"grad: the outputs were computed with gradients off. Compute them under enable_grad.");
    }

    private Value[] Record(Attributes a, Value[] inputs, bool createGraph)
    {
        using GradMode.Scope mode = GradMode.Use(true);
        Value[] results = Engine.Apply(this, a, inputs);
        foreach (Value constant in createGraph ? [] : results)
        {
            constant.Tape = default;
        }

        return results;
    }
}
