using NDNet.Layers;

namespace NDNet.Text;

/// <summary>A layer, and the name that it has in its parent.</summary>
internal readonly record struct Part(string Name, Layer Layer);

/// <summary>The tensors under one path of a checkpoint, from which it makes layers.</summary>
internal sealed record Weights(TensorSource Source, string Path = "")
{
    /// <summary>Only for a new head: the standard deviation of the weights of a layer that the checkpoint lacks.</summary>
    public double? NewDeviation { get; init; }

    public Weights this[string name] => this with { Path = Members.Join(Path, name) };

    public StateArray Take(string name, Shape shape) => Source.Take(Members.Join(Path, name), shape);

    public Part Part(string name, Func<Weights, Layer> make) => new(name, make(this[name]));

    /// <summary>Layers named "0", "1" and so on.</summary>
    public Part List(string name, int count, Func<Weights, int, Layer> make) => new(
        name, new LayerList(Enumerable.Range(0, count).Select(index => make(this[FormattableString.Invariant($"{name}.{index}")], index))));

    public Part Dense(string name, int inputs, int outputs, bool bias = true)
    {
        Weights own = this[name];
        return new(name, NewDeviation is { } deviation && !Source.Has(own["weight"].Path)
            ? new Dense(
                Parameter(ND.Random.Normal([outputs, inputs], 0, deviation, DType.Float32)),
                Parameter(ND.Zeros([outputs], DType.Float32)))
            : new Dense(own.Take("weight", [outputs, inputs]), bias ? own.Take("bias", [outputs]) : null));

        static StateArray Parameter(NDarray values) => Layer.NewState(values, isParameter: true);
    }

    public Part Embedding(string name, int count, int width, int? padding = null) =>
        new(name, new Embedding(this[name].Take("weight", [count, width]), padding));

    public Part LayerNorm(string name, int width, double eps) => Norm(name, width, () => new LayerNorm([width], eps), "weight", "bias");

    public Part RmsNorm(string name, int width, double eps) => Norm(name, width, () => new RMSNorm([width], eps), "weight");

    /// <summary>The layer is made only once the tensors have vouched for its size.</summary>
    private Part Norm(string name, int width, Func<Layer> make, params string[] parameters)
    {
        StateArray[] arrays = Array.ConvertAll(parameters, parameter => this[name].Take(parameter, [width]));
        Layer layer = make();
        foreach (var (parameter, array) in parameters.Zip(arrays))
        {
            layer.Set(parameter, array);
        }

        return new(name, layer);
    }
}
