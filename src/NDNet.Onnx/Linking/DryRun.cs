using NDNet.Graphs;
using NDNet.Storage;

namespace NDNet.Onnx;

/// <summary>Checks each op at one choice of the inputs' lengths. It runs no kernel, and passes over what depends on data.</summary>
/// <param name="tree">Says which ops are needed.</param>
/// <param name="inputLength">The lengths.</param>
/// <param name="everyBranch">Whether both sides of a choice that depends on data must work, or just one.</param>
internal sealed class DryRun(CallTree tree, Func<Atom, long?> inputLength, bool everyBranch)
{
    private readonly Dictionary<Tensor, Shape?> _shapes = [];

    /// <exception cref="InvalidDataException">A node does not work at these lengths.</exception>
    public void Check(Block block)
    {
        foreach (Instruction instruction in block.Body.Where(tree.IsLive))
        {
            Check(instruction);
        }

        Array.ForEach(block.Outputs, output => ShapeOf(output));
    }

    /// <summary>Null if the block works.</summary>
    public InvalidDataException? FailureOf(Block block)
    {
        try
        {
            Check(block);
            return null;
        }
        catch (InvalidDataException error)
        {
            return error;
        }
    }

    /// <summary>Null if it depends on data, or if its instruction is not needed.</summary>
    private Shape? ShapeOf(Tensor tensor)
    {
        if (tensor.Producer is { IsDerived: true } producer && !_shapes.ContainsKey(tensor))
        {
            Check(producer);
        }

        return tensor.Producer is null ? Stated(tensor) : _shapes.GetValueOrDefault(tensor);
    }

    private Shape? Stated(Tensor tensor)
    {
        long?[] lengths = Array.ConvertAll(tensor.Shape, length => length.Evaluate(ValueOf));
        return lengths.Contains(null) ? (Shape?)null : Shape.From(Array.ConvertAll(lengths, length => length!.Value));
    }

    private long? ValueOf(Atom atom) => atom switch
    {
        Atom.Length { Tensor.Producer: null } => inputLength(atom),
        Atom.Length length => ShapeOf(length.Tensor)?[length.Axis],
        _ => null,
    };

    private void CheckChoice(Instruction instruction)
    {
        bool? holds = instruction.Settings.Has("condition") ? instruction.Evaluate(ValueOf)?.Flag("condition") : null;
        if (instruction.Op == DynamicOps.Check)
        {
            Expect(holds != false, $"{instruction.Settings.Text("message")}");
        }
        else if (instruction.Op == DynamicOps.Branch || instruction.Op == ControlOps.Cond)
        {
            Block[] sides = holds is null ? instruction.Subgraphs : [instruction.Subgraphs[holds.Value ? 0 : 1]];
            InvalidDataException[] failures = [.. sides.Select(FailureOf).OfType<InvalidDataException>()];
            if (failures.Length >= (everyBranch ? 1 : sides.Length))
            {
                throw failures[0];
            }
        }
    }

    private void Check(Instruction instruction)
    {
        Array.ForEach(instruction.Outputs, output => _shapes[output] = null);
        try
        {
            CheckChoice(instruction);
            Spec[]? results = ShapeCheck.Infer(instruction, ShapeOf, ValueOf);
            foreach (var (index, output) in instruction.Outputs.Index())
            {
                _shapes[output] = results is null ? Stated(output) : results[index].Shape;
                if (results is not null)
                {
                    ShapeCheck.Confirm(instruction, output.DType, output.Shape, results[index], ValueOf);
                }
            }
        }
        catch (Exception error) when (error is ArgumentException or OverflowException)
        {
            throw Errors.File($"{instruction.Origin} fails: {error.Message}", error);
        }
    }
}
