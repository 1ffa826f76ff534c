using System.Text.RegularExpressions;

namespace NDNet.Onnx;

/// <summary>
/// Finds which listed state each input stood for, before PyTorch's newer exporter merged equal tensors and transposed others.
/// A node mostly notes the call that it came from, with its arguments. One that the optimizer wrote anew notes nothing.
/// </summary>
internal sealed partial class SignatureMatch
{
    private readonly OnnxModel _model;
    private readonly Dictionary<(OnnxNode, int), OnnxState> _states = [];
    private readonly HashSet<(OnnxNode, int)> _constants = [], _transposed = [];
    private readonly HashSet<OnnxState> _claimed = [];
    private readonly HashSet<string> _incomplete = [];
    private readonly Dictionary<string, bool> _isUniform = [];

    public SignatureMatch(OnnxModel model, Dataflow flow, StateListing listing)
    {
        _model = model;
        Listing = listing;
        if (!listing.IsSignature)
        {
            return;
        }

        List<Operand> operands = flow.Operands.FindAll(operand => model.IsFloatInitializer(operand.Name));
        List<Operand> noted = operands.FindAll(operand => CallOf(operand.Node) is not null);
        foreach (IGrouping<OnnxNode, Operand> inputs in noted.GroupBy(input => input.Node))
        {
            MatchCall(inputs.Key, inputs);
        }

        MatchRewritten(flow, operands.FindAll(operand => CallOf(operand.Node) is null && listing.Find(operand.Name) is not null));
        foreach (OnnxState lost in listing.ByPath.Values.Where(state => state.IsParameter && !_claimed.Contains(state)))
        {
            LayerPath.AddLineage(_incomplete, LayerPath.Parent(LayerPath.From(lost.Path)));
            _ = _incomplete.Add("");
        }
    }

    public StateListing Listing { get; }

    [GeneratedRegex(@"%(\w+)")]
    private static partial Regex Argument { get; }

    /// <summary>The call that a node came from, past the name of its result.</summary>
    public static string? CallOf(OnnxNode node) => node.Notes.GetValueOrDefault("pkg.torch.onnx.fx_node")?.Split('=', 2)[^1];

    /// <summary>The state that an input is known to be.</summary>
    public OnnxState? StateOf(Operand operand) =>
        _states.GetValueOrDefault((operand.Node, operand.Index)) ?? (IsConstant(operand) ? null : Listing.Find(operand.Name));

    /// <summary>Whether an input is known to be no state, though it may have been merged with some.</summary>
    public bool IsConstant(Operand operand) => _constants.Contains((operand.Node, operand.Index));

    /// <summary>Whether an input is the transpose of its state.</summary>
    public bool IsTransposed(Operand operand) => _transposed.Contains((operand.Node, operand.Index));

    /// <summary>Whether a layer may have a parameter that no input was matched with, so that a tensor may have been made from it.</summary>
    public bool MayLackParameters(string layer) => !Listing.IsSignature || _incomplete.Contains(layer);

    private static string WithoutNumbers(string path) => string.Concat(path.Where(letter => !char.IsAsciiDigit(letter)));

    private void Claim(Operand operand, OnnxState state)
    {
        _states[(operand.Node, operand.Index)] = state;
        _ = _claimed.Add(state);
    }

    private void MatchCall(OnnxNode node, IEnumerable<Operand> inputs)
    {
        string call = CallOf(node)!;
        OnnxState?[] arguments = [.. Argument.Matches(call).Select(match => Listing.Argument(match.Groups[1].Value))];
        OnnxState[] given = [.. arguments.OfType<OnnxState>()];
        bool isLinear = call.Contains("aten.linear.", StringComparison.Ordinal);

        // Its InstanceNormalization is given ones and zeros, and the weights come after.
        bool isGroupNorm = call.Contains("group_norm.", StringComparison.Ordinal) && node.Op != "GroupNormalization";
        bool readsAllArguments = arguments.Length <= node.Inputs.Count(input => input.Length > 0 && !_model.Tensors.ContainsKey(input));
        foreach (Operand input in inputs)
        {
            OnnxState? named = Listing.Find(input.Name);
            string? role = !isGroupNorm ? Purposes.Role(node, input.Index) : input.Index > 0 ? Purposes.TermRole(node) : null;

            // Both factors of a product may be state, and their role does not tell them apart.
            OnnxState? state = isLinear && role is not null ? arguments.ElementAtOrDefault(input.Index)
                : node.Op is "MatMul" or "Gemm" && Array.IndexOf(given, named) >= 0 ? named
                : role is not null || named is not null ? OnlyOne(given, role)
                : null;
            if ((isGroupNorm && role is null && input.Index > 0) || (given.Length == 0 && IsFiller(input, named, readsAllArguments)))
            {
                _ = _constants.Add((node, input.Index));
            }
            else if ((state ?? named) is { } found)
            {
                Claim(input, found);
                if (isLinear && state is not null && LinearFusion.TakesTransposed(input))
                {
                    _ = _transposed.Add((node, input.Index));
                }
            }
        }

        static OnnxState? OnlyOne(OnnxState[] given, string? role) =>
            Array.FindAll(given, state => LayerPath.Last(state.Path).Contains(role ?? "", StringComparison.Ordinal)) is [var only]
                ? only
                : null;
    }

    /// <summary>Whether an input is the ones or zeros of a call that was given no state, perhaps merged with a fresh layer's.</summary>
    private bool IsFiller(Operand input, OnnxState? named, bool readsAllArguments)
    {
        string scope = input.Node.Scope, owner = named is null ? scope : LayerPath.Parent(named.Path);
        if (!readsAllArguments && (LayerPath.IsWithin(scope, owner) || LayerPath.IsWithin(owner, scope)))
        {
            return false;
        }

        if (!_isUniform.TryGetValue(input.Name, out bool isUniform))
        {
            NDarray tensor = _model.Tensors[input.Name];
            isUniform = tensor.Size <= 1 || ND.Min(tensor).Item() == ND.Max(tensor).Item();
            _isUniform[input.Name] = isUniform;
        }

        return isUniform;
    }

    /// <summary>
    /// A node without notes that reads what another has claimed is a second call of that layer, unless a layer of the same kind is
    /// left over: one of that name where the node stands, or else the next one whose path differs only in its numbers.
    /// </summary>
    private void MatchRewritten(Dataflow flow, List<Operand> inputs)
    {
        var surroundings = flow.Nodes.Zip(NodeScopes.Interpolate(flow.Nodes.ConvertAll(NodeScopes.Noted))).ToDictionary();
        var twins = Listing.ByPath.Keys.Where(IsLeftOver).GroupBy(WithoutNumbers)
            .ToDictionary(kind => kind.Key, kind => new Queue<string>(kind));
        foreach (Operand input in inputs)
        {
            string around = surroundings[input.Node], path = input.Name;
            if (_claimed.Contains(Listing.ByPath[path]))
            {
                path = Namesake(path, around) ?? NextTwin(twins.GetValueOrDefault(WithoutNumbers(path)), around) ?? path;
            }

            Claim(input, Listing.ByPath[path]);
            if (path != input.Name)
            {
                input.Node.Scope = LayerPath.Parent(LayerPath.From(path));
            }
        }
    }

    /// <summary>A BatchNorm's state is left over because it was folded, and so does not count.</summary>
    private bool IsLeftOver(string path) =>
        Listing.Find(path) is { } state && !_claimed.Contains(state) && !_model.Initializers.Contains(path)
        && Listing.Find($"{LayerPath.Parent(path)}.running_mean") is null;

    private string? Namesake(string path, string around)
    {
        string[] atoms = path.Split('.');
        return LayerPath.IsWithin(path, around) || atoms.Length > LayerPath.MaxDepth
            ? null
            : Enumerable.Range(0, atoms.Length).Select(start => string.Join('.', [around, .. atoms[start..]])).FirstOrDefault(IsLeftOver);
    }

    private string? NextTwin(Queue<string>? twins, string around)
    {
        while (twins is { Count: > 0 } && !IsLeftOver(twins.Peek()))
        {
            _ = twins.Dequeue();
        }

        return twins is { Count: > 0 } && LayerPath.IsWithin(twins.Peek(), around) ? twins.Peek() : null;
    }
}
