using System.Diagnostics;
using NDNet.Graphs;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Onnx;

/// <summary>Holds what an operator says of its results to the op's own rule, wherever the lengths are numbers.</summary>
internal static class ShapeCheck
{
    /// <summary>The results by the op's rule. Null if a shape or a setting is not known, or if the results depend on data.</summary>
    /// <exception cref="ArgumentException">The op does not take such inputs.</exception>
    public static Spec[]? Infer(Instruction instruction, Func<Tensor, Shape?> shapeOf, Func<Atom, long?> valueOf)
    {
        var inputs = new Spec[instruction.Inputs.Length];
        for (int i = 0; i < inputs.Length; i++)
        {
            if (shapeOf(instruction.Inputs[i]) is not { } shape)
            {
                return null;
            }

            inputs[i] = new(instruction.Inputs[i].DType, shape);
        }

        bool hasRule = instruction.Subgraphs.Length == 0 && !DynamicOps.Has(instruction.Op);
        return hasRule && instruction.Evaluate(valueOf) is Attributes attributes ? instruction.Op.Check(inputs, attributes) : null;
    }

    /// <summary>Later nodes rely on a stated shape, so a wrong one could give a wrong answer in silence.</summary>
    public static void Confirm(Instruction instruction, DType dtype, Expr?[] stated, Spec actual, Func<Atom, long?> valueOf)
    {
        bool agrees = dtype == actual.DType && stated.Length == actual.Rank;
        for (int axis = 0; agrees && axis < stated.Length; axis++)
        {
            agrees = (stated[axis]?.Evaluate(valueOf) ?? actual.Shape[axis]) == actual.Shape[axis];
        }

        if (!agrees)
        {
            string expected = $"{dtype.Name()} ({string.Join(", ", stated.AsEnumerable())})";
            throw new UnreachableException($"In {instruction.Origin}, {instruction.Op.Name} gives {actual}, and not {expected}.");
        }
    }
}
