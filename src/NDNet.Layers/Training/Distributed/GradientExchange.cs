using NDNet.Autograd;

namespace NDNet.Layers;

/// <summary>
/// Turns the scores and gradients of each rank's shard into those of the whole batch. A small sum, of a header, first tells
/// every rank its share. Each then scales its gradients into a flat buffer, which is summed where it lies and read by the update.
/// </summary>
/// <param name="replicas">The ranks.</param>
/// <param name="slots">The parameters of all the optimizers.</param>
internal sealed class GradientExchange(Replicas replicas, ParameterSlot[] slots)
{
    /// <summary>The header has these counts, then each measure's sum and weight, then how many ranks reached each parameter.</summary>
    private const int WithBatch = 0, Rows = 1, WithSummedLoss = 2, Measures = 3;

    private double[] _header = [];
    private NDarray? _wrappedHeader;
    private GradientBuffers? _buffers;

    /// <summary>Whether any rank brought a batch to the latest step.</summary>
    public bool HadBatch => _header[WithBatch] > 0;

    /// <summary>This rank's part of the latest step's rows.</summary>
    public double RowShare { get; private set; }

    private Span<double> Reached => _header.AsSpan(^slots.Length..);

    /// <param name="scores">This rank's, which become those of the whole batch.</param>
    /// <param name="local">This rank's gradients; null if it has no rows.</param>
    /// <param name="rows">Its rows; null if it has run out of batches.</param>
    /// <returns>Null if no rank has any rows.</returns>
    public Gradients? Average(Scores scores, Gradients? local, int? rows)
    {
        Dictionary<ParameterSlot, Value> gradients = local is var (own, values) ? own.Zip(values).ToDictionary() : [];
        ClearHeader(scores.Values.Length);
        _header[WithBatch] = rows is null ? 0 : 1;
        _header[Rows] = rows ?? 0;
        double ownWeight = 0;
        if (local is not null)
        {
            ownWeight = scores.LossIsSum ? 1 : scores.Weights[0];
            WriteHeader(scores, ownWeight, gradients);
        }

        replicas.Sum(_wrappedHeader!);
        if (_header[Rows] == 0)
        {
            return null;
        }

        double wholeWeight = _header[WithSummedLoss] > 0 ? 1 : _header[WeightAt(0)];
        ReadScores(scores, wholeWeight);
        RowShare = (rows ?? 0) / _header[Rows];

        // A shard of no weight has NaN for its gradients.
        return Sum(ownWeight == 0 ? [] : gradients, ownWeight / wholeWeight);
    }

    private static int SumAt(int measure) => Measures + 2 * measure;

    private static int WeightAt(int measure) => SumAt(measure) + 1;

    private void ClearHeader(int measures)
    {
        int length = SumAt(measures) + slots.Length;
        if (_header.Length != length)
        {
            _header = new double[length];
            _wrappedHeader = ND.Wrap(_header);
        }

        Array.Clear(_header);
    }

    private void WriteHeader(Scores scores, double lossWeight, Dictionary<ParameterSlot, Value> gradients)
    {
        _header[WithSummedLoss] = scores.LossIsSum ? 1 : 0;
        for (int i = 0; i < scores.Values.Length; i++)
        {
            double weight = i == 0 ? lossWeight : scores.Weights[i];
            _header[SumAt(i)] = weight == 0 ? 0 : scores.Values[i] * weight;
            _header[WeightAt(i)] = scores.Weights[i];
        }

        for (int i = 0; i < slots.Length; i++)
        {
            Reached[i] = gradients.ContainsKey(slots[i]) ? 1 : 0;
        }
    }

    private void ReadScores(Scores scores, double lossWeight)
    {
        for (int i = 0; i < scores.Values.Length; i++)
        {
            scores.Weights[i] = _header[WeightAt(i)];
            scores.Values[i] = _header[SumAt(i)] / (i == 0 ? lossWeight : scores.Weights[i]);
        }
    }

    /// <summary>The sum over the ranks of each one's share of its gradients, for the parameters that any rank reached.</summary>
    private Gradients Sum(Dictionary<ParameterSlot, Value> gradients, double share)
    {
        ParameterSlot[] reached = [.. slots.Where((_, i) => Reached[i] > 0)];
        if (_buffers is null || !_buffers.Fits(reached))
        {
            _buffers = new(reached);
        }

        _buffers.Fill(gradients, share);
        _buffers.Buffers.ForEach(replicas.Sum);
        return _buffers.Gradients;
    }
}
