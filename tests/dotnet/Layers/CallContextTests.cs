using NDNet.Layers;
using static NDNet.Tests.Layers.Models;

namespace NDNet.Tests.Layers;

/// <summary>Predictors, saving, loading and summaries work from inside another model's call, and leave that call as it was.</summary>
public class CallContextTests
{
    private static readonly NDarray<float> X = Wave([5, 4]);

    private static readonly Dictionary<string, Func<Layer, string>> Jobs = new()
    {
        ["predict"] = model => string.Join(' ', new Predictor(model).Run(X).Floats()),
        ["predict eagerly"] = model => string.Join(' ', new Predictor(new Untraceable(model)).Run(X).Floats()),
        ["save"] = model => Convert.ToHexString(Saved(model, new() { Example = [X] })),
        ["load"] = model => Load(Saved(model, new() { Example = [X] })).Summary(),
        ["summary"] = model => model.Summary(X),
    };

    private static readonly Dictionary<string, Func<Layer, float[]>> Callers = new()
    {
        ["eager"] = model => model.Eval().Forward(X).Floats(),
        ["predictor"] = model => new Predictor(model).Run(X).Floats(),
        ["trainer"] = model => [(float)TrainerOf(model).Step(X, Labels(5)), .. model.Parameters()[0].Floats()],
        ["summary"] = model => [model.Summary(X).Length],
    };

    public static IEnumerable<object[]> Nestings => from caller in Callers.Keys from job in Jobs.Keys select new object[] { caller, job };

    [Theory]
    [MemberData(nameof(Nestings))]
    public void NeitherCallSeesTheOther(string caller, string job)
    {
        var other = new Block();
        List<string> results = [];
        float[] nested = Callers[caller](new Host(_ => results.Add(Jobs[job](other))));
        Assert.Equal([Jobs[job](other)], results.Distinct());
        Assert.Equal(Callers[caller](new Host(_ => { })), nested);
    }

    [Fact]
    public void TheOuterContextIsBackAfterAFailure()
    {
        Block other = new(), stray = new();
        var model = new Host(x =>
        {
            Assert.Throws<ArgumentException>(() => new Predictor(other).Run(Wave([5, 7])));
            stray.Forward(x);
        });
        Assert.Contains("never registered", Assert.Throws<InvalidOperationException>(() => model.Forward(X)).Message);
        Assert.Same(CallContext.Fresh, CallContext.Current);
    }

    [Theory]
    [InlineData(true)]
    [InlineData(false)]
    public void APredictorThatIsGivenATracedArrayMakesTheTrainerRunEagerly(bool traceable)
    {
        var teacher = new Predictor(traceable ? new Block() : new Untraceable(new Block()));
        List<string> warnings = [];
        float[] taught = [];
        var student = new Host(x => taught = teacher.Run(x).Floats());
        new Trainer(student, Losses.CrossEntropy, new Adam(student.Parameters()), new() { OnWarning = warnings.Add }).Step(X, Labels(5));
        Assert.Equal(teacher.Run(X).Floats(), taught);
        Assert.Contains("reads the value", Assert.Single(warnings));
    }

    [Fact]
    public void ATraceDoesNotMoveAStreamOn()
    {
        var stream = new Predictor(new GRU(4, 2, options: new() { Stateful = true }));
        StreamState nested = stream.NewState(), alone = stream.NewState();
        NDarray steps = Wave([1, 3, 4]);
        var predictor = new Predictor(new Host(_ => stream.Run(steps, nested)));
        for (int call = 0; call < 2; call++)
        {
            predictor.Run(X);
            stream.Run(steps, alone);
        }

        Assert.Equal(stream.Run(steps, alone).Floats(), stream.Run(steps, nested).Floats());
    }

    private sealed class Untraceable : Layer
    {
        public Untraceable(Layer inner) => AddLayer("inner", inner);

        protected override NDarray Compute(NDarray x) => Sublayer("inner").Forward(x) + x.Sum().Item();
    }

    /// <summary>Runs some code between two uses of layers whose work depends on the mode.</summary>
    private sealed class Host : Layer
    {
        private readonly Action<NDarray> _code;

        public Host(Action<NDarray> code)
        {
            ND.Seed(0);
            _code = code;
            AddLayer("body", new Sequential(new Dense(4, 4), new BatchNorm(4)));
            AddLayer("head", new Sequential(new BatchNorm(4), new Dense(4, 3)));
        }

        protected override NDarray Compute(NDarray x)
        {
            NDarray hidden = Sublayer("body").Forward(x);
            _code(x);
            return Sublayer("head").Forward(hidden);
        }
    }
}
