using NDNet.Layers;

namespace NDNet.Onnx;

/// <summary>Finds a table that is also a head's weight, of which exporters write a transposed copy, and gives it both paths.</summary>
internal sealed class TiedWeights
{
    private readonly OnnxModel _model;
    private readonly StateListing _listing;

    /// <summary>The tables of embeddings, by <see cref="Fingerprint"/>.</summary>
    private readonly Dictionary<string, string> _tables = [];

    private readonly Dictionary<string, HeldTensor> _listed = [];
    private readonly Dictionary<string, bool> _compared = [];

    public TiedWeights(OnnxModel model, Dataflow flow, StateListing listing)
    {
        _model = model;
        _listing = listing;
        foreach (Operand lookup in listing.ByPath.Count == 0 ? flow.Operands.FindAll(IsLookup) : [])
        {
            if (model.IsFloatInitializer(lookup.Name) && !MadeUpNames.Includes(lookup.Name)
                && Fingerprint(model.Tensors[lookup.Name]) is { } key)
            {
                _ = _tables.TryAdd(key, lookup.Name);
            }
        }
    }

    /// <summary>Adds the path that a tied weight has in each layer that reads it, in PyTorch's order.</summary>
    public static void Name(Dataflow flow, StateListing listing, StateTable table)
    {
        HashSet<string> taken = [.. table.Tensors.Select(held => held.Paths[0])], parents = [];
        foreach (string path in taken.Select(LayerPath.Parent).Concat(flow.Nodes.Select(node => node.Scope)))
        {
            LayerPath.AddLineage(parents, LayerPath.Parent(path));
        }

        HashSet<string> tables = [.. flow.Operands.Where(IsLookup).Select(lookup => lookup.Name)];
        foreach (Operand reader in flow.Operands)
        {
            if (reader.Index >= reader.Node.Inputs.Length || table.Find(reader.Name) is not { IsParameter: true } held)
            {
                continue;
            }

            string scope = reader.Node.Scope, path = Members.Join(scope, LayerPath.Last(held.Paths[0]));
            bool isMember = listing.ByPath.Count > 0
                ? listing.Find(path) is not null && Purposes.Role(reader.Node, reader.Index) is not null
                : reader is { Index: 1, Node.Op: LinearFusion.Op or "Gemm" } && tables.Contains(reader.Name) && scope.Length > 0
                    && !parents.Contains(scope) && path.EndsWith(".weight", StringComparison.Ordinal);
            if (isMember && taken.Add(path))
            {
                held.Paths.Add(path);
            }
        }

        foreach (HeldTensor tied in table.Tensors.FindAll(held => held.Paths.Count > 1 && listing.IsSignature))
        {
            tied.Paths.Sort((a, b) => listing.ByPath.IndexOf(a).CompareTo(listing.ByPath.IndexOf(b)));
            AddSharedPath(tied, listing, taken);
        }
    }

    /// <summary>The tensor that already stands for some state, or should. Null if that is tied to nothing.</summary>
    /// <param name="state">What an input stands for.</param>
    /// <param name="origin">The initializer that it reads.</param>
    /// <param name="tensor">Its values, in PyTorch's layout.</param>
    /// <param name="isTransposed">Whether those are the transpose of the initializer.</param>
    /// <param name="table">The state so far.</param>
    public HeldTensor? Find(OnnxState state, string origin, NDarray tensor, bool isTransposed, StateTable table)
    {
        if (_listing.Find(state.Path) == state)
        {
            if (_listed.TryGetValue(state.Path, out HeldTensor? first))
            {
                return IsCopy(origin, isTransposed, tensor, first.Key) ? first : null;
            }

            return _listed[state.Path] = table.Hold(state, tensor, origin, isRestored: isTransposed);
        }

        return isTransposed && _tables.Count > 0 && Fingerprint(tensor) is { } key && _tables.TryGetValue(key, out string? name)
            && IsCopy(origin, isTransposed, tensor, name)
                ? table.Hold(new(name, true), _model.Tensors[name], name)
                : null;
    }

    private static bool IsLookup(Operand operand) => operand is { Index: 0, Node.Op: "Gather" };

    /// <summary>A matrix's shape and corners. Null if those are equal, since two matrices of zeros need not be tied.</summary>
    private static string? Fingerprint(NDarray matrix) =>
        matrix is { Rank: 2, Size: > 0 } && (matrix[0, 0].Item(), matrix[-1, -1].Item()) is var (first, last) && first != last
            ? FormattableString.Invariant($"{matrix.Shape} {first} {last}")
            : null;

    /// <summary>An encoder and a decoder may share a table that the model around them holds, just before theirs, and never calls.</summary>
    private static void AddSharedPath(HeldTensor tied, StateListing listing, HashSet<string> taken)
    {
        if (tied.Paths.Count < 3 || listing.ByPath.IndexOf(tied.Paths[0]) is not (> 0 and int place))
        {
            return;
        }

        string path = listing.ByPath.GetAt(place - 1).Key, around = LayerPath.Parent(LayerPath.Parent(path));
        if (LayerPath.Last(path) == LayerPath.Last(tied.Paths[0]) && tied.Paths.TrueForAll(own => LayerPath.IsWithin(own, around))
            && taken.Add(path))
        {
            tied.Paths.Insert(0, path);
        }
    }

    private bool IsCopy(string origin, bool isTransposed, NDarray tensor, string other)
    {
        string pair = string.Join('\udc00', origin, other, isTransposed ? "transposed" : "");
        if (!_compared.TryGetValue(pair, out bool isEqual))
        {
            isEqual = RepeatedTensors.AreEqual(tensor, _model.Tensors[other]);
            _compared[pair] = isEqual;
        }

        return isEqual;
    }
}
