using NDNet.Layers;
using static NDNet.Tests.Layers.Models;

namespace NDNet.Tests.Layers;

public class OptimizerTests
{
    private static readonly NDarray X = Wave([6, 1, 6, 6]), Y = Labels(6);

    [Fact]
    public void AdamWDecaysByDefault()
    {
        NDarray weight = ND.Ones([3]);
        weight.RequiresGrad = true;
        new AdamW([weight], 0.5, new() { Amsgrad = true }).Update(weight, ND.Zeros([3]));
        Assert.Equal(1 - 0.5 * 0.01, weight.Mean().Item(), 1e-15);
    }

    [Theory]
    [InlineData(Per.Step, 6)]
    [InlineData(Per.Epoch, 2)]
    public void FitMovesAScheduleOnAndTheStateHoldsItsPosition(Per per, int t)
    {
        Layer model = Cnn();
        var options = new AdamaxOptions { Schedule = Schedule.Exponential(0.5, per) };
        Optimizer optimizer = new Adamax(model.Parameters(), 0.1, options), resumed = new Adamax(model.Parameters(), 1, options);
        new Trainer(model, Losses.CrossEntropy, optimizer).Fit(X, Y, new() { Epochs = 2, BatchSize = 2 });
        resumed.LoadStateDict(optimizer.StateDict());
        Assert.Equal((0.1, 0.1 / (1 << t)), (resumed.Lr, resumed.CurrentLr));
    }

    [Fact]
    public void AScheduledStepAllocatesNothing()
    {
        Layer model = Cnn();
        var optimizer = new Adadelta(model.Parameters(), options: new() { Schedule = Schedule.Cosine(99, Per.Step, 5), ClipNorm = 1 });
        var trainer = new Trainer(model, Losses.CrossEntropy, optimizer);
        Assert.Equal(0, Allocated(() => trainer.Step(X, Y)));
    }

    [Fact]
    public void AGradientMayOverlapItsParameter()
    {
        NDarray line = ND.Arange(0.0, 100, 1), weight = line.At(1..).Detach();
        weight.RequiresGrad = true;
        new SGD([weight], 1).Update(weight, line.At(..^1));
        Assert.Equal(Enumerable.Repeat(1.0, 99), weight.Detach().AsType<double>().ToArray());
    }

    [Fact]
    public void InitializersReturnTheirTypedArray()
    {
        NDarray<double> matrix = Init.Orthogonal(ND.Zeros<double>([4, 9]), Init.CalculateGain("relu"));
        Assert.Equal(0, (ND.GemmATB(matrix, matrix) - 2 * ND.Eye(4)).Abs().Max().Item(), 1e-14);
        var layer = new Dense(50, 40);
        Assert.Same(layer.Weight, Init.HeUniform(layer.Weight, mode: FanMode.FanOut));
        Assert.InRange(layer.Weight.Floats().Max(), 0.95 * Math.Sqrt(6.0 / 40), Math.Sqrt(6.0 / 40));
    }

    [Fact]
    public void BadSettingsAreRefused()
    {
        Assert.Throws<ArgumentException>(() => new Adagrad(Cnn().Parameters(), options: new() { LrDecay = -1 }));
        Assert.Throws<ArgumentException>(() => Schedule.InverseTime(1, (Per)2));
        Assert.Throws<ArgumentException>(() => new Schedule(t => -t, Per.Step).Factor(1));
        Assert.Throws<ArgumentException>(() => Init.HeNormal(ND.Zeros([2, 2]), mode: (FanMode)2));
    }
}
