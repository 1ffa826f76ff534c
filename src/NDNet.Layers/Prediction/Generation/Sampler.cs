using System.Numerics.Tensors;
using NDNet.Kernels;

namespace NDNet.Layers;

/// <summary>
/// Chooses an id from logits, as Hugging Face does: the temperature, then top-k, then top-p. Of equal logits the lower id comes first.
/// It computes in float64, and allocates nothing once it is made.
/// </summary>
internal sealed class Sampler
{
    private readonly GenerationOptions _options;
    private readonly Draw _draw;
    private readonly int[] _forbidden;
    private readonly double[] _scores;
    private readonly Candidate[] _candidates;
    private readonly PriorityQueue<double, double> _largest;

    /// <param name="options">Valid ones.</param>
    /// <param name="vocabulary">The number of logits.</param>
    public Sampler(GenerationOptions options, int vocabulary)
    {
        _options = options;
        _forbidden = options.IsForbidden is { } isForbidden ? Array.FindAll(Storage.Axes.Range(vocabulary), isForbidden) : [];
        _scores = new double[vocabulary];
        _candidates = new Candidate[IsGreedy ? 0 : vocabulary];
        _largest = new(IsGreedy || !CutsToK ? 0 : options.TopK!.Value);

        // Greedy choices leave the process's generator alone.
        _draw = options.Seed is not null || IsGreedy ? new((ulong)options.Seed.GetValueOrDefault(), 0, 0) : Generator.Current.Next();
    }

    private bool IsGreedy => _options.Temperature == 0;

    private bool CutsToK => _options.TopK < _scores.Length;

    private bool CutsToP => _options.TopP < 1;

    /// <summary>A row's draws are its own, so they do not depend on how the other rows go.</summary>
    /// <param name="logits">One for each id.</param>
    /// <param name="row">The prompt's place in its batch.</param>
    /// <param name="step">How many ids that row has been given.</param>
    public int Choose<T>(ReadOnlySpan<T> logits, int row, int step)
        where T : System.Numerics.INumberBase<T>
    {
        TensorPrimitives.ConvertTruncating(logits, _scores.AsSpan());
        foreach (int id in _forbidden)
        {
            _scores[id] = double.NegativeInfinity;
        }

        double largest = TensorPrimitives.Max<double>(_scores);
        if (!double.IsFinite(largest))
        {
            throw Errors.State($"generate: the model's largest logit for row {row} is {largest}, so no id can be chosen.");
        }

        if (IsGreedy)
        {
            return _scores.AsSpan().IndexOf(largest);
        }

        ulong bits = new Draw(_draw.Block(row).Low, 0, 0).Block(step).Low;
        return Pick(Candidates(largest), uniform: Math.ScaleB(bits >> 11, -53));
    }

    private static int Pick(ReadOnlySpan<Candidate> candidates, double uniform) =>
        candidates[CountToPass(candidates, uniform * Total(candidates)) - 1].Id;

    /// <summary>How many of the first candidates it takes to have so much weight.</summary>
    private static int CountToPass(ReadOnlySpan<Candidate> candidates, double weight)
    {
        int count = 1;
        for (double sum = candidates[0].Weight; sum < weight && count < candidates.Length; count++)
        {
            sum += candidates[count].Weight;
        }

        return count;
    }

    private static double Total(ReadOnlySpan<Candidate> candidates)
    {
        double total = 0;
        foreach (Candidate candidate in candidates)
        {
            total += candidate.Weight;
        }

        return total;
    }

    /// <summary>The ids to draw from. Only those that can survive the cuts are sorted, which are few of a large vocabulary.</summary>
    private Span<Candidate> Candidates(double largest)
    {
        Span<double> weights = _scores;
        TensorPrimitives.Subtract(weights, largest, weights);
        TensorPrimitives.Divide(weights, _options.Temperature, weights);
        TensorPrimitives.Exp(weights, weights);
        if (!CutsToK && !CutsToP)
        {
            return AtLeast(0);
        }

        // All the ids under top-p's floor together have less than the weight that it drops.
        double total = TensorPrimitives.Sum<double>(weights), share = _options.TopP ?? 1;
        Span<Candidate> candidates = AtLeast(CutsToK ? KthLargest() : total * (1 - share) / weights.Length);
        candidates.Sort();
        if (CutsToK)
        {
            candidates = candidates[..Math.Min(_options.TopK!.Value, candidates.Length)];
            total = Total(candidates);
        }

        return CutsToP ? candidates[..CountToPass(candidates, share * total)] : candidates;
    }

    private Span<Candidate> AtLeast(double floor)
    {
        int count = 0;
        floor = Math.Clamp(floor, double.Epsilon, 1);
        for (int id = 0; id < _scores.Length; id++)
        {
            if (_scores[id] >= floor)
            {
                _candidates[count] = new(_scores[id], id);
                count++;
            }
        }

        return _candidates.AsSpan(0, count);
    }

    private double KthLargest()
    {
        int k = _options.TopK!.Value;
        _largest.Clear();
        foreach (double weight in _scores)
        {
            if (_largest.Count < k)
            {
                _largest.Enqueue(weight, weight);
            }
            else if (weight > _largest.Peek())
            {
                _largest.DequeueEnqueue(weight, weight);
            }
        }

        return _largest.Peek();
    }

    /// <summary>Sorts the likeliest first.</summary>
    private readonly record struct Candidate(double Weight, int Id) : IComparable<Candidate>
    {
        public int CompareTo(Candidate other) => Weight == other.Weight ? Id.CompareTo(other.Id) : other.Weight.CompareTo(Weight);
    }
}
