using NDNet.Layers;

namespace NDNet.Text;

/// <summary>One call of embed or classify. Its caller pulls it along a batch at a time, and so can stop it.</summary>
internal sealed class BatchedPrediction
{
    /// <summary>A batch's activations should fit a processor's cache, and fill a GPU.</summary>
    private const int MaxCpuTokens = 1024, MaxDeviceTokens = 16384;

    private readonly Predictor _predictor;
    private readonly bool _isStateful;
    private readonly int[][] _ids;
    private readonly int _padId;
    private readonly Queue<TextBatch> _batches;
    private readonly int _count;
    private NDarray<float>? _result;

    /// <param name="predictor">From ids and their mask to a float32 row for each text.</param>
    /// <param name="runner">Whose predictor that is.</param>
    /// <param name="ids">Each text's tokens.</param>
    /// <param name="padId">What fills the rows.</param>
    /// <param name="device">Where the predictor runs.</param>
    public BatchedPrediction(Predictor predictor, ModelRunner runner, int[][] ids, int padId, Device device)
    {
        _predictor = predictor;
        _isStateful = runner.Model.Inventory.IsStateful;
        _padId = padId;
        _count = ids.Length;
        Tokens = ids.Sum(row => (long)row.Length);

        // With no texts, a made-up one shows how wide the result is.
        _ids = ids is [] ? [[padId]] : ids;
        int maxTokens = device == Device.Cpu ? MaxCpuTokens : MaxDeviceTokens;
        _batches = new(TextBatch.Split(Array.ConvertAll(_ids, row => row.Length), runner.Inputs, runner.MaxLength, maxTokens));
    }

    /// <summary>How many the texts have together.</summary>
    public long Tokens { get; }

    /// <summary>Runs the next batch. After the last, it returns a row for each text in their order; until then, null.</summary>
    public NDarray<float>? Advance()
    {
        TextBatch batch = _batches.Dequeue();
        var (ids, mask) = batch.Pad(_ids, _padId);
        NDarray rows = _predictor.Run(new Arguments([ids, mask]), _isStateful ? new(_predictor, batch: null) : null)[0];
        _result ??= ND.Zeros<float>([_ids.Length, rows.Shape[1]]);
        Require(
            rows.Shape[1] == _result.Shape[1],
            $"TextModel: the model gives {_result.Shape[1]} numbers for one text and {rows.Shape[1]} for a shorter one.");
        foreach (var (row, text) in batch.Texts.Index())
        {
            Autograd.Eager.Write(_result.At(text).Value, rows.At(row).Value);
        }

        return _batches.Count > 0 ? null : _result.At(.._count);
    }

    public NDarray<float> Finish(CancellationToken cancellation = default)
    {
        while (true)
        {
            cancellation.ThrowIfCancellationRequested();
            if (Advance() is { } result)
            {
                return result;
            }
        }
    }
}
