using NDNet.Layers;

namespace NDNet.Onnx;

/// <summary>
/// Finds which of the inputs' axes must have one length, and lengths at which the model works. A file does not say either, and a
/// model file needs both.
/// </summary>
internal sealed class SignatureSearch(GraphBuilder builder, CallTree tree)
{
    /// <summary>The greatest length that is tried as the solution of an equation.</summary>
    private const int MaxSolution = 4096;

    /// <summary>After so many equations without a solution, a candidate is left as it is.</summary>
    private const int MaxUnsolved = 8;

    /// <summary>For the axes after the first. A model may need some minimum, or a multiple of its strides.</summary>
    private static readonly int[] UsualLengths =
        [32, 8, 64, 224, 2, 3, 4, 5, 6, 7, 12, 16, 1, 28, 96, 128, 256, 299, 384, 512, 1024, 4096, 16000];

    private readonly LengthConstraints _constraints = builder.Constraints;
    private readonly Dictionary<InputAxis, int> _fixed = [];

    /// <summary>The axes that are declared dynamic, but work at one length only.</summary>
    public IReadOnlyDictionary<InputAxis, int> Fixed => _fixed;

    /// <summary>The axes whose lengths a caller chooses.</summary>
    public InputAxis[] Free => [.. _constraints.Axes.Where(axis => axis.Leader == axis && !_fixed.ContainsKey(axis))];

    /// <summary>As "batch=2, time=32".</summary>
    public static string Spell(IReadOnlyDictionary<InputAxis, int> sizes) =>
        string.Join(", ", sizes.Select(size => FormattableString.Invariant($"{size.Key.Name}={size.Value}")).Distinct());

    /// <summary>Builds the model with the first lengths that pass a dry run and that it accepts.</summary>
    public StoredModel Search(Func<Dictionary<InputAxis, int>, StoredModel> build)
    {
        FixAxes();
        (Exception Error, Dictionary<InputAxis, int> Sizes)? first = null;
        foreach (var (sizes, everyBranch) in ((bool[])[true, false]).SelectMany(every => Candidates().Select(sizes => (sizes, every))))
        {
            try
            {
                new DryRun(tree, LengthsAt(sizes), everyBranch).Check(builder.Main);
                TieNamesakes(sizes);
                return build(sizes);
            }
            catch (InvalidDataException error)
            {
                first ??= (error, sizes);
            }
        }

        var (failure, tried) = first!.Value;
        string lengths = tried.Count > 0 ? $" That is with {Spell(tried)}, and no other usual lengths work." : "";
        throw Errors.File($"{failure.Message}{lengths}", failure);
    }

    private Func<Atom, long?> LengthsAt(Dictionary<InputAxis, int> sizes) => atom =>
        _constraints.AxisOf(atom)?.Leader is { } axis && (_fixed.TryGetValue(axis, out int length) || sizes.TryGetValue(axis, out length))
            ? length
            : null;

    private InputAxis[] AxesIn(LengthEquation equation) => [.. equation.Left.Leaves.Concat(equation.Right.Leaves)
        .Select(atom => _constraints.AxisOf(atom)?.Leader).OfType<InputAxis>().Distinct().Where(axis => !_fixed.ContainsKey(axis))];

    /// <summary>An equation c·n + d = 0 leaves an axis one length.</summary>
    private void FixAxes()
    {
        foreach (LengthEquation equation in _constraints.Equations.Where(equation => !equation.Broadcasts))
        {
            Expr difference = equation.Left - equation.Right;
            if (difference.Terms is not [.., { Factors: [var atom] } slope] || _constraints.AxisOf(atom) is not { } axis
                || (difference - (slope.Coefficient * (Expr)atom)).Constant is not { } constant)
            {
                continue;
            }

            var (root, rest) = Int128.DivRem(-(Int128)constant, slope.Coefficient);
            if (rest == 0 && root >= 0 && root <= int.MaxValue)
            {
                _ = _fixed.TryAdd(axis.Leader, (int)root);
            }
        }
    }

    private IEnumerable<Dictionary<InputAxis, int>> Candidates()
    {
        InputAxis[] free = Free;
        HashSet<InputAxis> inner = [.. _constraints.Axes.Where(axis => axis.Length.Axis > 0).Select(axis => axis.Leader)];
        inner.ExceptWith(_constraints.Axes.Where(axis => axis.Length.Axis == 0 && axis.Length.Tensor.Rank > 1).Select(axis => axis.Leader));
        HashSet<string> seen = [];
        foreach (int? batch in (int?[])[2, 1, null])
        {
            foreach (int length in UsualLengths)
            {
                var sizes = free.ToDictionary(axis => axis, axis => Capped(axis, inner.Contains(axis) ? length : batch ?? length));
                Solve(sizes);
                if (seen.Add(string.Join(',', sizes.Values)))
                {
                    yield return sizes;
                }
            }
        }

        static int Capped(InputAxis axis, int length) => (int)Math.Min(length, axis.Greatest ?? length);
    }

    /// <summary>Mends each equation that fails, as total = past + new does, by changing an axis that no earlier one has settled.</summary>
    private void Solve(Dictionary<InputAxis, int> sizes)
    {
        Func<Atom, long?> lengths = LengthsAt(sizes);
        HashSet<InputAxis> changed = [];
        int unsolved = 0;
        foreach (LengthEquation equation in _constraints.Equations.Where(equation => !Holds(equation, lengths, loosely: true)))
        {
            // An axis that stands alone on its side is the one that follows from the others.
            InputAxis[] axes = [.. AxesIn(equation).Except(changed).Reverse().OrderBy(axis => !StandsAlone(axis, equation))];
            if (Array.Find(axes, axis => Adjust(axis, equation)) is { } adjusted)
            {
                _ = changed.Add(adjusted);
            }
            else if (axes.Length > 0)
            {
                unsolved++;
            }

            if (unsolved == MaxUnsolved)
            {
                break;
            }
        }

        bool StandsAlone(InputAxis axis, LengthEquation equation) =>
            _constraints.AxisOf(equation.Left.Atom)?.Leader == axis || _constraints.AxisOf(equation.Right.Atom)?.Leader == axis;

        bool Adjust(InputAxis axis, LengthEquation equation)
        {
            int before = sizes[axis];

            // An empty axis solves too many equations, so it is tried only where one asks for it.
            bool asksForEmpty = !equation.Broadcasts && (equation.Left == 0 || equation.Right == 0);
            foreach (int length in Enumerable.Range(asksForEmpty ? 0 : 1, MaxSolution))
            {
                sizes[axis] = length;
                if (Holds(equation, lengths, loosely: false))
                {
                    return true;
                }
            }

            sizes[axis] = before;
            return false;
        }
    }

    private static bool Holds(LengthEquation equation, Func<Atom, long?> lengths, bool loosely) =>
        (equation.Left.Evaluate(lengths), equation.Right.Evaluate(lengths)) is not ({ } left, { } right)
        || left == right || (loosely && equation.Broadcasts && (left == 1 || right == 1));

    /// <summary>Axes of one name that the graph has not tied stay apart only if it works when they differ.</summary>
    private void TieNamesakes(Dictionary<InputAxis, int> sizes)
    {
        foreach (InputAxis[] namesakes in Free.GroupBy(axis => axis.Name).Select(group => group.ToArray()).Where(group => group.Length > 1))
        {
            var apart = new Dictionary<InputAxis, int>(sizes);
            Array.ForEach(namesakes[1..], axis => apart[axis] *= 2);
            if (Array.TrueForAll(namesakes, axis => sizes[axis] == sizes[namesakes[0]]) && !Works(apart))
            {
                Array.ForEach(namesakes, axis => axis.Tie(namesakes[0]));
            }
        }
    }

    private bool Works(Dictionary<InputAxis, int> sizes) =>
        new DryRun(tree, LengthsAt(sizes), everyBranch: false).FailureOf(builder.Main) is null;
}
