using NDNet.Autograd;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>Named arrays with named texts: what a checkpoint holds, and what one rank sends to the others.</summary>
internal sealed record SavedState(IReadOnlyDictionary<string, NDarray> Tensors, IReadOnlyDictionary<string, string> Fields)
{
    public Value Get(string name, Spec spec) => Tensors.TryGetValue(name, out NDarray? array) && array.Value.Spec == spec
        ? array.Value
        : throw Errors.File($"The saved state of the training lacks a tensor '{name}' of {spec}.");

    public long Whole(string name) => (long)Get(name, new(DType.Int64, [])).Item().Whole;
}
