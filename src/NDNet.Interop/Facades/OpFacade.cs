using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Ops;

namespace NDNet.Interop;

/// <summary>The stored ops by name.</summary>
internal static class OpFacade
{
    /// <summary>Applies an op with the attributes that a model file may give it, which are more than its function offers.</summary>
    public static NDarray[] Apply(string name, IReadOnlyDictionary<string, object> attributes, NDarray[] inputs)
    {
        Op op = OpCatalogue.Find(name) ?? throw Errors.Value($"There is no op '{name}'.");
        var settings = new Attributes([.. attributes.Select(item => (item.Key, (object?)Plain(item.Key, item.Value)))]);
        return Array.ConvertAll(Engine.Apply(op, settings, Array.ConvertAll(inputs, input => input.Value))[..op.Results], NDarray.Of);

        static object Plain(string key, object value) => value is Array ? Conversions.To<long[]>(value, key) : value;
    }
}
