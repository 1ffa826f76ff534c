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
    public bool ReadsData => Body.Exists(instruction => DynamicOps.Has(instruction.Op) || instruction.Leaves.OfType<Atom.Item>().Any());

    /// <summary>Whether its arrays vary only in their number of rows, to which ops seldom object.</summary>
    public bool VariesOnlyInRows => Body.SelectMany(instruction => instruction.Inputs)
        .All(input => input.Shape.Skip(1).All(length => length.Constant is not null));

    /// <summary>A length, if it means something outside this block too.</summary>
    public Expr? Outside(Expr length) => length.Leaves.All(atom => ((Atom.Length)atom).Tensor.Id < firstId) ? length : null;
}
