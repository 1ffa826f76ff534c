using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Layers;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Interop;

/// <summary>What Python needs to turn another framework's graph into a model like a loaded one.</summary>
internal static class ImportFacade
{
    /// <summary>Applies an op with the attributes that a model file may give it, which are more than its function offers.</summary>
    public static NDarray[] Apply(string name, IReadOnlyDictionary<string, object> attributes, NDarray[] inputs)
    {
        Op op = OpCatalogue.Find(name) ?? throw Errors.Value($"There is no op '{name}'.");
        var settings = new Attributes([.. attributes.Select(item => (item.Key, (object?)Plain(item.Key, item.Value)))]);
        return Array.ConvertAll(Engine.Apply(op, settings, Array.ConvertAll(inputs, input => input.Value))[..op.Results], NDarray.Of);

        static object Plain(string key, object value) => value is Array ? Conversions.To<long[]>(value, key) : value;
    }

    /// <summary>Computes what a function of constants gives, even during a trace, if no array on the way is past the limit.</summary>
    public static NDarray[] Evaluate(PythonFunction function, long limit)
    {
        Trace trace = Trace.Of([], _ => function.Call<NDarray[]>().Select(array => array.Value));
        foreach (Spec spec in trace.Graph.Nodes.SelectMany(node => node.Outputs).Select(id => trace.Graph.Specs[id]))
        {
            Require(
                spec.Shape.Size <= limit, $"arithmetic on shapes may use arrays of {limit} elements, got one of shape {spec.Shape}.");
        }

        using OpContext.Scope eager = Recorder.Use(null);
        return Array.ConvertAll(trace.Graph.Apply([.. trace.Captured]), value => NDarray.Of(value.Bare()));
    }

    public static void CheckFits(double bytes) => Pool.CheckFits(long.CreateSaturating(bytes));

    /// <summary>Throws unless the model takes such inputs, and each array that it would make fits in memory. Runs no kernel.</summary>
    public static void DryRun(Layer model, (DType DType, Shape Shape)[] inputs) =>
        ModelTrace.Of(model, new([]), inputs.Select(input => new Spec(input.DType, input.Shape)), training: false).Graph.CheckFits();

    /// <param name="model">What to trace.</param>
    /// <param name="inputs">Each axis is a length, or the name of a dynamic axis.</param>
    /// <param name="sizes">A length that works for each dynamic axis.</param>
    /// <param name="outputs">The outputs' names.</param>
    /// <param name="kinds">What to call the layers, by path.</param>
    /// <param name="metadata">As JSON.</param>
    public static Layer Freeze(
        Layer model, (string Name, DType DType, object[] Axes)[] inputs, IReadOnlyDictionary<string, int> sizes, string[] outputs,
        IReadOnlyDictionary<string, string> kinds, string metadata)
    {
        ArraySignature[] signature = Array.ConvertAll(inputs, input => new ArraySignature(
            input.Name,
            input.DType.IsFloat() ? model.Inventory.FloatType ?? input.DType : input.DType,
            Array.ConvertAll(input.Axes, Axis)));
        var entry = new EntryRequest(Arguments.Forward, signature, sizes, null, null) { OutputNames = outputs, IsImported = true };
        return ModelWriter.Freeze(model, entry, kinds, metadata).Root;

        static AxisSignature Axis(object axis) =>
            axis is string name ? new(null, name) : new(Conversions.To<int>(axis, "a length"), null);
    }
}
