namespace NDNet.Layers;

/// <summary>Copies a model that is made of built-in and loaded layers. What was shared or tied stays so.</summary>
internal sealed class ModelCopy(Dictionary<StateArray, StateArray> arrays)
{
    private readonly Dictionary<Layer, Layer> _layers = [];
    private readonly Dictionary<StoredModel, StoredModel> _files = [];

    /// <param name="model">What to copy.</param>
    /// <param name="replacements">What the copy has in place of some of the arrays. The copies of the others are added.</param>
    public static Layer Of(Layer model, Dictionary<StateArray, StateArray> replacements)
    {
        using WeightLock.Scope whole = WeightLock.ForCopy();
        return new ModelCopy(replacements).Copy(model);
    }

    private Layer Copy(Layer layer)
    {
        if (_layers.TryGetValue(layer, out Layer? copy))
        {
            return copy;
        }

        copy = layer is StoredLayer part ? Copy(part.Model).Layer(part.Path) : layer.ShallowCopy();
        List<(string, object)> members = [];
        foreach (var (name, array) in layer.Members.Arrays)
        {
            members.Add((name, Copy(array)));
        }

        foreach (var (name, child) in layer.Members.Children)
        {
            members.Add((name, Copy(child)));
        }

        copy.Restore(members, layer.OwnTraining, layer.Trainable);
        return _layers[layer] = copy;
    }

    private StoredModel Copy(StoredModel file) => _files.TryGetValue(file, out StoredModel? copy) ? copy : _files[file] = file.Over(Copy);

    private StateArray Copy(StateArray array) => arrays.TryGetValue(array, out StateArray? copy)
        ? copy
        : arrays[array] = new(array.Settled.CloneAsStored(), array.IsParameter) { RequiresGrad = array.RequiresGrad };
}
