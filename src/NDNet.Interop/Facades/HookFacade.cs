using NDNet.Layers;

namespace NDNet.Interop;

/// <summary>Forward hooks that are written in Python.</summary>
internal static class HookFacade
{
    /// <summary>The function takes the inputs and the outputs, and gives the outputs' replacements or None.</summary>
    public static IDisposable Register(Layer layer, PythonFunction hook) => layer.RegisterForwardHook(
        (_, inputs, outputs) => hook.Call<object?>(inputs.ToArray(), outputs.ToArray()) is { } replacements
            ? Conversions.To<NDarray[]>(replacements, "The result of a forward hook")
            : null);

    public static void Remove(IDisposable hook) => hook.Dispose();

    public static int Count(Layer layer) => layer.Members.Hooks.Length;
}
