using NDNet.Layers;
using static NDNet.Tests.Layers.Models;

namespace NDNet.Tests.Layers;

/// <summary>Sample weights, gradient accumulation and several targets.</summary>
public sealed class WeightedFitTests
{
    private static readonly NDarray X = Wave([7, 4]).AsType(DType.Float64);
    private static readonly NDarray Y = Labels(7);
    private static readonly NDarray Values = Wave([7, 2], 0.3).AsType(DType.Float64);
    private static readonly NDarray Counts = ND.Array<long>([2, 0, 1, 3, 1, 1, 2]);
    private static readonly NDarray Repeated = ND.Array<long>([0, 0, 2, 3, 3, 3, 4, 5, 6, 6]);
    private static readonly FitOptions Options = new() { Epochs = 2, Shuffle = false };

    private static readonly MultiOutputLoss Joint = new((p, t) => Losses.CrossEntropy(p[0], t[0]) + 0.3 * Losses.MseLoss(p[1], t[1]));

    [Fact]
    public void SeveralTargetsTrainAsALoopByHandDoes()
    {
        double[] expected = Trained((model, optimizer, _) =>
        {
            for (int step = 0; step < 2; step++)
            {
                optimizer.ZeroGrad();
                (Losses.CrossEntropy(model.Classes.Forward(X), Y) + 0.3 * Losses.MseLoss(model.Numbers.Forward(X), Values)).Backward();
                optimizer.Step();
            }
        });
        AssertClose(expected, Trained(trainer => trainer.Fit([X], [Y, Values], Options)));
        AssertClose(expected, Trained(trainer =>
        {
            trainer.Step([X], [Y, Values]);
            trainer.Step(new Examples([X], [Y, Values]));
        }));
    }

    [Fact]
    public void WeightsEqualRepeatedRows()
    {
        var weighted = new Examples([X], [Y, Values]) { SampleWeight = Counts };
        var repeated = new Examples([X.Take(Repeated, 0)], [Y.Take(Repeated, 0), Values.Take(Repeated, 0)]);
        double[] expected = Trained(trainer => trainer.Fit(repeated, Options));
        AssertClose(expected, Trained(trainer => trainer.Fit(weighted, Options)));
        AssertClose(expected, Trained(trainer => trainer.Fit([weighted], Options)));
        AssertClose(expected, Trained(trainer => trainer.Fit([X], [Y, Values], Options with { SampleWeight = Counts })));
        AssertClose(Trained(trainer => trainer.Step(repeated)), Trained(trainer => trainer.Step(weighted)));

        Metric[] metrics = [Metric.MultiOutput("error", (p, t) => (p[1] - t[1]).Abs().Mean())];
        Trained(trainer => AssertClose(
            [.. trainer.Evaluate(repeated, metrics).Values], [.. trainer.Evaluate(weighted, metrics, batchSize: 3).Values]));
    }

    [Fact]
    public void AMetricMayApplyTheWeightsItself()
    {
        Trainer trainer = TrainerOf(new Dense(4, 3));
        Metric[] metrics = [new("heaviest", (_, _, weights) => weights?.Max() ?? -1)];
        Assert.Equal(3, trainer.Evaluate(new Examples([X], Y) { SampleWeight = Counts }, metrics)["heaviest"]);
        Assert.Equal(-1, trainer.Evaluate(X, Y, metrics)["heaviest"]);
    }

    [Theory]
    [InlineData(false)]
    [InlineData(true)]
    public void AccumulatingEqualsTheLargeBatch(bool isWeighted)
    {
        FitOptions options = Options with { SampleWeight = isWeighted ? Counts : null };
        AssertClose(
            Trained(trainer => trainer.Fit([X], [Y, Values], options with { BatchSize = 4 })),
            Trained(trainer => trainer.Fit([X], [Y, Values], options with { BatchSize = 2, Accumulate = 2 })));
    }

    [Fact]
    public void WhatDoesNotFitTogetherIsRefused()
    {
        Trainer trainer = TrainerOf(new Dense(4, 3));
        var weighted = new Examples([X], Y) { SampleWeight = Counts };
        FitOptions again = Options with { SampleWeight = Counts };
        Assert.Contains("MultiOutputLoss", Refusal(() => trainer.Step([X], [Y, Values])));
        Assert.Contains("given twice", Refusal(() => trainer.Fit(weighted, again)));
        Assert.Contains("each batch its own", Refusal(() => trainer.Fit([weighted], again)));
        Assert.Contains("got -2 in row 0", Refusal(() => trainer.Step(new Examples([X], Y) { SampleWeight = -Counts })));
        Assert.Contains("accumulate must be positive", Refusal(() => trainer.Fit(X, Y, Options with { Accumulate = 0 })));

        static string Refusal(Func<object> call) => Assert.Throws<ArgumentException>(call).Message;
    }

    private static void AssertClose(double[] expected, double[] actual) =>
        Assert.Equal(expected, actual, (a, b) => Math.Abs(a - b) < 1e-12);

    private static double[] Trained(Action<Trainer> train) => Trained((_, _, trainer) => train(trainer));

    /// <summary>The weights after some training from the same start. SGD shows the scale of a gradient, which Adam would hide.</summary>
    private static double[] Trained(Action<TwoHeads, Optimizer, Trainer> train)
    {
        ND.Seed(0);
        var model = new TwoHeads();
        model.AsType(DType.Float64);
        var optimizer = new SGD(model.Parameters(), 0.1, new() { Momentum = 0.9 });
        train(model, optimizer, new(model, Joint, optimizer, new() { OnWarning = Assert.Fail }));
        return [.. model.Parameters().SelectMany(parameter => parameter.As<double>().ToArray())];
    }

    private sealed class TwoHeads : Layer
    {
        public TwoHeads()
        {
            Classes = AddLayer("classes", new Dense(4, 3));
            Numbers = AddLayer("numbers", new Dense(4, 2));
        }

        public Layer Classes { get; }

        public Layer Numbers { get; }

        protected override IReadOnlyList<NDarray> Compute(IReadOnlyList<NDarray> inputs) =>
            [Classes.Forward(inputs[0]), Numbers.Forward(inputs[0])];
    }
}
