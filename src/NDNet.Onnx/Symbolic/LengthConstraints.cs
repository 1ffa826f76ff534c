namespace NDNet.Onnx;

/// <summary>A dynamic axis of an input.</summary>
/// <param name="length">Its length.</param>
/// <param name="name">The file's name for it. ONNX does not hold axes of one name to one length.</param>
internal sealed class InputAxis(Atom.Length length, string name)
{
    private InputAxis? _tiedTo;

    public Atom.Length Length => length;

    public string Name => name;

    /// <summary>The first of the axes that the signature holds to one length.</summary>
    public InputAxis Leader
    {
        get
        {
            InputAxis leader = this;
            while (leader._tiedTo is { } next)
            {
                leader = next;
            }

            return leader;
        }
    }

    /// <summary>The greatest length that works, as when a table of positions ends.</summary>
    public long? Greatest { get; set; }

    public void Tie(InputAxis other)
    {
        InputAxis first = Leader, second = other.Leader;
        if (first != second)
        {
            bool isEarlier = (first.Length.Tensor.Id, first.Length.Axis).CompareTo((second.Length.Tensor.Id, second.Length.Axis)) < 0;
            (isEarlier ? second : first)._tiedTo = isEarlier ? first : second;
        }
    }
}

/// <summary>Two lengths that an op needs to be equal, or else one of them 1 if it broadcasts.</summary>
internal sealed record LengthEquation(Expr Left, Expr Right, bool Broadcasts);

/// <summary>What a graph's ops require of the dynamic axes of its inputs.</summary>
internal sealed class LengthConstraints
{
    private readonly Dictionary<string, InputAxis> _axes = [];
    private readonly HashSet<LengthEquation> _seen = [];

    public List<InputAxis> Axes { get; } = [];

    /// <summary>In the order in which the graph meets them.</summary>
    public List<LengthEquation> Equations { get; } = [];

    public void Declare(Atom.Length length, string name) => Axes.Add(_axes[length.Key] = new(length, name));

    /// <summary>Null unless it is the length of an input's axis.</summary>
    public InputAxis? AxisOf(Atom? atom) => atom is null ? null : _axes.GetValueOrDefault(atom.Key);

    /// <returns>Whether the signature will make the two equal.</returns>
    public bool Add(Expr a, Expr b, bool broadcasts)
    {
        if (AreNamedAlike(a, b) || (!broadcasts && AxisOf(a.Atom) is not null && AxisOf(b.Atom) is not null))
        {
            InputAxis[] axes = [.. a.Leaves.Concat(b.Leaves).Select(atom => AxisOf(atom)!)];
            foreach (InputAxis axis in axes)
            {
                axis.Tie(Array.Find(axes, other => other.Name == axis.Name || a.Atom is Atom.Length)!);
            }

            return true;
        }

        var equation = new LengthEquation(a, b, broadcasts);
        if (_seen.Add(equation))
        {
            Equations.Add(equation);
        }

        return false;
    }

    /// <summary>As <see cref="Expr.Broadcast"/>, which it can often simplify.</summary>
    public Expr Broadcast(Expr a, Expr b) =>
        Add(a, b, broadcasts: true) || IsCutTo(b, a) ? a : IsCutTo(a, b) ? b : Expr.Broadcast(a, b);

    /// <summary>Whether a length is min(whole, n), as that of a table's first rows. It then broadcasts with the whole only up to n.</summary>
    private bool IsCutTo(Expr length, Expr whole)
    {
        if (length.Atom is not Atom.Function { Name: "min" } least || least.Arguments.Except([whole]).ToArray() is not [{ Constant: > 1 } end])
        {
            return false;
        }

        if (AxisOf(whole.Atom) is { } axis)
        {
            axis.Greatest = Math.Min(axis.Greatest ?? long.MaxValue, end.Constant.Value);
        }

        return true;
    }

    /// <summary>Whether two lengths are one formula in the names that the file gives its axes.</summary>
    private bool AreNamedAlike(Expr a, Expr b) => Spell(a) is { } spelled && spelled == Spell(b);

    private string? Spell(Expr length) => Join('+', length.Terms.Select(term =>
        Join('*', term.Factors.Select(Spell)) is { } factors ? FormattableString.Invariant($"{term.Coefficient}*{factors}") : null));

    private string? Spell(Atom atom) => atom is Atom.Function call
        ? Array.ConvertAll(call.Arguments, Spell) is var arguments && !arguments.Contains(null)
            ? $"{call.Name}({string.Join(',', arguments)})"
            : null
        : AxisOf(atom)?.Name is { } name ? FormattableString.Invariant($"{name.Length}:{name}") : null;

    private static string? Join(char separator, IEnumerable<string?> parts) =>
        parts.ToArray() is var all && !all.Contains(null) ? string.Join(separator, all.Order(StringComparer.Ordinal)) : null;
}
