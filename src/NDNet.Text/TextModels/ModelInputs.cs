using NDNet.Layers;
using NDNet.Storage;

namespace NDNet.Text;

/// <summary>What a model wants beside the token ids, as the names of its inputs tell, and the sizes that it takes.</summary>
internal sealed class ModelInputs
{
    public const string Ids = "input_ids", Mask = "attention_mask";

    private static readonly Dictionary<string, Role> KnownNames = new()
    {
        [Ids] = Role.Ids,
        [Mask] = Role.Mask,
        ["mask"] = Role.Mask,
        ["token_type_ids"] = Role.TokenTypes,
        ["position_ids"] = Role.Positions,
        [Lengths.Name] = Role.Lengths,
    };

    private readonly Role[] _roles;
    private readonly ArraySignature[]? _signature;

    public ModelInputs(Layer model)
    {
        // GPT-2 would add a token's embedding for each token type, so a pretrained model gets those only if it has a table for them.
        Dimensions? pretrained = (model as TextNetwork)?.Dimensions;
        string[] names = pretrained is { HasTokenTypes: false } ? [Ids, Mask] : [.. model.InputNames(Arguments.Forward)];
        Require(names is [_, ..], $"TextModel: {model.Kind}'s forward must have a named argument for the token ids.");
        Steps = (model as PooledModel)?.Steps ?? new(null, pretrained?.MaxLength);
        _signature = StoredModel.Of(model)?.Entry(Arguments.Forward).Inputs;
        Role?[] roles = [.. names.Select(name => KnownNames.TryGetValue(name, out Role role) ? role : (Role?)null)];
        if (!roles.Contains(Role.Ids))
        {
            roles[0] = Role.Ids;
        }

        // Code may have optional inputs of its own after those that are known. A file has no optional inputs.
        _roles = [.. roles.TakeWhile(role => role is not null).Select(role => role!.Value)];
        Require(
            _roles.Length == roles.Length || (_signature is null && roles[_roles.Length..].All(role => role is null)),
            $"TextModel: the model has the input {IO.Names.Quote(names.ElementAtOrDefault(_roles.Length))}, which cannot be made from "
                + $"text. After the ids it may take {string.Join(", ", KnownNames.Keys.Skip(1))}.");
        Names = names[.._roles.Length];
        if (_signature?[Array.IndexOf(_roles, Role.Ids)] is not { } ids)
        {
            return;
        }

        Require(
            ids.Axes.Count == 2 && ids.DType.IsInteger(),
            $"TextModel: the model must take token ids, as integers of shape (batch, time), but it takes {ids}.");
        IReadOnlyDictionary<string, AxisRange> ranges = model.Loaded!.AxisRanges(Arguments.Forward);
        Rows = RangeOf(ids.Axes[0]);
        Steps = RangeOf(ids.Axes[1]);

        AxisRange RangeOf(AxisSignature axis) => axis.Name is { } name ? ranges.GetValueOrDefault(name) : new(axis.Length, axis.Length);
    }

    private enum Role
    {
        Ids,
        Mask,
        TokenTypes,
        Positions,
        Lengths,
    }

    public string[] Names { get; }

    /// <summary>How many texts a batch may have.</summary>
    public AxisRange Rows { get; }

    /// <summary>How many tokens a row may have.</summary>
    public AxisRange Steps { get; }

    /// <summary>Whether the model is told where a text ends. Padding would change the answers of any other.</summary>
    public bool IgnoresPadding => _roles.Contains(Role.Mask) || _roles.Contains(Role.Lengths);

    /// <summary>The model's call, from int64 ids and a mask that is 1 for each token and 0 for the padding after them.</summary>
    public Arguments From(NDarray ids, NDarray mask)
    {
        NDarray[] arrays = Array.ConvertAll(_roles, role => role switch
        {
            Role.Ids => ids,
            Role.Mask => mask,
            Role.TokenTypes => ND.ZerosLike(ids),
            Role.Positions => mask.CumulativeSum(1) - 1,
            _ => mask.Sum(1),
        });

        // The model itself checks that ids fit a narrower dtype.
        return new([.. arrays.Select((array, at) => _roles[at] == Role.Mask ? array.AsType(DTypeOf(at)) : array)], Names);
    }

    /// <summary>Names the axes of what <see cref="From"/> gives, for saving.</summary>
    public Dictionary<string, IReadOnlyDictionary<int, string>> NamedAxes(string rows, string steps) =>
        Names.Zip(_roles).ToDictionary(
            input => input.First,
            IReadOnlyDictionary<int, string> (input) => input.Second == Role.Lengths
                ? new Dictionary<int, string> { [0] = rows }
                : new Dictionary<int, string> { [0] = rows, [1] = steps });

    private DType DTypeOf(int input) => _signature?[input].DType ?? DType.Int64;
}
