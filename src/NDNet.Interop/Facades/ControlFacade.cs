namespace NDNet.Interop;

/// <summary>Control flow whose branches and bodies are written in Python.</summary>
internal static class ControlFacade
{
    public static NDarray[] Cond(NDarray pred, PythonFunction whenTrue, PythonFunction whenFalse) =>
        ND.Cond(pred, () => whenTrue.Call<NDarray[]>(), () => whenFalse.Call<NDarray[]>());

    public static NDarray[] WhileLoop(PythonFunction condition, PythonFunction body, NDarray[] carried, long? maxIterations) =>
        ND.WhileLoop(values => condition.Call<NDarray>([values]), values => body.Call<NDarray[]>([values]), carried, maxIterations);
}
