using NDNet.Layers;

namespace NDNet.Onnx;

/// <summary>
/// A node that is being translated, with its inputs by position and its attributes by name. Each accessor checks what it finds.
/// An attribute that the operator neither reads nor ignores is an error, since it might have changed the result.
/// </summary>
internal sealed class Use(OnnxNode node, Translator translator)
{
    /// <summary>An attribute that is true when the node's layer is in training mode.</summary>
    public static readonly Formula Training = Formula.Call(Formula.Training);

    /// <summary>The same, if the layer is trainable too.</summary>
    public static readonly Formula TrainingUnfrozen = Formula.Call(Formula.TrainingUnfrozen);

    private readonly HashSet<string> _read = [];

    public OnnxNode Node => node;

    public int Opset => node.Opset;

    public Translator Translator => translator;

    public GraphBuilder Builder => translator.Builder;

    public string? UnreadAttribute => node.Attributes.Keys.FirstOrDefault(name => !_read.Contains(name));

    /// <summary>An input that is required.</summary>
    public Tensor this[int index] => Value(index) as Tensor ?? throw Errors.Value($"input {index} must be a tensor.");

    /// <summary>Whether an optional input is given.</summary>
    public bool Has(int index) => node.Input(index).Length > 0;

    /// <summary>Whether anything reads an output.</summary>
    public bool Wants(int index) => index < node.Outputs.Length && node.Outputs[index].Length > 0;

    /// <summary>An input that may be a sequence.</summary>
    public GraphValue Value(int index) =>
        Has(index) ? translator.ValueOf(node.Inputs[index]) : throw Errors.Value($"input {index} is required.");

    public Tensor? Optional(int index) => Has(index) ? this[index] : null;

    /// <summary>The inputs from a position on, of which there is at least one.</summary>
    public Tensor[] Tensors(int start = 0) =>
        [.. Enumerable.Range(start, Math.Max(node.Inputs.Length - start, 1)).Select(index => this[index])];

    /// <summary>Integers that are an input, or in older opsets an attribute. Null if they are neither.</summary>
    public Expr[]? Setting(int index, string attribute = "") =>
        Optional(index)?.Items() ?? Ints(attribute)?.Select(item => (Expr)item).ToArray();

    /// <summary>As <see cref="Setting"/>, for one integer.</summary>
    public Expr? Integer(int index) => Optional(index)?.Items() switch
    {
        null => null,
        [var only] => only,
        _ => throw Errors.Value($"input {index} must hold one number."),
    };

    /// <summary>As <see cref="Setting"/>, for numbers that must be known during the import, as axes mostly must.</summary>
    public int[]? Fixed(int index, string attribute = "") => Setting(index, attribute) is { } items
        ? Array.ConvertAll(items, item => int.CreateSaturating(item.Constant ?? throw Errors.Value(
            $"input {index} must be a constant. If it is an input of the model, fix its value when you load the model.")))
        : null;

    /// <summary>An attribute that is required.</summary>
    public long Int(string name) => Attribute(name) as long? ?? throw Wrong(name, "an integer");

    public long Int(string name, long missing) => Attribute(name) is null ? missing : Int(name);

    public bool Flag(string name, bool missing = false) => Int(name, missing ? 1 : 0) != 0;

    /// <summary>The attribute axis, counted from the front of a tensor.</summary>
    public int Axis(Tensor of, int missing) => of.Axis(Int("axis", missing));

    /// <summary>ONNX holds a real attribute as a float32, and so its default too.</summary>
    public double Float(string name, float missing) => (Attribute(name) ?? (double)missing) as double? ?? throw Wrong(name, "a float");

    public string Text(string name, string missing) => Get<string>(name, "a string") ?? missing;

    /// <summary>A string that must be one of these. The first is the default.</summary>
    public string Choice(string name, params string[] allowed) => Text(name, allowed[0]) is var given && allowed.Contains(given)
        ? given
        : throw Wrong(name, $"one of {string.Join(", ", allowed)}, and not '{given}'");

    public long[]? Ints(string name) => Get<long[]>(name, "a list of integers");

    public double[]? Floats(string name) => Get<double[]>(name, "a list of floats");

    public string[]? Texts(string name) => Get<string[]>(name, "a list of strings");

    public NDarray? Constant(string name) => Get<NDarray>(name, "a tensor");

    public OnnxGraph Graph(string name) => Get<OnnxGraph>(name, "a graph") ?? throw Wrong(name, "a graph");

    /// <summary>An attribute of any kind, or null.</summary>
    public object? Attribute(string name)
    {
        _ = _read.Add(name);
        return node.Attributes.GetValueOrDefault(name);
    }

    /// <summary>For attributes that do not change the result.</summary>
    public void Ignore(params string[] names) => _read.UnionWith(names);

    private static ArgumentException Wrong(string name, string kind) => Errors.Value($"the attribute '{name}' must be {kind}.");

    private T? Get<T>(string name, string kind)
        where T : class => Attribute(name) is { } value ? value as T ?? throw Wrong(name, kind) : null;
}
