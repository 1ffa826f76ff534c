using NDNet.Layers;

namespace NDNet.Text;

/// <summary>One call of generate or stream, or one answer in a chat: from prompts' ids to text.</summary>
internal sealed class TextGeneration
{
    /// <summary>Each row has a KV cache of its own.</summary>
    private const int MaxRows = 16;

    private readonly Predictor _predictor;
    private readonly Tokenizer _tokenizer;
    private readonly TextGenerationOptions _options;
    private readonly StopSequences _stops;
    private readonly long[] _endIds;
    private readonly int _maxLength;
    private readonly int _maxRows;

    public TextGeneration(ModelRunner runner, Tokenizer tokenizer, IEnumerable<int> endIds, TextGenerationOptions options)
    {
        _predictor = runner.Generator;
        _tokenizer = tokenizer;
        _options = options;
        _stops = new(options.Stop);

        // A special token leaves no text, so it can be noticed only by its id.
        _endIds = [.. endIds.Union(_stops.Stops.Select(tokenizer.AddedIdOf).OfType<int>()).Select(id => (long)id)];
        OptionsFor(options.MaxNewTokens).Validate();
        int? logits = _predictor.Outputs is [{ Axes: [.., var last] }, ..] ? last.Length : null;
        Require(
            !(logits < tokenizer.BaseSize),
            $"generate: the model gives {logits} numbers for each token, so they are not logits for {tokenizer.BaseSize} tokens.");
        _maxLength = Math.Min(runner.MaxLength ?? int.MaxValue, _predictor.MaxLength ?? int.MaxValue);
        _maxRows = Math.Min(MaxRows, runner.Inputs.Rows.Greatest ?? MaxRows);
    }

    /// <summary>How many ids <see cref="Stream"/> has chosen so far, an end token included.</summary>
    public int NewTokens { get; private set; }

    /// <summary>Whether <see cref="Stream"/> has met an end token or a stop, and so has not run out of tokens.</summary>
    public bool HasStopped { get; private set; }

    /// <param name="prompt">Its ids.</param>
    /// <param name="startsText">Whether the new text stands alone, as an answer does, and so has no space before its first word.</param>
    /// <param name="cancellation">Is looked at before each call of the model.</param>
    public IEnumerable<string> Stream(int[] prompt, bool startsText, CancellationToken cancellation)
    {
        IEnumerable<GeneratedToken> tokens = _predictor.Stream(ND.Array<int>(prompt.AsSpan()), OptionsFor(RoomAfter(prompt)), cancellation);
        return _stops.Cut(startsText ? _tokenizer.DecodeStream(Ids()) : _tokenizer.DecodeContinuation(Ids()), () => HasStopped = true);

        IEnumerable<int> Ids()
        {
            foreach (GeneratedToken token in tokens)
            {
                NewTokens++;
                if (_endIds.Contains(token.Id))
                {
                    HasStopped = true;
                    yield break;
                }

                yield return (int)token.Id;
            }
        }
    }

    /// <summary>Gives null after each call of the model, so that its caller can stop it, and at last a text for each prompt.</summary>
    public IEnumerable<string[]?> InBatches(int[][] prompts)
    {
        string[] texts = new string[prompts.Length];
        int[][] batches = [.. Enumerable.Range(0, prompts.Length).OrderBy(prompt => prompts[prompt].Length)
            .GroupBy(prompt => RoomAfter(prompts[prompt])).SelectMany(alike => alike.Chunk(_maxRows))];
        foreach (var (number, batch) in batches.Index())
        {
            int[] lengths = Array.ConvertAll(batch, prompt => prompts[prompt].Length);
            NDarray ids = new TextBatch(batch, batch.Length, lengths.Max()).Pad(prompts, padId: 0).Ids;
            var generation = new TokenGeneration(_predictor, ids, OptionsFor(RoomAfter(prompts[batch[0]])) with
            {
                Lengths = ND.Wrap(lengths),

                // Rows draw apart from each other. So must batches, or a prompt that is given many times would repeat its texts.
                Seed = unchecked(_options.Seed + ((long)number << 32)),
            });
            while (!generation.IsDone)
            {
                generation.Step();
                yield return null;
            }

            NDarray<long> chosen = generation.Result();
            foreach (var (row, prompt) in batch.Index())
            {
                IEnumerable<int> own = chosen.At(row).ToArray().TakeWhile(id => !_endIds.Contains(id)).Select(id => (int)id);
                texts[prompt] = string.Concat(_stops.Cut(_tokenizer.DecodeContinuation(own)));
            }
        }

        yield return texts;
    }

    /// <summary>The most tokens to add. Cutting a prompt would change what it asks, so one that is too long is refused.</summary>
    private int RoomAfter(int[] prompt)
    {
        Require(prompt.Length > 0, $"generate: the prompt has no tokens, and the model has no start token.");
        Require(
            prompt.Length < _maxLength,
            $"generate: the prompt has {prompt.Length} tokens, which leaves no room within the model's max_length of {_maxLength}.");
        return Math.Min(_options.MaxNewTokens, _maxLength - prompt.Length);
    }

    /// <summary>A model often has more logits than its tokenizer has tokens.</summary>
    private GenerationOptions OptionsFor(int maxNewTokens) => new()
    {
        MaxNewTokens = maxNewTokens,
        Temperature = _options.Temperature,
        TopK = _options.TopK,
        TopP = _options.TopP,
        Seed = _options.Seed,
        Stop = _endIds,
        IsForbidden = id => !_tokenizer.HasToken(id),
    };
}
