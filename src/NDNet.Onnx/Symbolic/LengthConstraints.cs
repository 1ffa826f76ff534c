namespace NDNet.Onnx;

/// <summary>A dynamic axis of an input.</summary>
/// <param name="length">Its length.</param>
/// <param name="name">The file's name for it. ONNX does not hold axes of one name to one length.</param>
internal sealed class InputAxis(Atom.Length length, string name)
{
    private InputAxis? _tiedTo;
    private long? _greatest;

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
                // Each look halves the chain.
                leader._tiedTo = next._tiedTo ?? next;
                leader = leader._tiedTo;
            }

            return leader;
        }
    }

    /// <summary>The greatest length that works for it and for those tied to it, as when a table of positions ends.</summary>
    public long? Greatest => Leader._greatest;

    private (int Input, int Axis) Place => (length.Tensor.Id, length.Axis);

    public void Limit(long greatest) => Leader._greatest = Math.Min(Greatest ?? long.MaxValue, greatest);

    public void Tie(InputAxis other)
    {
        var (earlier, later) = Leader.Place.CompareTo(other.Leader.Place) < 0 ? (Leader, other.Leader) : (other.Leader, Leader);
        if (earlier == later)
        {
            return;
        }

        later._tiedTo = earlier;
        if (later._greatest is { } greatest)
        {
            Limit(greatest);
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
        if (!broadcasts && AxisOf(a.Atom) is { } left && AxisOf(b.Atom) is { } right)
        {
            left.Tie(right);
            return true;
        }

        if (AreNamedAlike(a, b))
        {
            InputAxis[] axes = [.. a.Leaves.Concat(b.Leaves).Select(atom => AxisOf(atom)!)];
            foreach (InputAxis axis in axes)
            {
                axis.Tie(axes.First(other => other.Name == axis.Name));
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
    public Expr Broadcast(Expr a, Expr b)
    {
        if (Add(a, b, broadcasts: true) || IsCutTo(b, a))
        {
            return a;
        }

        return IsCutTo(a, b) ? b : Expr.Broadcast(a, b);
    }

    /// <summary>Whether a length is min(whole, n), as that of a table's first rows. It broadcasts with the whole only up to n.</summary>
    private bool IsCutTo(Expr length, Expr whole)
    {
        if (length.Atom is not Atom.Function { Name: "min" } least
            || least.Arguments.Except([whole]).ToArray() is not [{ Constant: > 1 and long end }])
        {
            return false;
        }

        AxisOf(whole.Atom)?.Limit(end);
        return true;
    }

    /// <summary>Whether two lengths are one formula in the names that the file gives its axes.</summary>
    private bool AreNamedAlike(Expr a, Expr b) =>
        a.Leaves.Concat(b.Leaves).All(atom => AxisOf(atom) is not null) && Spell(a) == Spell(b);

    private string Spell(Expr length) => string.Join('+', length.Terms.Select(Spell).Order(StringComparer.Ordinal));

    private string Spell(Expr.Term term) =>
        FormattableString.Invariant($"{term.Coefficient}*{string.Join('*', term.Factors.Select(Spell).Order(StringComparer.Ordinal))}");

    private string Spell(Atom atom)
    {
        if (atom is Atom.Function call)
        {
            return $"{call.Name}({string.Join(',', call.Arguments.Select(Spell))})";
        }

        // Its length comes first, since a name may look like a formula.
        string name = AxisOf(atom)!.Name;
        return FormattableString.Invariant($"{name.Length}:{name}");
    }
}
