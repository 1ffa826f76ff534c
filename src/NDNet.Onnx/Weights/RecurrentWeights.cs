namespace NDNet.Onnx;

/// <summary>How the packed weights of RNN, GRU and LSTM correspond to PyTorch's.</summary>
internal static class RecurrentWeights
{
    /// <summary>After this many inputs, a node may have each direction's weights as PyTorch lays them out.</summary>
    public const int OwnInputs = 8;

    /// <summary>PyTorch's names for one direction's weights, in the order of <see cref="Unpack"/>.</summary>
    public static readonly string[] Roles = ["weight_ih", "weight_hh", "bias_ih", "bias_hh"];

    public static bool IsRecurrent(string op) => op is "RNN" or "GRU" or "LSTM";

    /// <summary>Where each of PyTorch's gates stands among ONNX's.</summary>
    public static int[] Gates(string op) => op switch
    {
        "LSTM" => [0, 2, 3, 1],
        "GRU" => [1, 0, 2],
        _ => [0],
    };

    public static int Directions(OnnxNode node) => node.Attributes.GetValueOrDefault("direction") is "bidirectional" ? 2 : 1;

    /// <summary>Whether W, R and any B have the shapes that the node needs.</summary>
    public static bool Fit(OnnxNode node, NDarray[] packed)
    {
        if (packed is not [{ Rank: 3 } input, { Rank: 3 } hidden, ..] || !Array.TrueForAll(packed, weight => weight.Rank > 1))
        {
            return false;
        }

        long rows = (long)Gates(node.Op).Length * hidden.Shape[2];
        return Array.TrueForAll(packed, weight => weight.Shape[0] == Directions(node)) && input.Shape[1] == rows && hidden.Shape[1] == rows
            && (packed.Length == 2 || (packed[2].Rank == 2 && packed[2].Shape[1] == 2 * rows));
    }

    /// <summary>New arrays for one direction, from weights that <see cref="Fit"/>.</summary>
    public static NDarray[] Unpack(string op, NDarray[] packed, int direction)
    {
        NDarray[] parts = Array.ConvertAll(packed, weight => weight[direction]);
        int rows = parts[0].Shape[0];
        if (parts is [var input, var hidden, var biases])
        {
            parts = [input, hidden, biases[..rows], biases[rows..]];
        }

        int[] gates = Gates(op);
        int size = rows / gates.Length;
        return Array.ConvertAll(parts, part => ND.Concat(Array.ConvertAll(gates, gate => part[(gate * size)..((gate + 1) * size)])));
    }
}
