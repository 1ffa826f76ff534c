using System.Numerics;

namespace NDNet.Layers;

/// <summary>
/// One run of <see cref="Predictor.Generate"/>, a call of the model at a time. Each call feeds the rows some of their pending ids, and a
/// row that has none left gets a new one. So a short prompt may be generating while a long one is still being read.
/// </summary>
internal sealed class TokenGeneration
{
    /// <summary>A long prompt goes in pieces, which bounds a plan's memory and the wait for a cancellation.</summary>
    private const int WidestPiece = 512;

    private readonly Predictor _predictor;
    private readonly GenerationOptions _options;
    private readonly Sequence[] _sequences;
    private readonly bool _isBatch;
    private readonly HashSet<long> _stop;
    private readonly List<Sequence> _rows;
    private readonly int[] _counts;

    /// <summary>Null if the model cannot go on from a state, and so is given all the ids for each new one.</summary>
    private readonly StreamState? _state;
    private readonly bool _pads;
    private readonly int _maxLength, _widest;
    private LanguageModelCall? _call;
    private Sampler? _sampler;

    public TokenGeneration(Predictor predictor, NDarray ids, GenerationOptions options)
    {
        ArgumentNullException.ThrowIfNull(options);
        options.Validate();
        _predictor = predictor;
        _options = options;
        _sequences = Sequence.Of(ids, options);
        _isBatch = ids.Rank == 2;
        _stop = [.. options.Stop ?? []];
        _rows = [.. _sequences];
        _counts = new int[_sequences.Length];
        Fresh = new(_sequences.Length);
        if (IsDone)
        {
            return;
        }

        TimeAnalysis? analysis = predictor.Analyze(LanguageModelCall.InputsOf(predictor, _sequences.Length, TimeAnalysis.Steps));
        _maxLength = analysis?.MaxLength ?? int.MaxValue;
        _pads = analysis is { TakesPadding: true };
        _widest = Math.Min(WidestPiece, WidestInput(predictor));
        int longest = _sequences.Max(sequence => sequence.PromptLength);
        RequireRoom(longest, newTokens: _stop.Count == 0 ? options.MaxNewTokens : 1);
        _state = predictor.StateForGeneration(analysis, _counts);
        _state?.Cache?.Reserve(Math.Min(_sequences.Max(sequence => sequence.Ids.Capacity), _maxLength));
    }

    public bool IsDone => Array.TrueForAll(_sequences, sequence => sequence.IsFinished);

    /// <summary>The ids that the latest <see cref="Step"/> gave: at most one for each row.</summary>
    public List<GeneratedToken> Fresh { get; }

    /// <summary>Calls the model once.</summary>
    public void Step()
    {
        Fresh.Clear();
        int width = _state is null ? TakeShortestRows() : WidthOfNextPiece();
        if (_call is null || _call.Batch != _rows.Count || _call.Width != width)
        {
            _call = new(_predictor, _rows.Count, width);
        }

        for (int row = 0; row < _rows.Count; row++)
        {
            _counts[row] = Math.Min(_rows[row].Pending, width);
            _call.SetRow(row, _rows[row], _counts[row]);
        }

        _call.Run(_state ?? _predictor.StateForWholeSequences(_rows.Count));
        _sampler ??= new(_options, _call.Vocabulary);
        for (int row = 0; row < _rows.Count; row++)
        {
            Sequence sequence = _rows[row];
            bool isDue = !sequence.IsFinished && _counts[row] == sequence.Pending;
            sequence.Fed += _state is null ? 0 : _counts[row];
            if (isDue)
            {
                Extend(sequence, _call.Choose(_sampler, row, sequence));
            }
        }
    }

    /// <summary>The new ids, in the prompts' shape but for the time. A row that stopped early repeats the id that stopped it.</summary>
    public NDarray<long> Result()
    {
        int width = _sequences.Select(sequence => sequence.NewCount).DefaultIfEmpty().Max();
        long[] ids = [.. _sequences.SelectMany(sequence =>
            sequence.Ids.Skip(sequence.PromptLength).Concat(Enumerable.Repeat(sequence.Ids[^1], width - sequence.NewCount)))];
        return ND.Array<long>(ids, _isBatch ? [_sequences.Length, width] : [width]);
    }

    /// <summary>A file may take fewer tokens in one call than its attention does in all.</summary>
    private static int WidestInput(Predictor predictor) => predictor.Inputs is [{ Axes: [_, { Name: { } time }] }, ..]
        ? predictor.AxisRanges.GetValueOrDefault(time).Greatest ?? int.MaxValue
        : int.MaxValue;

    /// <summary>Each width is a plan, so there are only four between a power of two and the next.</summary>
    private static int Rounded(int width)
    {
        int unit = Math.Max(8, (1 << BitOperations.Log2((uint)width)) / 4);
        return width == 1 ? 1 : (width + unit - 1) / unit * unit;
    }

    private void Extend(Sequence sequence, int id)
    {
        sequence.Ids.Add(id);
        Fresh.Add(new(sequence.Row, id));
        sequence.IsFinished = sequence.NewCount == _options.MaxNewTokens || _stop.Contains(id);
        if (sequence.IsFinished)
        {
            // It stays in the batch, where it must not keep the others from the model's full length.
            _state?.Cache?.Clear(sequence.Row);
        }
    }

    /// <summary>A model that takes no padding gets only as many ids as every row has pending.</summary>
    private int WidthOfNextPiece()
    {
        int fewest = int.MaxValue, most = 0, fed = 0;
        foreach (Sequence sequence in _sequences)
        {
            if (!sequence.IsFinished)
            {
                RequireRoom(sequence.PromptLength, sequence.NewCount + 1);
                fewest = Math.Min(fewest, sequence.Pending);
                most = Math.Max(most, sequence.Pending);
                fed = Math.Max(fed, sequence.Fed);
            }
        }

        int width = _pads ? Rounded(Math.Min(most, _widest)) : fewest;
        return Math.Min(width, Math.Min(_widest, _maxLength - fed));
    }

    /// <summary>Padding might change such a model's answers, so only rows of one length go together. The shortest catch up first.</summary>
    private int TakeShortestRows()
    {
        int shortest = _sequences.Where(sequence => !sequence.IsFinished).Min(sequence => sequence.Pending);
        _rows.Clear();
        _rows.AddRange(_sequences.Where(sequence => sequence.Pending == shortest));
        RequireRoom(_rows[0].PromptLength, _rows[0].NewCount + 1);
        return shortest;
    }

    /// <summary>The last new id is never fed, and so needs no room.</summary>
    private void RequireRoom(int prompt, int newTokens)
    {
        Require(prompt <= _maxLength, $"generate: the model's max_length is {_maxLength}, but a prompt has {prompt} ids.");
        Require(
            (long)prompt + newTokens - 1 <= _maxLength || _maxLength == int.MaxValue,
            $"generate: the model's max_length is {_maxLength}, so at most {_maxLength - prompt + 1} new ids can follow a prompt of "
                + $"{prompt}, but max_new_tokens is {_options.MaxNewTokens}.");
    }
}
