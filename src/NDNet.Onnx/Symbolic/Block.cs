using NDNet.Graphs;

namespace NDNet.Onnx;

/// <summary>A graph or a subgraph. Derived instructions are in none: each is placed where its result is needed.</summary>
/// <param name="firstId">The id of the first tensor that is its own.</param>
internal sealed class Block(int firstId)
{
    public Tensor[] Inputs { get; set; } = [];

    public List<Instruction> Body { get; } = [];

    public Tensor[] Outputs { get; set; } = [];

    /// <summary>Whether a shape or a choice in it may depend on data, so that it cannot be one step of a plan.</summary>
    public bool ReadsData => Instructions.Any(instruction =>
        instruction.Op is DataShapedOp || instruction.Op == DynamicOps.Loop || instruction.Leaves.OfType<Atom.Item>().Any());

    /// <summary>Whether it may fail at some lengths: it checks them, or its arrays vary in more than their number of rows.</summary>
    public bool MayRefuseLengths => Instructions.Any(instruction => instruction.Op == DynamicOps.Check
        || instruction.Inputs.SelectMany(input => input.Shape.Skip(1)).Any(length => length.Constant is null));

    private IEnumerable<Instruction> Instructions =>
        Body.SelectMany(instruction => instruction.Subgraphs.SelectMany(inner => inner.Instructions).Prepend(instruction));

    /// <summary>A length, if it means something outside this block too.</summary>
    public Expr? Outside(Expr length) => length.Leaves.All(atom => ((Atom.Length)atom).Tensor.Id < firstId) ? length : null;
}
