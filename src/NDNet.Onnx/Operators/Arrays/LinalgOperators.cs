using NDNet.Ops;

namespace NDNet.Onnx;

/// <summary>Einsum and Det.</summary>
internal static class LinalgOperators
{
    public static void AddTo(OperatorTable table)
    {
        table.Add("Einsum", EinsumOp.MostInputs, Einsum);
        table.Add("Det", 1, Det);
    }

    private static Tensor Det(Use n)
    {
        Tensor x = n[0];
        Require(x.Rank >= 2, $"expected at least two axes, got {x.Rank}.");
        _ = n.Builder.Match(x.Shape[^2], x.Shape[^1]);
        return n.Builder.Emit(LinalgOps.Det, [x], x.DType, x.Shape[..^2]);
    }

    private static Tensor Einsum(Use n)
    {
        Tensor[] operands = n.Tensors();

        // The notation depends on ranks alone.
        Shape[] shapes = Array.ConvertAll(operands, x => Shape.From(Array.ConvertAll(x.Shape, length => length.Constant ?? 1)));
        var (labels, output) = EinsumSubscripts.Parse(n.Text("equation", ""), shapes);
        var lengths = new Dictionary<int, Expr>();
        for (int i = 0; i < operands.Length; i++)
        {
            operands[i] = WithoutRepeats(operands[i], labels[i]);
            foreach (var (label, length) in labels[i].Zip(operands[i].Shape))
            {
                lengths[label] = n.Builder.Broadcast([lengths.GetValueOrDefault(label, 1)], [length])[0];
            }
        }

        int[] all = [.. labels.SelectMany(own => own)];
        Expr[] shape = Array.ConvertAll(output, label => lengths[label]);
        return n.Builder.Emit(EinsumOps.Einsum, operands, operands[0].DType, shape, ("labels", all), ("output", output));
    }

    /// <summary>Takes the diagonal of the axes that share a label, and changes the labels to match.</summary>
    private static Tensor WithoutRepeats(Tensor x, List<int> labels)
    {
        foreach (int label in labels.CountBy(label => label).Where(uses => uses.Value > 1).Select(uses => uses.Key).ToArray())
        {
            int[] axes = [.. labels.Index().Where(own => own.Item == label).Select(own => own.Index)];
            Expr length = x.Shape[axes[0]];
            foreach (int axis in axes[1..])
            {
                x.Builder.CheckEqual(length, x.Shape[axis], "an index that an operand repeats needs axes of one length.");
            }

            Tensor diagonal = x.Builder.Range(length);
            x = x.Gather(axes, [.. axes.Select(_ => diagonal)]);
            _ = labels.RemoveAll(own => own == label);
            labels.Insert(0, label);
        }

        return x;
    }
}
