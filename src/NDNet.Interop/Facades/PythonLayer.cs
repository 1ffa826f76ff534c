using NDNet.Layers;

namespace NDNet.Interop;

/// <summary>The C# side of a layer whose forward function is written in Python.</summary>
/// <param name="kind">The Python class's name.</param>
/// <param name="python">Answers ("call", method, arrays, names, flags) and ("inputs", method).</param>
/// <param name="inherited">The built-in layer that the Python class derives from, if any.</param>
internal sealed class PythonLayer(string kind, PythonFunction python, Layer? inherited) : Layer, ITableInput
{
    internal override string Kind => kind;

    internal override string BaseKind => inherited?.Kind ?? nameof(Layer);

    internal override bool UsesBatchStatistics => inherited is BatchNorm && Trainable;

    public bool HasInherited => inherited is not null;

    public TableSchema? Schema => (inherited as ITableInput)?.Schema;

    public Layer Inherited => inherited ?? throw Errors.State($"{Kind} does not define forward.");

    public static PythonLayer Create(string kind, PythonFunction python, Layer? inherited)
    {
        var layer = new PythonLayer(kind, python, inherited);
        layer.Mirror(inherited ?? layer);
        return layer;
    }

    /// <summary>The built-in computation, for <c>super().forward</c>.</summary>
    public NDarray[] InvokeInherited(Arguments arguments)
    {
        Inherited.Mirror(this);
        return Inherited.Invoke(arguments);
    }

    internal override IReadOnlyList<string> InputNames(string method) => python.Call<string[]>("inputs", method);

    internal override NDarray[] Invoke(Arguments arguments) =>
        python.Call<NDarray[]>("call", arguments.Method, arguments.Arrays, arguments.Names, arguments.Flags);
}
