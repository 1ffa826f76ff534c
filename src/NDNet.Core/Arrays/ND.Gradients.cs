using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Ops;

namespace NDNet;

public static partial class ND
{
    /// <summary>Records gradients again inside <see cref="NoGrad"/>, until the result is disposed.</summary>
    public static IDisposable EnableGrad() => GradMode.Use(true);

    /// <summary>
    /// The gradient of an output with respect to an input. No array's <see cref="NDarray.Grad"/> changes, and the computation is
    /// kept for further calls. A trainer, a predictor and a model file can hold it.
    /// </summary>
    /// <param name="output">What to differentiate.</param>
    /// <param name="input">An array that required a gradient when the output was computed from it.</param>
    /// <param name="gradOutput">The gradient arriving at the output. A single number needs none.</param>
    /// <param name="createGraph">Makes the result differentiable in its turn, as a gradient penalty needs.</param>
    /// <exception cref="InvalidOperationException">The output does not depend on the input.</exception>
    public static NDarray Grad(NDarray output, NDarray input, NDarray? gradOutput = null, bool createGraph = false) =>
        Grad([output], [input], [gradOutput], createGraph)[0];

    /// <summary>For each of several inputs, the sum of the gradients of several outputs.</summary>
    /// <param name="outputs">What to differentiate.</param>
    /// <param name="inputs">Arrays that required a gradient when the outputs were computed from them.</param>
    /// <param name="gradOutputs">The gradient arriving at each output. A single number needs none.</param>
    /// <param name="createGraph">Makes the results differentiable in their turn.</param>
    /// <param name="materializeGrads">Gives zeros for an input that no output depends on, which is otherwise an error.</param>
    public static NDarray[] Grad(
        IReadOnlyList<NDarray> outputs, IReadOnlyList<NDarray> inputs, IReadOnlyList<NDarray?>? gradOutputs = null,
        bool createGraph = false, bool materializeGrads = false)
    {
        Value[] results = ValuesOf(outputs), wanted = ValuesOf(inputs);
        Require(results.Length > 0 && wanted.Length > 0, $"grad: there must be at least one output and one input.");
        Require(
            gradOutputs is null || gradOutputs.Count == results.Length,
            $"grad: there are {results.Length} outputs, but {gradOutputs!.Count} gradients in grad_outputs.");
        Value[] seeds = [.. results.Select((output, at) => gradOutputs?[at]?.Value ?? One(output, at))];
        var settings = new Attributes(("results", wanted.Length), ("create_graph", createGraph), ("materialize", materializeGrads));
        return ArraysOf(DerivativeOps.Grad.Call(settings, [.. results, .. seeds, .. wanted]));

        static Value One(Value output, int at) => output.Shape.Size == 1
            ? (Value)output.Constant(1)
            : throw Errors.Value(
                $"grad: output {at} has shape {output.Shape}. Take its sum, or pass a gradient of that shape in grad_outputs.");
    }

    /// <summary>
    /// A function with a gradient rule of its own. Both are made of NDNet's functions, so a trainer, a predictor and a model file
    /// can hold them. The result is a new array.
    /// </summary>
    /// <param name="forward">Computes the output. An array that needs a gradient must come in as an argument.</param>
    /// <param name="backward">Takes the output's gradient and the input, and gives the input's gradient.</param>
    public static Func<NDarray, NDarray> CustomGradient(Func<NDarray, NDarray> forward, Func<NDarray, NDarray, NDarray> backward)
    {
        ArgumentNullException.ThrowIfNull(forward);
        ArgumentNullException.ThrowIfNull(backward);
        Func<NDarray[], NDarray[]> function =
            CustomGradient(inputs => [forward(inputs[0])], (gradients, inputs, _) => [backward(gradients[0], inputs[0])]);
        return x => function([x])[0];
    }

    /// <summary>A function of several arrays with a gradient rule of its own.</summary>
    /// <param name="forward">Computes the outputs. An array that needs a gradient must come in as an argument.</param>
    /// <param name="backward">
    /// Takes the outputs' gradients, the inputs and the outputs, and gives each input's gradient, or null for none.
    /// </param>
    public static Func<NDarray[], NDarray[]> CustomGradient(
        Func<NDarray[], NDarray[]> forward, Func<NDarray[], NDarray[], NDarray[], NDarray?[]> backward)
    {
        ArgumentNullException.ThrowIfNull(forward);
        ArgumentNullException.ThrowIfNull(backward);
        return inputs => ArraysOf(DerivativeOps.CustomGradient.Call(given => ValuesOf(forward(ArraysOf(given))), Rule, ValuesOf(inputs)));

        Value?[] Rule(Value[] gradients, Value[] inputs, Value[] outputs) =>
            [.. (backward(ArraysOf(gradients), ArraysOf(inputs), ArraysOf(outputs)) ?? []).Select(gradient => gradient?.Value)];
    }
}
