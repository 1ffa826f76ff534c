using NDNet.Layers;
using static NDNet.Tests.Layers.Models;

namespace NDNet.Tests.Layers;

/// <summary>What C# alone can see of generation: allocation, plans, cancellation and threads. The ids are tested from Python.</summary>
public class GenerationTests
{
    private const int Vocabulary = 50, Width = 16, MaxLength = 1000;

    private static readonly NDarray Prompts = ND.Array<long>([1, 2, 3, 4, 5, 6, 7, 8, 0, 0], [2, 5]);
    private static readonly GenerationOptions Greedy = new() { MaxNewTokens = 40, Lengths = ND.Array<int>([5, 3]) };
    private static readonly GenerationOptions Sampled = Greedy with { Temperature = 2, TopK = 20, TopP = 0.9, Seed = 1 };

    [Theory]
    [InlineData("positions", false)]
    [InlineData("rotary", false)]
    [InlineData("rotary", true)]
    [InlineData("recurrent", false)]
    [InlineData("recurrent", true)]
    public void AWarmTokenAllocatesNothing(string kind, bool isLoaded)
    {
        Layer model = LanguageModel(kind);
        var predictor = new Predictor(isLoaded ? Load(Saved(model, new() { Example = [Prompts], DynamicAxes = [0, 1] })) : model);
        foreach (GenerationOptions options in (GenerationOptions[])[Greedy, Sampled, Sampled with { TopK = null }])
        {
            using IEnumerator<GeneratedToken> tokens = predictor.Stream(Prompts, options).GetEnumerator();
            Assert.Equal(0, Allocated(() => Assert.True(tokens.MoveNext())));
        }
    }

    [Fact]
    public void OnePlanServesEveryTokenOfEveryGeneration()
    {
        var spy = new Spy();
        var predictor = new Predictor(new Sequential(spy, LanguageModel("rotary")));
        predictor.Generate(Prompts, Greedy with { MaxNewTokens = 2 });
        int traces = spy.Calls;
        Assert.NotEqual(0, traces);

        predictor.Generate(Prompts, Sampled with { MaxNewTokens = 250 });
        predictor.Generate(Prompts.At(.., ..3), Greedy with { Lengths = null });
        Assert.Equal(traces, spy.Calls);
    }

    [Fact]
    public void AStateIsPlannedAgainOnlyWhenItsCacheDoubles()
    {
        var spy = new Spy();
        var predictor = new Predictor(new Sequential(spy, LanguageModel("positions")));
        StreamState state = predictor.NewState();
        List<int> planned = [];
        for (int position = 0; position < MaxLength; position++)
        {
            int traces = spy.Calls;
            predictor.Run(Prompts.At(..1, ..1), state);
            if (spy.Calls > traces)
            {
                planned.Add(position);
            }
        }

        Assert.Equal([0, 256, 512], planned);
    }

    [Theory]
    [InlineData("rotary")]
    [InlineData("recurrent")]
    public void CancellingEndsAGenerationAndLeavesThePredictorAsItWas(string kind)
    {
        var predictor = new Predictor(LanguageModel(kind));
        GeneratedToken[] expected = [.. predictor.Stream(Prompts, Sampled)];
        using var source = new CancellationTokenSource();
        GenerationOptions onePrompt = Sampled with { Lengths = null };
        using IEnumerator<GeneratedToken> tokens = predictor.Stream(Prompts.At(0), onePrompt, source.Token).GetEnumerator();
        Assert.True(tokens.MoveNext());

        source.Cancel();
        Assert.Throws<OperationCanceledException>(() => tokens.MoveNext());
        Assert.Throws<OperationCanceledException>(() => predictor.Generate(Prompts, Sampled, source.Token));
        Assert.Equal(expected, predictor.Stream(Prompts, Sampled));
    }

    [Fact]
    public void AStreamStartsAgainEachTimeAndGivesTheIdsOfGenerate()
    {
        var predictor = new Predictor(LanguageModel("rotary"));
        long[] expected = predictor.Generate(Prompts, Sampled).ToArray();
        IEnumerable<long> ids = predictor.Stream(Prompts, Sampled).OrderBy(token => token.Row).Select(token => token.Id);
        Assert.Equal([.. expected, .. expected], ids.Concat(ids));
    }

    [Fact]
    public async Task ThreadsThatShareAPredictorGetTheirOwnIds()
    {
        Layer model = LanguageModel("rotary");
        Predictor shared = new(model), alone = new(model);
        long[][] ids = await Task.WhenAll(Enumerable.Range(0, 8).Select(seed => Task.Run(() => Draw(shared, seed))));
        Assert.Equal(Enumerable.Range(0, 8).Select(seed => Draw(alone, seed)), ids);

        static long[] Draw(Predictor predictor, int seed) => predictor.Generate(Prompts, Sampled with { Seed = seed }).ToArray();
    }

    private static Sequential LanguageModel(string kind)
    {
        ND.Seed(0);
        Layer[] mixing = kind switch
        {
            "positions" => [new PositionEmbedding(MaxLength, Width), new CausalSelfAttention(Width, 4, MaxLength)],
            "rotary" => [new CausalSelfAttention(Width, 4, MaxLength, new() { Rotary = true, NumKvHeads = 2 })],
            _ => [new LSTM(Width, Width, options: new() { Stateful = true })],
        };
        return new([new Embedding(Vocabulary, Width), .. mixing, new Dense(Width, Vocabulary)]);
    }

    /// <summary>A predictor runs a layer's code only to trace it.</summary>
    private sealed class Spy : Layer
    {
        public int Calls { get; private set; }

        protected override NDarray Compute(NDarray x)
        {
            Calls++;
            return x;
        }
    }
}
