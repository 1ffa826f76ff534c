using NDNet.Ops;

namespace NDNet.Onnx;

/// <summary>RNN, GRU and LSTM: their inputs and outputs. <see cref="RecurrentCell"/> runs each direction.</summary>
internal static class RecurrentOperators
{
    private const int Bias = 3, Lengths = 4, FirstState = 5, Peepholes = 7;

    public static void AddTo(OperatorTable table)
    {
        foreach (string name in (string[])["RNN", "GRU", "LSTM"])
        {
            table.AddSeveral(name, 2 * RecurrentWeights.OwnInputs, Recurrent);
        }
    }

    private static GraphValue?[] Recurrent(Use n)
    {
        n.Ignore("hidden_size", "output_sequence");
        Require(n[0].Rank == 3, $"expected an input with 3 axes, got {n[0].Rank}.");
        bool batchFirst = n.Flag("layout");
        Tensor x = batchFirst ? n[0] : n[0].Swap(0, 1);
        RecurrentCell[] cells = RecurrentCell.Of(n);

        // A row of length 0 gives zeros, so it runs for one step that is then dropped.
        Tensor? lengths = n.Optional(Lengths)?.Cast(DType.Int64), isEmpty = lengths?.Map(ComparisonOps.Equal, lengths.Like(0));
        Tensor[][] directions = [.. cells.Select((cell, index) => cell.Run(
            x, Weights(n, index, cells.Length), n.Has(Peepholes) ? Reordered(n[Peepholes].Select(0, index), [0, 2, 1]) : null,
            State(n, index, batchFirst), isEmpty is null ? null : lengths! + isEmpty.Cast(DType.Int64)))];
        return [.. directions[0].Select((_, output) => n.Wants(output) ? Joined(output) : null)];

        // Each result gains an axis for the directions, after the batch's and any time's.
        Tensor Joined(int output)
        {
            Tensor y = Tensor.Concat(Array.ConvertAll(directions, results => results[output].ExpandDims(-2)), -2);
            y = isEmpty is null ? y : Tensor.Where(isEmpty.ExpandDims([.. Enumerable.Range(1, y.Rank - 1)]), y.Like(0), y);
            return batchFirst ? y : y.Rank == 4 ? y.Permute(1, 2, 0, 3) : y.Swap(0, 1);
        }
    }

    /// <summary>One direction's weight_ih and weight_hh, and any bias_ih and bias_hh, in PyTorch's order of gates.</summary>
    private static Tensor[] Weights(Use n, int direction, int directions)
    {
        if (n.Has(RecurrentWeights.OwnInputs))
        {
            Tensor[] all = n.Tensors(RecurrentWeights.OwnInputs);
            Require(all.Length == 2 * directions || all.Length == 4 * directions, $"it has {n.Node.Inputs.Length} inputs.");
            return all.Chunk(all.Length / directions).ElementAt(direction);
        }

        Tensor[] packed = n.Has(Bias) ? [n[1], n[2], n[Bias]] : [n[1], n[2]];
        Require(n[1].Rank == 3 && n[2].Rank == 3 && n.Optional(Bias)?.Rank is null or 2, $"W and R must have 3 axes, and B 2.");
        Require(
            Array.TrueForAll(packed, weight => (weight.Shape[0].Constant ?? directions) == directions),
            $"the weights' first axis must count the {directions} directions.");
        Tensor[] parts = Array.ConvertAll(packed, weight => weight.Select(0, direction));
        parts = n.Has(Bias) ? [.. parts[..2], .. parts[2].Chunk(0, 2)] : parts;
        return Array.ConvertAll(parts, part => Reordered(part, RecurrentWeights.Gates(n.Node.Op)));
    }

    private static Tensor Reordered(Tensor gates, int[] order)
    {
        Tensor[] blocks = gates.Chunk(0, order.Length);
        return Tensor.Concat(Array.ConvertAll(order, place => blocks[place]), 0);
    }

    /// <summary>None, or h and for an LSTM c.</summary>
    private static Tensor[] State(Use n, int direction, bool batchFirst)
    {
        Tensor?[] parts = [.. Enumerable.Range(FirstState, n.Node.Op == "LSTM" ? 2 : 1)
            .Select(index => n.Optional(index)?.Select(batchFirst ? 1 : 0, direction))];
        return parts.OfType<Tensor>().FirstOrDefault() is { } given
            ? Array.ConvertAll(parts, part => part ?? n.Builder.Full(given.Shape, given.DType, 0.0))
            : [];
    }
}
