using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>
/// Puts the gradients and scores of one step together from those of its parts. It keeps the weighted mean of the gradients so far, or
/// their sum if the loss is one, in arrays that a part's plan updates. On a device they therefore stay there.
/// </summary>
/// <param name="slots">The parameters of all the optimizers.</param>
/// <param name="scores">The latest part's, which <see cref="Finish"/> replaces with the whole step's.</param>
internal sealed class GradientAccumulator(ParameterSlot[] slots, Scores scores)
{
    /// <summary>More than float32's rounding of a sum of weights.</summary>
    private const double CountTolerance = 1e-4;

    private readonly Dictionary<ParameterSlot, Value> _arrays = [];

    /// <summary>The parameters whose arrays belong to this step. The others' hold anything.</summary>
    private readonly HashSet<ParameterSlot> _current = [];
    private readonly HashSet<ParameterSlot> _reached = [];
    private readonly double[] _sums = new double[scores.Values.Length];
    private readonly double[] _weights = new double[scores.Values.Length];

    /// <summary>What the gradients so far count for.</summary>
    private double _weight;

    /// <summary>That of the step's first part that has any weight; NaN until then.</summary>
    private double _countRatio;

    /// <summary>Whether the parts of any step have differed in their <see cref="Scores.CountRatio"/>.</summary>
    public bool HadUnevenCounts { get; private set; }

    /// <summary>The sources that <see cref="Record"/> takes and <see cref="Bind"/> binds.</summary>
    public static Spec[] Sources(DType loss, ParameterSlot[] reached) =>
        [new(loss, []), new(DType.Bool, []), .. reached.Select(slot => slot.Value.Spec)];

    /// <summary>Records in the current trace how a part's gradients are added.</summary>
    /// <param name="sources">Stand-ins for its <see cref="Sources"/>.</param>
    /// <param name="weight">What the part's loss is a mean of.</param>
    /// <param name="gradients">The part's.</param>
    public static void Record(Value[] sources, Value weight, Value[] gradients)
    {
        var blend = new Blend(NDarray.Of(sources[0]), NDarray.Of(sources[1]), NDarray.Of(weight));
        foreach (var (array, gradient) in sources[2..].Zip(gradients))
        {
            Engine.Apply(StateOps.NextState, Attributes.None, array, blend.Of(array, gradient));
        }
    }

    public void Begin()
    {
        _current.Clear();
        _reached.Clear();
        Array.Clear(_sums);
        Array.Clear(_weights);
        _weight = 0;
        _countRatio = double.NaN;
    }

    public void Bind(Workspace workspace, int firstSource, DType loss, ParameterSlot[] reached)
    {
        workspace.Bind(firstSource, Value.Literal(loss, _weight));
        workspace.Bind(firstSource + 1, Value.Literal(DType.Bool, scores.LossIsSum));
        for (int i = 0; i < reached.Length; i++)
        {
            workspace.Bind(firstSource + 2 + i, ArrayOf(reached[i]));
        }
    }

    /// <summary>Adds a part whose gradients lie in arrays.</summary>
    public void Add(Gradients gradients)
    {
        using GradMode.Scope mode = GradMode.Use(false);
        Blend blend = LatestBlend();
        foreach (var (slot, gradient) in gradients.Slots.Zip(gradients.Values))
        {
            Value array = ArrayOf(slot);
            Eager.Write(array, blend.Of(array, gradient));
        }

        EndPart(gradients.Slots, gradients.Slots);
    }

    /// <param name="added">The parameters whose arrays have taken the part in.</param>
    /// <param name="reached">Those among them that it gave a gradient.</param>
    public void EndPart(ParameterSlot[] added, IEnumerable<ParameterSlot> reached)
    {
        if (_current.Count > added.Length)
        {
            Blend blend = LatestBlend();
            foreach (ParameterSlot slot in _current.Except(added))
            {
                Eager.Write(_arrays[slot], blend.Of(_arrays[slot], Value.Literal(slot.Value.DType, 0.0)));
            }
        }

        _countRatio = double.IsNaN(_countRatio) ? scores.CountRatio : _countRatio;
        HadUnevenCounts |= Math.Abs(scores.CountRatio - _countRatio) > CountTolerance * _countRatio;
        _reached.UnionWith(reached);
        _weight += scores.LossIsSum ? 1 : scores.Weights[0];
        for (int i = 0; i < _sums.Length; i++)
        {
            // The mean of no labels is NaN.
            double factor = i == 0 && scores.LossIsSum ? 1 : scores.Weights[i];
            _sums[i] += factor == 0 ? 0 : scores.Values[i] * factor;
            _weights[i] += scores.Weights[i];
        }
    }

    public Gradients Finish()
    {
        for (int i = 0; i < _sums.Length; i++)
        {
            scores.Values[i] = i == 0 && scores.LossIsSum ? _sums[i] : _sums[i] / _weights[i];
            scores.Weights[i] = _weights[i];
        }

        ParameterSlot[] reached = Array.FindAll(slots, _reached.Contains);
        return new(reached, Array.ConvertAll(reached, slot => _arrays[slot]));
    }

    private Blend LatestBlend() => new(_weight, scores.LossIsSum, scores.Weights[0]);

    private Value ArrayOf(ParameterSlot slot)
    {
        bool isNew = _current.Add(slot);
        Spec spec = slot.Value.Spec;

        // The first part overwrites what the last step left. A parameter that only a later part reaches must start from zeros.
        if (!_arrays.TryGetValue(slot, out Value? array) || array.Spec != spec || (isNew && _weight != 0))
        {
            _arrays[slot] = array = ND.Zeros(spec.Shape, spec.DType).Value;
            array.Region.NeverShare();
        }

        return array;
    }

    /// <summary>Mixes a part's gradient with those before it. What has no weight may hold NaN, and is left out.</summary>
    private sealed class Blend
    {
        private readonly NDarray _keeps;
        private readonly NDarray _adds;
        private readonly NDarray _keptShare;
        private readonly NDarray _addedShare;

        public Blend(NDarray before, NDarray isSum, NDarray weight)
        {
            weight = ND.Where(isSum, 1, weight.AsType(before.DType));
            _keeps = ND.NotEqual(before, 0);
            _adds = ND.NotEqual(weight, 0);
            _keptShare = ND.Where(isSum, 1, before / (before + weight));
            _addedShare = ND.Where(isSum, 1, weight / (before + weight));
        }

        public Value Of(Value earlier, Value gradient) =>
            (ND.Where(_keeps, NDarray.Of(earlier) * _keptShare.AsType(earlier.DType), 0)
                + ND.Where(_adds, NDarray.Of(gradient) * _addedShare.AsType(earlier.DType), 0)).Value;
    }
}
