namespace NDNet.Layers;

/// <summary>What one layer has registered, in order. A change makes a new instance, so readers need no lock.</summary>
internal sealed class Members(
    NamedList<StateArray> arrays, NamedList<Layer> children, object? configuration = null, RegisteredHook[]? hooks = null)
{
    /// <summary>Starts the names of the tensors that a model file holds beside the weights.</summary>
    public const string ReservedName = "__ndnet__";

    public static readonly Members None = new(NamedList<StateArray>.Empty, NamedList<Layer>.Empty);

    public ArraySegment<(string Name, StateArray Array)> Arrays => arrays.Items;

    public ArraySegment<(string Name, Layer Layer)> Children => children.Items;

    /// <summary>The settings of a built-in layer that can change. They lie here so that a snapshot keeps them.</summary>
    public object? Configuration => configuration;

    /// <summary>In the order in which they run.</summary>
    public RegisteredHook[] Hooks { get; } = hooks ?? [];

    public static void CheckName(string name) => Require(
        !string.IsNullOrEmpty(name) && !name.Contains('.', StringComparison.Ordinal) && name is not (ReservedName or "__metadata__"),
        $"'{name}' cannot name a layer, parameter or buffer: "
        + $"a name is not empty, has no dot, and is not {ReservedName} or __metadata__.");

    public static string Join(string path, string name) => path.Length == 0 ? name : $"{path}.{name}";

    public static (string Parent, string Name) Split(string path)
    {
        int dot = path.LastIndexOf('.');
        return (path[..Math.Max(dot, 0)], path[(dot + 1)..]);
    }

    public Layer? Child(ReadOnlySpan<char> name) => children.Find(name);

    public StateArray? State(ReadOnlySpan<char> name) => arrays.Find(name);

    /// <summary>Sets a name to a layer or an array, in its old place if it had one of that kind; null removes it.</summary>
    public Members With(string name, object? member) =>
        new(arrays.With(name, member as StateArray), children.With(name, member as Layer), configuration, Hooks);

    public Members Configured(object? next) => new(arrays, children, next, Hooks);

    public Members Hooked(RegisteredHook[] next) => new(arrays, children, configuration, next);
}
