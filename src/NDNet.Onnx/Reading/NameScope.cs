namespace NDNet.Onnx;

/// <summary>What names mean within one graph, or within one call of a function.</summary>
/// <param name="outer">The scope whose values it may read: that around a subgraph. A function has none.</param>
/// <param name="opsets">The versions that its nodes have.</param>
/// <param name="call">The innermost call of a function around it.</param>
internal sealed class NameScope(NameScope? outer, Opsets opsets, FunctionCall? call)
{
    private readonly Dictionary<string, string> _names = [];

    public Opsets Opsets => opsets;

    public FunctionCall? Call => call;

    public NameScope Inner() => new(this, opsets, call);

    public bool Defines(string name) => _names.ContainsKey(name);

    /// <param name="name">As the file has it.</param>
    /// <param name="unique">As the model has it.</param>
    public void Define(string name, string unique) => Expect(_names.TryAdd(name, unique), $"the value '{name}' is defined more than once.");

    /// <summary>Null if nothing makes the value.</summary>
    public string? Find(string name) => _names.TryGetValue(name, out string? unique) ? unique : outer?.Find(name);
}

/// <summary>A call of a function, as the nodes of its body see it.</summary>
internal sealed class FunctionCall(string name, Dictionary<string, string> notes)
{
    public string Name => name;

    public Dictionary<string, string> Notes => notes;

    /// <summary>The call's attributes and the function's defaults, each with the scope in which it was written.</summary>
    public Dictionary<string, BoundAttribute> Attributes { get; } = [];
}

/// <summary>An attribute's value, with the scope whose names it uses if it is a graph.</summary>
internal sealed class BoundAttribute(object? value, NameScope scope)
{
    public object? Value => value;

    public NameScope Scope => scope;
}
