using NDNet.Ops;

namespace NDNet.Layers;

/// <summary>An activation function that a layer takes by name.</summary>
internal sealed record Activation(string? Name, Func<NDarray, NDarray> Apply)
{
    private static readonly Activation[] Known =
    [
        new(null, x => x),
        .. NamedActivation.All.Select(named => new Activation(named.Name, x => ND.Activate(named.Op, named.Defaults, x))),
        new("softmax", x => x.Softmax()),
        new("log_softmax", x => x.LogSoftmax()),
    ];

    public static Activation Named(string? name) => Array.Find(Known, activation => activation.Name == name)
        ?? throw Errors.Value(
            $"'{name}' is not an activation. The names are: {string.Join(", ", Known.Skip(1).Select(known => known.Name))}.");
}
