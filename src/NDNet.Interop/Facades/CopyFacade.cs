using NDNet.Autograd;
using NDNet.Layers;

namespace NDNet.Interop;

/// <summary>Takes layers apart and puts them together, one at a time, for pickle and copy. Python's memo keeps what is tied.</summary>
internal static class CopyFacade
{
    /// <summary>A copy that neither a trace nor the tape sees.</summary>
    public static NDarray Values(NDarray values) => NDarray.Of(values.Value.Clone());

    /// <summary>A parameter or buffer with a copy of the values, in their own dtype or narrow form.</summary>
    public static NDarray State(NDarray values, bool isParameter) => new StateArray(values.Value.OnHost().CloneAsStored(), isParameter);

    public static ((string, object)[] Members, bool Training, bool Trainable) Contents(Layer layer) => (
        [.. layer.Members.Arrays, .. layer.Members.Children], layer.OwnTraining, layer.Trainable);

    public static void Restore(Layer layer, (string, object)[] members, bool training, bool trainable) =>
        layer.Restore(members, training, trainable);

    /// <summary>The loaded model that a layer belongs to, and its path there; null for any other layer.</summary>
    public static (StoredModel, string)? Origin(Layer layer) => layer is StoredLayer stored ? (stored.Model, stored.Path) : null;

    /// <summary>Such a model has no graph yet, and <see cref="OnnxFacade.ModelParts"/> takes it apart.</summary>
    public static bool TakesAnyRank(StoredModel model) => model.EntryFor is not null;

    public static (string, IReadOnlyDictionary<string, NDarray>, string) ModelParts(StoredModel model) =>
        (DescriptionWriter.Write(model.Description), model.Tensors, model.Metadata);

    public static StoredModel Model(string description, IReadOnlyDictionary<string, NDarray> tensors, string metadata) =>
        new(description, tensors, metadata);

    public static Layer LayerOf(StoredModel model, string path) => model.Layer(path);
}
