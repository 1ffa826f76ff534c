using NDNet.Storage;

namespace NDNet.Layers;

/// <content>Generating from a language model.</content>
public sealed partial class Predictor
{
    /// <summary>
    /// Continues prompts with a model that goes from ids of shape (batch, time) to logits of shape (batch, time, vocabulary), or
    /// (batch, vocabulary) for the last token alone. A model with a KV cache or with stateful layers reads each id once. Any other is
    /// given the whole sequence for each new id.
    /// </summary>
    /// <param name="ids">One prompt, of shape (time,), or several, of shape (batch, time).</param>
    /// <param name="options">How many ids to give, how to choose them, and the lengths of unequal prompts.</param>
    /// <param name="cancellationToken">Is looked at before each call of the model.</param>
    /// <returns>The new ids alone, with as many axes as the prompts. A row that stopped before the others repeats its stop id.</returns>
    /// <exception cref="ArgumentException">The ids would pass the model's max_length. With no stop ids, that is known at once.</exception>
    public NDarray<long> Generate(NDarray ids, GenerationOptions options, CancellationToken cancellationToken = default)
    {
        var generation = new TokenGeneration(this, ids, options);
        while (!generation.IsDone)
        {
            cancellationToken.ThrowIfCancellationRequested();
            generation.Step();
        }

        return generation.Result();
    }

    /// <summary>As <see cref="Generate"/>, but gives each id as soon as it is chosen. Nothing is computed ahead of the reader.</summary>
    /// <param name="ids">One prompt, of shape (time,), or several, of shape (batch, time).</param>
    /// <param name="options">How many ids to give, how to choose them, and the lengths of unequal prompts.</param>
    /// <param name="cancellationToken">Is looked at before each call of the model.</param>
    /// <returns>Each row's ids in order, among those of the other rows. Enumerating it again starts again from the prompts.</returns>
    public IEnumerable<GeneratedToken> Stream(NDarray ids, GenerationOptions options, CancellationToken cancellationToken = default)
    {
        TokenGeneration? validated = new(this, ids, options);
        return Tokens();

        IEnumerable<GeneratedToken> Tokens()
        {
            TokenGeneration generation = Interlocked.Exchange(ref validated, null) ?? new(this, ids, options);
            while (!generation.IsDone)
            {
                cancellationToken.ThrowIfCancellationRequested();
                generation.Step();
                foreach (GeneratedToken token in generation.Fresh)
                {
                    yield return token;
                }
            }
        }
    }

    /// <summary>The most tokens that the model's attention and positions take; null if it does not say.</summary>
    internal int? MaxLength =>
        Analyze(LanguageModelCall.InputsOf(this, 1, TimeAnalysis.Steps)) is { MaxLength: < int.MaxValue and var most } ? most : null;

    /// <summary>Null if the model cannot be traced at short lengths.</summary>
    internal TimeAnalysis? Analyze(Spec[] inputs) => _plans.Analyze(new(inputs, null));

    /// <summary>A state from which the model can go on, piece by piece; null if it cannot.</summary>
    /// <param name="analysis">Without one, only a stateful model with no cache is taken at its word.</param>
    /// <param name="realTokens">Will say, before each call, how many tokens of each row are no padding.</param>
    internal StreamState? StateForGeneration(TimeAnalysis? analysis, int[] realTokens)
    {
        int batch = realTokens.Length;
        if (analysis is { Obstacle: null })
        {
            return new(this, batch) { Cache = new(batch, Device.Remote) { RealTokens = realTokens } };
        }

        if (_cached)
        {
            WarnOfNoCache(analysis?.Obstacle ?? "it cannot be traced on a few tokens");
        }

        return analysis is null && _stateful && !_cached ? new(this, batch) : null;
    }

    /// <summary>A new state if the model needs one. Attention and positions start from the first token, whatever it has seen.</summary>
    internal StreamState? StateForWholeSequences(int batch) => _stateful ? new(this, batch) : null;

    private void WarnOfNoCache(string obstacle)
    {
        if (!Interlocked.Exchange(ref _hasWarnedOfNoCache, true))
        {
            Warnings.Warn($"generate: the model cannot use its KV cache, because {obstacle}. It reads all the ids for each new one.");
        }
    }
}
