namespace NDNet.Interop;

/// <summary>Derivatives, and gradient rules that are written in Python.</summary>
internal static class GradientFacade
{
    public static NDarray[] Grad(NDarray[] outputs, NDarray[] inputs, object?[]? gradOutputs, bool createGraph, bool materializeGrads) =>
        ND.Grad(outputs, inputs, gradOutputs is null ? null : Optional(gradOutputs, "grad: a gradient"), createGraph, materializeGrads);

    /// <param name="forward">Takes the inputs.</param>
    /// <param name="backward">Takes the gradients, the inputs and the outputs.</param>
    /// <param name="inputs">The function's arrays.</param>
    /// <param name="anchor">A loan that keeps <paramref name="backward"/> alive in Python, for as long as the tape holds it.</param>
    public static NDarray[] Custom(PythonFunction forward, PythonFunction backward, NDarray[] inputs, NDarray anchor)
    {
        return ND.CustomGradient(given => forward.Call<NDarray[]>([given]), Rule)(inputs);

        NDarray?[] Rule(NDarray[] gradients, NDarray[] given, NDarray[] outputs)
        {
            object?[] found = backward.Call<object?[]>(gradients, given, outputs);
            GC.KeepAlive(anchor);
            return Optional(found, "custom_gradient: a gradient");
        }
    }

    private static NDarray?[] Optional(object?[] items, string what) =>
        Array.ConvertAll(items, item => item is null ? null : Conversions.To<NDarray>(item, what));
}
