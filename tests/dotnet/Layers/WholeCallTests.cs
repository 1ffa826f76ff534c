using NDNet.Layers;
using static NDNet.Tests.Layers.Models;

namespace NDNet.Tests.Layers;

/// <summary>A call does all its work or none, in one mode and on one model, however its code is written.</summary>
public class WholeCallTests
{
    private static readonly NDarray<float> X = Wave([5, 4]);
    private static readonly NDarray<float> Steps = Wave([1, 3, 4]);

    private static readonly Dictionary<string, Action<Predictor, StreamState>> BadCalls = new()
    {
        ["span"] = (predictor, state) => predictor.Run(Steps.ToArray(), [1, 3, 4], new float[1], state),
        ["arrays"] = (predictor, state) => predictor.RunInto([Steps], [ND.Zeros([1], DType.Float32)], state),
        ["one of two"] = (predictor, state) => predictor.Run(Steps, state),
    };

    public static IEnumerable<object[]> Failures =>
        from call in BadCalls.Keys from traceable in (bool[])[true, false] select new object[] { call, traceable };

    [Theory]
    [MemberData(nameof(Failures))]
    public void AFailedCallLeavesTheStreamWhereItWas(string call, bool traceable)
    {
        var predictor = new Predictor(new Streaming(traceable, outputs: call == "one of two" ? 2 : 1));
        StreamState disturbed = predictor.NewState(), alone = predictor.NewState();
        for (int round = 0; round < 2; round++)
        {
            Assert.ThrowsAny<SystemException>(() => BadCalls[call](predictor, disturbed));
            Assert.Equal(predictor.RunMany([Steps], alone)[0].Floats(), predictor.RunMany([Steps], disturbed)[0].Floats());
        }

        Assert.NotEqual(predictor.RunMany([Steps], alone)[0].Floats(), predictor.RunMany([Steps], predictor.NewState())[0].Floats());
    }

    [Fact]
    public void AGradientTooLargeForAdamChangesNothing()
    {
        var model = new Dense(4, 3);
        var trainer = new Trainer(model, (y, _) => y.Sum(), new Adam(model.Parameters()));
        float[] before = model.Weight.Floats();
        Assert.Throws<NotFiniteNumberException>(() => trainer.Step(X * 1e22, X));
        Assert.Equal(before, model.Weight.Floats());
    }

    [Fact]
    public void CodeThatCannotBeTracedIsNamedByItsLayer()
    {
        var model = new Sequential(new ReLU(), new Streaming(traceable: false, outputs: 1));
        var error = Assert.Throws<ArgumentException>(() => Saved(model, new() { Example = [Steps] }));
        Assert.EndsWith("See the layer '1' (Streaming).", error.Message);
    }

    [Fact]
    public void AFieldThatChangesUnderAPredictorIsAnError()
    {
        var model = new Centered();
        var predictor = new Predictor(model);
        float[] before = predictor.Run(X).Floats();
        model.Scale = 3;
        Assert.Contains("has changed", Assert.Throws<InvalidOperationException>(() => predictor.Run(Wave([2, 4]))).Message);
        Assert.Equal(before, predictor.Run(X).Floats());
    }

    [Fact]
    public void AWriteToABufferIsPlannedAndSaved()
    {
        var eager = new Centered();
        Layer[] models = [new Centered(), Load(Saved(new Centered(), new() { Example = [X] }))];
        eager.Forward(X);
        foreach (Layer model in models)
        {
            new Trainer(model, Losses.CrossEntropy, new Adam(model.Parameters()), new() { OnWarning = Assert.Fail }).Step(X, Labels(5));
            Assert.Equal(eager.StateDict()["mean"].Floats(), model.StateDict()["mean"].Floats());
            Assert.DoesNotContain(0f, model.StateDict()["mean"].Floats());
        }
    }

    [Fact]
    public void ALayerOnAnotherThreadRunsInTheModeOfTheCall()
    {
        var inner = new Centered();
        var model = new Threaded(inner);
        Assert.Equal(new Predictor(inner).Run(X).Floats(), new Predictor(model).Run(X).Floats());
        Assert.Equal(new float[4], inner.StateDict()["mean"].Floats());

        List<string> warnings = [];
        new Trainer(model.Eval(), Losses.CrossEntropy, new Adam(model.Parameters()), new() { OnWarning = warnings.Add }).Step(X, Labels(5));
        Assert.Contains("other threads", Assert.Single(warnings));
        Assert.DoesNotContain(0f, inner.StateDict()["mean"].Floats());
    }

    private sealed class Centered : Layer
    {
        private readonly NDarray _mean;

        public Centered()
        {
            _mean = AddBuffer("mean", ND.Zeros([4]));
            AddLayer("dense", new Dense(4, 3));
        }

        public double Scale { get; set; } = 2;

        protected override NDarray Compute(NDarray x)
        {
            if (Training)
            {
                ND.Add(0.9 * _mean, 0.1 * x.Mean(0), _mean);
            }

            return Sublayer("dense").Forward(x - _mean) * Scale;
        }
    }

    private sealed class Threaded : Layer
    {
        public Threaded(Layer inner) => AddLayer("inner", inner);

        protected override NDarray Compute(NDarray x) =>
            Task.Factory.StartNew(
                () => Sublayer("inner").Forward(x), default, TaskCreationOptions.LongRunning, TaskScheduler.Default).Result;
    }

    private sealed class Streaming : Layer
    {
        private readonly bool _traceable;
        private readonly int _outputs;

        public Streaming(bool traceable, int outputs)
        {
            _traceable = traceable;
            _outputs = outputs;
            AddLayer("gru", new GRU(4, 2, options: new() { Stateful = true }));
        }

        protected override IReadOnlyList<NDarray> Compute(IReadOnlyList<NDarray> inputs) =>
            [.. Enumerable.Repeat(Sublayer("gru").Forward(inputs[0]) + (_traceable ? 0 : inputs[0].Sum().Item()), _outputs)];
    }
}
