using System.Runtime.InteropServices;
using NDNet.Autograd;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>
/// The arrays of a call from ids to logits, for one batch and width. They serve again while those stay the same, so that a warm token
/// allocates nothing.
/// </summary>
internal sealed unsafe class LanguageModelCall
{
    private const string AttentionMask = "attention_mask", TokenTypeIds = "token_type_ids", PositionIds = "position_ids";

    private readonly Predictor _predictor;
    private readonly NDarray[] _inputs;
    private NDarray[]? _outputs;

    public LanguageModelCall(Predictor predictor, int batch, int width)
    {
        _predictor = predictor;
        Batch = batch;
        Width = width;
        _inputs = Array.ConvertAll(InputsOf(predictor, batch, width), spec => NDarray.Of(Value.Allocate(spec)));
    }

    public int Batch { get; }

    public int Width { get; }

    /// <summary>The number of logits for a token. It is known once the call has run.</summary>
    public int Vocabulary => Logits.Shape[^1];

    private Value Logits => _outputs![0].Value;

    /// <summary>The ids, and whichever of Hugging Face's other inputs a loaded model's signature has.</summary>
    public static Spec[] InputsOf(Predictor predictor, int batch, int width)
    {
        ArraySignature[] others = [.. predictor.Inputs.Skip(1)];
        string? unknown = Array.Find(others, input => input.Name is not (AttentionMask or TokenTypeIds or PositionIds))?.Name;
        Require(unknown is null, $"generate: the model must go from ids to logits, but it also needs '{unknown}'.");
        return [new(DType.Int64, [batch, width]), .. others.Select(input => new Spec(input.DType, [batch, width]))];
    }

    /// <summary>Fills a row with the next ids of a sequence. The rest of the row repeats an id that is known to be valid.</summary>
    public void SetRow(int row, Sequence sequence, int count)
    {
        var ids = new Span<long>(_inputs[0].Value.Address + (long)row * Width * sizeof(long), Width);
        CollectionsMarshal.AsSpan(sequence.Ids).Slice(sequence.Fed, count).CopyTo(ids);
        ids[count..].Fill(sequence.Ids[0]);
        for (int input = 1; input < _inputs.Length; input++)
        {
            string name = _predictor.Inputs[input].Name;
            Value array = _inputs[input].Value;
            int size = array.DType.Size();
            for (int step = 0; step < Width; step++)
            {
                Scalar number = name == PositionIds ? (step < count ? sequence.Fed + step : 0) : name == AttentionMask ? 1 : 0;
                ulong bits = number.Bits(array.DType);
                Buffer.MemoryCopy(&bits, array.Address + ((long)row * Width + step) * size, size, size);
            }
        }

        GC.KeepAlive(this);
    }

    public void Run(StreamState? state)
    {
        if (_outputs is not null)
        {
            _predictor.RunInto(_inputs, _outputs, state);
            return;
        }

        NDarray[] outputs = _predictor.Run(new Arguments(_inputs), state);
        Require(
            outputs is [{ Rank: 2 or 3, Size: > 0 } logits, ..] && logits.DType.IsFloat() && logits.Shape[0] == Batch
                && (logits.Rank == 2 || logits.Shape[1] == 1 || logits.Shape[1] == Width),
            $"generate: for ids of shape ({Batch}, {Width}) the model must give logits of shape ({Batch}, {Width}, vocabulary) or "
                + $"({Batch}, vocabulary), got {outputs.FirstOrDefault()?.Value.Spec}.");
        _outputs = outputs;
    }

    /// <summary>The id that follows a row's last.</summary>
    public int Choose(Sampler sampler, int row, Sequence sequence)
    {
        long rowBytes = Logits.Spec.Bytes / Batch;
        byte* last = Logits.Address + (row + 1) * rowBytes - (long)Vocabulary * Logits.DType.Size();
        int id = Logits.DType == DType.Float32
            ? sampler.Choose(new ReadOnlySpan<float>(last, Vocabulary), sequence.Row, sequence.NewCount)
            : sampler.Choose(new ReadOnlySpan<double>(last, Vocabulary), sequence.Row, sequence.NewCount);
        GC.KeepAlive(this);
        return id;
    }
}
