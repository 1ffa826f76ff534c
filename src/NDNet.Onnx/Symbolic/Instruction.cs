using NDNet.Graphs;
using NDNet.Layers;
using NDNet.Ops;

namespace NDNet.Onnx;

/// <summary>An attribute that is true where an expression is not 0.</summary>
internal sealed class Condition(Expr value)
{
    public Expr Value => value;
}

/// <summary>One use of a stored op.</summary>
internal sealed class Instruction
{
    /// <summary>The most instructions that are repeated to make one derived tensor.</summary>
    private const int MaxCost = 48;

    /// <param name="op">The op.</param>
    /// <param name="inputs">Its inputs.</param>
    /// <param name="settings">
    /// What <see cref="Attributes"/> takes; or an <see cref="Expr"/>, an array of those, a <see cref="Condition"/>, or a
    /// <see cref="Formula"/> of the layer's mode. Null leaves one out.
    /// </param>
    /// <param name="subgraphs">In the order of the op's roles.</param>
    /// <param name="origin">The node that it carries out.</param>
    public Instruction(Op op, Tensor[] inputs, (string Name, object? Value)[] settings, Block[] subgraphs, OnnxNode? origin)
    {
        Op = op;
        Inputs = inputs;
        Settings = new(settings);
        Subgraphs = subgraphs;
        Origin = origin;
        Leaves = [.. Settings.Items.SelectMany(item => ExprsIn(item.Value)).SelectMany(value => value.Leaves)];
        Cost = 1 + inputs.Concat(Leaves.OfType<Atom.Length>().Select(length => length.Tensor))
            .Sum(input => input.Producer is { IsDerived: true } producer ? producer.Cost : 0);
        IsDerived = Cost <= MaxCost && subgraphs.Length == 0 && !op.IsRandom && !DynamicOps.Has(op)
            && Array.TrueForAll(inputs, input => input.IsDerived)
            && !Array.Exists(Leaves, atom => atom is Atom.Item) && !Settings.Items.Any(item => item.Value is Formula);
    }

    public Op Op { get; }

    public Tensor[] Inputs { get; }

    public Attributes Settings { get; }

    public Block[] Subgraphs { get; }

    public OnnxNode? Origin { get; }

    public Tensor[] Outputs { get; set; } = [];

    /// <summary>The lengths and items that its settings use.</summary>
    public Atom[] Leaves { get; }

    /// <inheritdoc cref="Tensor.IsDerived"/>
    public bool IsDerived { get; }

    /// <summary>The path of its layer.</summary>
    public string Scope => Origin?.Scope ?? "";

    private int Cost { get; }

    /// <summary>The attributes in evaluation mode, or null if a number that they need is not known.</summary>
    public Attributes? Evaluate(Func<Atom, long?> valueOf)
    {
        var items = new (string, object?)[Settings.Items.Count];
        for (int i = 0; i < items.Length; i++)
        {
            var (name, setting) = Settings.Items[i];
            long?[] numbers = Array.ConvertAll(ExprsIn(setting), value => value.Evaluate(valueOf));
            if (numbers.Contains(null))
            {
                return null;
            }

            items[i] = (name, setting switch
            {
                Expr => numbers[0],
                Condition => numbers[0] != 0,
                Expr[] => Array.ConvertAll(numbers, number => number!.Value),
                Formula mode => mode.At((_, _) => 0),
                _ => setting,
            });
        }

        return new(items);
    }

    private static Expr[] ExprsIn(object setting) =>
        setting switch { Expr value => [value], Condition condition => [condition.Value], Expr[] list => list, _ => [] };
}
