using NDNet.Layers;

namespace NDNet.Text;

/// <summary>A layer of a pretrained architecture. It finds its parts by name on each call, so any of them can be replaced.</summary>
internal abstract class Block : Layer
{
    protected Block(params Part[] parts)
    {
        foreach (var (name, layer) in parts)
        {
            AddLayer(name, layer);
        }
    }

    internal override bool IsBuiltIn => true;

    protected static Part Dropout(string name, double p) => new(name, new Dropout(p));

    /// <summary>Calls a part. An input that is null is left out.</summary>
    protected NDarray Run(string name, params NDarray?[] inputs) => Descend(name).Forward([.. inputs.OfType<NDarray>()]);

    /// <summary>Passes x through each layer of a list, and the other inputs to all of them.</summary>
    protected NDarray RunEach(string name, NDarray x, params NDarray?[] others) =>
        Descend(name).Members.Children.Aggregate(x, (hidden, child) => child.Layer.Forward([hidden, .. others.OfType<NDarray>()]));
}

/// <summary>A block that takes hidden states, and perhaps the mask that its attention needs.</summary>
internal abstract class MaskedBlock(params Part[] parts) : Block(parts)
{
    internal override IReadOnlyList<string> InputNames(string method) => ["hidden_states", "attention_mask"];

    protected override IReadOnlyList<NDarray> Compute(IReadOnlyList<NDarray> inputs)
    {
        Require(inputs is [{ Rank: 3 }] or [{ Rank: 3 }, _], $"{Kind}: expected hidden states (batch, time, width), and perhaps a mask.");
        return [Compute(inputs[0], inputs.ElementAtOrDefault(1))];
    }

    protected abstract NDarray Compute(NDarray x, NDarray? mask);
}
