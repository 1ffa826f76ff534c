using NDNet.Layers;

namespace NDNet.Onnx;

/// <summary>Decides which initializers are parameters and which are buffers, names them, and points the nodes at them.</summary>
internal sealed class StateBinder(OnnxModel model, Dataflow flow, Purposes purposes, SignatureMatch origins, StateTable table)
{
    /// <summary>A BatchNormalization that holds its statistics, and a count of batches as a sixth input.</summary>
    public const string BatchNorm = "batch_norm";

    private readonly TiedWeights _ties = new(model, flow, origins.Listing);
    private readonly Dictionary<string, Usage> _usages = [];
    private readonly Dictionary<string, string[]> _unpacked = [];

    /// <summary>How many stacked recurrent layers each layer has shown.</summary>
    private readonly Dictionary<string, int> _depths = [];

    private bool HasListing => origins.Listing.ByPath.Count > 0;

    public void Run()
    {
        foreach (string name in model.Initializers)
        {
            _usages[name] = new(flow.Readers(name));
        }

        foreach (OnnxNode node in flow.Nodes)
        {
            if (RecurrentWeights.IsRecurrent(node.Op))
            {
                UnpackRecurrent(node);
            }
            else if (node.Op == "BatchNormalization")
            {
                BindStatistics(node);
            }

            for (int index = 0; index < node.Inputs.Length; index++)
            {
                if (model.IsFloatInitializer(node.Inputs[index]))
                {
                    Bind(new(node, index));
                }
            }
        }
    }

    private void Bind(Operand operand)
    {
        string name = operand.Name;
        OnnxState? known = origins.StateOf(operand);
        if (origins.IsConstant(operand) || (known ?? FoldedBias(operand) ?? Guess(operand)) is not { } state)
        {
            return;
        }

        NDarray tensor = model.Tensors[name];
        bool isTransposed = tensor.Rank == 2 && (known is not null
            ? origins.IsTransposed(operand)
            : MadeUpNames.Includes(name) && !MadeUpNames.Includes(state.Path) && _usages[name].IsOnlyTransposedWeight);
        if (isTransposed)
        {
            LinearFusion.TakeAsWeight(operand.Node);
            tensor = tensor.Transpose();
        }

        HeldTensor? tied = _ties.Find(state, name, tensor, isTransposed, table);
        operand.Name = (tied ?? table.Hold(state, tensor, name, isRestored: isTransposed)).Key;
    }

    /// <summary>Folding a normalization gives a layer a bias, which the newer exporter names after the layer's input.</summary>
    private OnnxState? FoldedBias(Operand operand) =>
        origins.Listing.IsSignature && operand is { Index: 2, Node.Op: "Conv" or "ConvTranspose" or "Gemm" }
        && SignatureMatch.CallOf(operand.Node) is null && table.Find(operand.Node.Inputs[1]) is { IsParameter: true } weight
            ? new(Members.Join(LayerPath.Parent(weight.Paths[0]), "bias"), true)
            : null;

    /// <summary>Goes by what the initializer is used for. Null for a constant.</summary>
    private OnnxState? Guess(Operand operand)
    {
        var (node, name) = (operand.Node, operand.Name);
        Purpose purpose = purposes.Of(name);
        int rank = model.Tensors[name].Rank;
        bool isState = rank > 0 && !MadeUpNames.IsLiteral(name) && (purpose == Purpose.Weight
            ? origins.MayLackParameters(node.Scope) && !(rank == 1 && _usages[name].IsOnlyLookedUp)
            : purpose != Purpose.Setting && !MadeUpNames.IsNumbered(name) && !HasListing);
        if (!isState)
        {
            return null;
        }

        if (MadeUpNames.Includes(name) && node.Scope.Length > 0)
        {
            _usages[name].Path ??= BesideBias(operand)
                ?? $"{node.Scope}.{Purposes.Role(node, operand.Index) ?? Purposes.TermRole(node) ?? name}";
            return new(_usages[name].Path!, purpose >= Purpose.Term);
        }

        return new(name, purpose >= Purpose.Term);
    }

    /// <summary>A bias keeps its name where the weight loses it: in_proj_bias tells of in_proj_weight.</summary>
    private static string? BesideBias(Operand operand) =>
        operand is { Index: 1, Node: { Op: LinearFusion.Op, Inputs: [_, _, var bias] } node }
        && bias.EndsWith("bias", StringComparison.Ordinal) && LayerPath.IsWithin(bias, node.Scope)
            ? bias[..^"bias".Length] + "weight"
            : null;

    /// <summary>Gives a BatchNormalization buffers of its own, and makes it the op that updates them.</summary>
    private void BindStatistics(OnnxNode node)
    {
        if (node.Inputs is not [_, var scale, _, var mean, var variance]
            || !model.IsFloatInitializer(mean) || !model.IsFloatInitializer(variance)
            || node.Outputs.Skip(1).Any(output => output.Length > 0) || node.Attributes.GetValueOrDefault("spatial") is 0L)
        {
            return;
        }

        string owner = node.Scope.Length > 0 ? node.Scope : LayerPath.Parent(scale), layer = string.Join('\udc00', node.Inputs[1..]);
        foreach (Operand statistic in (Operand[])[new(node, 3), new(node, 4)])
        {
            string name = statistic.Name, role = Purposes.Role(node, statistic.Index)!;
            bool isMerged = _usages[name].HasSeveralRoles && !name.EndsWith(role, StringComparison.Ordinal);
            string path = owner.Length > 0 && (isMerged || MadeUpNames.Includes(name)) ? $"{owner}.{role}" : name;
            statistic.Name = table.Hold(origins.StateOf(statistic) ?? new(path, false), model.Tensors[name], name, role + layer).Key;
        }

        string meanPath = table.Find(node.Inputs[3])!.Paths[0];
        string stem = meanPath.EndsWith("running_mean", StringComparison.Ordinal) ? meanPath[..^"running_mean".Length] : meanPath;
        var count = new OnnxState($"{stem}{(stem is [] or [.., '.'] ? "" : "_")}num_batches_tracked", false);
        node.Inputs = [.. node.Inputs, table.Hold(count, ND.Zeros([], DType.Int64), "", layer).Key];
        node.Op = BatchNorm;
    }

    /// <summary>Gives weights that an exporter has packed their PyTorch names and layouts again.</summary>
    private void UnpackRecurrent(OnnxNode node)
    {
        string[] names = node.Input(3).Length > 0 ? [node.Input(1), node.Input(2), node.Input(3)] : [node.Input(1), node.Input(2)];
        if (node.Inputs.Length > RecurrentWeights.OwnInputs
            || !Array.TrueForAll(names, name => model.IsFloatInitializer(name) && MadeUpNames.Includes(name)))
        {
            return;
        }

        NDarray[] packed = Array.ConvertAll(names, name => model.Tensors[name]);
        if (!RecurrentWeights.Fit(node, packed))
        {
            return;
        }

        string cell = string.Join('\udc00', names);
        if (!_unpacked.TryGetValue(cell, out string[]? keys))
        {
            keys = HoldRecurrent(node, packed, cell);
            _unpacked[cell] = keys;
        }

        node.Inputs = [node.Input(0), "", "", "", node.Input(4), node.Input(5), node.Input(6), node.Input(7), .. keys];
    }

    private string[] HoldRecurrent(OnnxNode node, NDarray[] packed, string cell)
    {
        int depth = _depths.GetValueOrDefault(node.Scope);
        _depths[node.Scope] = depth + 1;
        var keys = new List<string>();
        for (int direction = 0; direction < RecurrentWeights.Directions(node); direction++)
        {
            foreach (var (role, weight) in RecurrentWeights.Roles.Zip(RecurrentWeights.Unpack(node.Op, packed, direction)))
            {
                string name = FormattableString.Invariant($"{role}_l{depth}{(direction == 0 ? "" : "_reverse")}");
                keys.Add(table.Hold(new(Members.Join(node.Scope, name), true), weight, cell, isRestored: true).Key);
            }
        }

        return [.. keys];
    }

    /// <summary>What holds for all the inputs that read one initializer, before any is rewritten.</summary>
    private sealed class Usage(List<Operand> readers)
    {
        public bool IsOnlyTransposedWeight { get; } = readers.TrueForAll(LinearFusion.TakesTransposed);

        public bool IsOnlyLookedUp { get; } = readers.TrueForAll(reader => reader.Node.Op is "Gather" or "GatherND");

        public bool HasSeveralRoles { get; } =
            readers.Exists(reader => reader.Index != readers[0].Index || reader.Node.Op != readers[0].Node.Op);

        /// <summary>What stands in for a made-up name. All the uses share it, since they are tied.</summary>
        public string? Path { get; set; }
    }
}
