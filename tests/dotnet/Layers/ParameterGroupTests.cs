using NDNet.Layers;
using static NDNet.Tests.Layers.Models;

namespace NDNet.Tests.Layers;

public sealed class ParameterGroupTests
{
    [Fact]
    public void EachGroupHasItsRateUnderOneClip()
    {
        NDarray a = Parameter(), b = Parameter();
        var optimizer = new SGD([new ParameterGroup([a]) { Lr = 10 }, new ParameterGroup([b])], lr: 1, new() { ClipNorm = 1 });
        (3 * a + 4 * b).Sum().Backward();
        optimizer.Step();
        Assert.Equal(1 - 10 * 0.6, a.As<double>()[0], 1e-5);
        Assert.Equal(1 - 0.8, b.As<double>()[0], 1e-5);
    }

    [Fact]
    public void AGroupFollowsTheOptimizerInWhatItDoesNotGive()
    {
        NDarray a = Parameter(), b = Parameter(), c = Parameter();
        var optimizer = new SGD(
            [new ParameterGroup([a]) { WeightDecay = 0 }, new ParameterGroup([b]), new ParameterGroup([c]) { Options = new SGDOptions() }]);
        optimizer.Lr = 0.5;
        optimizer.Options = new() { WeightDecay = 3, Maximize = true };
        (a + b + c).Sum().Backward();
        optimizer.Step();
        Assert.Equal([1.5, 0, 0.5], ND.Concat([a, b, c]).As<double>().ToArray());
    }

    [Fact]
    public void AStepWithGroupsAllocatesNothing()
    {
        var model = new Dense(4, 3);
        ParameterGroup[] groups =
            [.. model.Parameters().Select(parameter => new ParameterGroup([parameter]) { Lr = 0.01 * parameter.Rank })];
        var optimizer = new AdamW(groups, options: new() { ClipNorm = 1, Schedule = Schedule.Exponential(0.9, Per.Step) });
        var trainer = new Trainer(model, Losses.CrossEntropy, optimizer);
        NDarray x = Wave([6, 4]), y = Labels(6);
        Assert.Equal(0, Allocated(() => trainer.Step(x, y)));
    }

    [Fact]
    public void BadGroupsAreRefused()
    {
        var taken = new ParameterGroup([Parameter()]);
        _ = new Adam([taken]);
        Assert.Contains("another optimizer", Refusal(() => new Adam([taken])));
        Assert.Contains("must be AdamOptions", Refusal(() => taken.Options = new SGDOptions()));
        Assert.Contains("over all groups", Refusal(() => taken.Options = new AdamOptions { ClipNorm = 1 }));
        Assert.Contains("weight_decay", Refusal(() => taken.WeightDecay = -1));
        Assert.Equal((null, null), (taken.Options, taken.WeightDecay));

        static string Refusal(Func<object> call) => Assert.Throws<ArgumentException>(call).Message;
    }

    private static NDarray Parameter()
    {
        NDarray one = ND.Ones([1]);
        one.RequiresGrad = true;
        return one;
    }
}
