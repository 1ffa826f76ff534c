namespace NDNet.Onnx;

/// <summary>What a value ends up as. The greatest counts.</summary>
internal enum Purpose
{
    /// <summary>A bound, a ratio, a mask or the like.</summary>
    Setting,

    /// <summary>It is subtracted or divided by, or is a table that does not learn.</summary>
    Statistic,

    /// <summary>It is added or multiplied by.</summary>
    Term,

    Weight,
}

/// <summary>Follows each value through the nodes that only move it, to those that compute with it.</summary>
internal sealed class Purposes
{
    private readonly Dictionary<string, Purpose> _purposes = [];

    /// <summary>The values that reach a Cos, and a Sin.</summary>
    private readonly HashSet<string> _cosines = [], _sines = [];

    public Purposes(Dataflow flow)
    {
        for (int place = flow.Nodes.Count - 1; place >= 0; place--)
        {
            Visit(flow.Nodes[place]);
        }
    }

    /// <summary>PyTorch's name for the weight that an input holds. Null if it holds none.</summary>
    public static string? Role(OnnxNode node, int index) => (node.Op, index) switch
    {
        ("Gather" or "GatherND" or "Gemm" or "MatMul", 0) or ("MatMul", 1) => "weight",
        ("DeformConv", 1) => "weight",
        ("DeformConv", 3) => "bias",
        ("BatchNormalization", 3) => "running_mean",
        ("BatchNormalization", 4) => "running_var",
        ("RNN" or "GRU" or "LSTM", _) => index switch { 1 => "W", 2 => "R", 3 => "B", 7 => "P", _ => null },
        (_, 1 or 2) when HasWeightAndBias(node.Op) => index == 1 ? "weight" : "bias",
        _ => null,
    };

    /// <summary>The role of the second input of a node that scales or shifts.</summary>
    public static string? TermRole(OnnxNode node) => node.Op == "Mul" ? "weight" : node.Op == "Add" ? "bias" : null;

    public Purpose Of(string name) => _purposes.GetValueOrDefault(name);

    private static bool HasWeightAndBias(string op) => op is "Conv" or "ConvTranspose" or "Gemm" or "PRelu" or LinearFusion.Op
        or "BatchNormalization" or StateBinder.BatchNorm or "GroupNormalization" or "InstanceNormalization" or "LayerNormalization"
        or "RMSNormalization";

    private static bool Moves(OnnxNode node, int index) => node.Op == "Concat" || (index == 0 && node.Op
        is "Cast" or "CastLike" or "Expand" or "Flatten" or "Identity" or "Reshape" or "SequenceAt" or "Slice" or "Split"
        or "SplitToSequence" or "Squeeze" or "Tile" or "Transpose" or "Unsqueeze");

    private static Purpose Computes(OnnxNode node, int index) => Role(node, index) switch
    {
        "running_mean" or "running_var" => Purpose.Statistic,
        not null => Purpose.Weight,
        null => node.Op switch
        {
            "Einsum" => Purpose.Weight,
            "Add" or "Mul" or "Sum" or "RNN" or "GRU" or "LSTM" => Purpose.Term,
            "Sub" or "Div" => Purpose.Statistic,
            _ => Purpose.Setting,
        },
    };

    private void Visit(OnnxNode node)
    {
        bool toCosine = Array.Exists(node.Outputs, _cosines.Contains), toSine = Array.Exists(node.Outputs, _sines.Contains);
        Purpose later = Purpose.Setting;
        Array.ForEach(node.Outputs, output => later = Greater(later, output));
        for (int index = 0; index < node.Inputs.Length; index++)
        {
            bool moves = Moves(node, index);

            // The frequencies of a rotary or sinusoidal embedding multiply the positions into angles.
            bool isFrequency = toCosine && toSine && (node.Op is "Mul" or "Einsum" || (node.Op == "MatMul" && index == 0));
            Raise(node.Inputs[index], moves ? later : isFrequency ? Purpose.Statistic : Computes(node, index));
            if (node.Op == "Cos" || (moves && toCosine))
            {
                _ = _cosines.Add(node.Inputs[index]);
            }

            if (node.Op == "Sin" || (moves && toSine))
            {
                _ = _sines.Add(node.Inputs[index]);
            }
        }

        foreach (OnnxGraph branch in node.Op == "If" ? node.Subgraphs : [])
        {
            for (int index = 0; index < Math.Min(branch.Outputs.Length, node.Outputs.Length); index++)
            {
                Raise(branch.Outputs[index].Name, Of(node.Outputs[index]));
            }
        }
    }

    private Purpose Greater(Purpose purpose, string name) => Of(name) > purpose ? Of(name) : purpose;

    private void Raise(string name, Purpose purpose)
    {
        if (name.Length > 0)
        {
            _purposes[name] = Greater(purpose, name);
        }
    }
}
