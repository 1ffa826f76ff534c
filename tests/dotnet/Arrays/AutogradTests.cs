namespace NDNet.Tests;

public class AutogradTests
{
    private readonly NDarray<double> _x = Leaf(1, 2, 3);

    [Fact]
    public void GradientsAddUpUntilTheyAreCleared()
    {
        (_x * _x + _x).Sum().Backward();
        _x.Sum().Backward();
        Assert.Equal([4, 6, 8], Gradient(_x));
        _x.Grad = null;
        _x.Mean().Backward(3);
        Assert.Equal([1, 1, 1], Gradient(_x));
    }

    [Fact]
    public void AGradientHasItsOwnMemoryAndItsArraysDType()
    {
        NDarray<float> narrow = ND.Ones<float>([3]);
        narrow.RequiresGrad = true;
        NDarray<double> other = Leaf(0, 0, 0), given = ND.Array([1.0, 2, 3]);
        (_x + other + narrow).Backward(given);
        _x.Grad!.As<double>()[0] = 9;
        Assert.All([given.ToArray(), Gradient(other)], values => Assert.Equal([1, 2, 3], values));
        Assert.Equal([1, 2, 3], narrow.Grad!.As<float>().ToArray());
    }

    [Fact]
    public void NothingFlowsThroughDetachOrNoGrad()
    {
        NDarray<double> frozen;
        using (ND.NoGrad())
        {
            frozen = _x * 10;
        }

        (_x * (_x.Detach() + frozen)).Sum().Backward();
        Assert.Equal([11, 22, 33], Gradient(_x));
        AssertRefused("does not depend", () => frozen.Sum().Backward());
    }

    [Fact]
    public async Task NoGradFollowsItsOwnAsyncFlowOnly()
    {
        TaskCompletionSource entered = new(), looked = new();
        Task<bool> inside = Task.Run(async () =>
        {
            using (ND.NoGrad())
            {
                entered.SetResult();
                await looked.Task;
                return await Task.Run(() => (_x * 2).RequiresGrad);
            }
        });
        await entered.Task;
        Assert.True((_x * 2).RequiresGrad);
        looked.SetResult();
        Assert.False(await inside);
    }

    [Fact]
    public void ASecondPassNeedsARetainedGraph()
    {
        NDarray<double> y = _x.Square().Sum();
        y.Backward(retainGraph: true);
        y.Backward();
        AssertRefused("already run", () => y.Backward());
        Assert.Equal([4, 8, 12], Gradient(_x));
    }

    [Fact]
    public void AnArrayOfManyNumbersNeedsAGradientOfItsShape()
    {
        Assert.Contains("needs a gradient", Assert.Throws<ArgumentException>(() => (_x * 2).Backward()).Message);
        Assert.Contains("shape (3,), got (2,)", Assert.Throws<ArgumentException>(() => (_x * 2).Backward(ND.Ones([2]))).Message);
    }

    [Fact]
    public void ChangingAValueThatBackwardNeedsIsAnErrorAndChangesNoGradient()
    {
        Action<NDarray<double>>[] writes =
            [a => a[0] = 5, a => ND.Add(a, a, a), a => a[1..] = a[..2], a => a.Detach().Negative(a.Detach())];
        foreach (var write in writes)
        {
            NDarray<double> factor = ND.Ones<double>([3]), y = (_x * factor).Sum() + _x.Sum();
            write(factor);
            AssertRefused("changed in place", () => y.Backward());
            Assert.Null(_x.Grad);
        }
    }

    [Fact]
    public void GradientsFlowThroughADestination()
    {
        NDarray<double> y = _x * 2;
        ND.Multiply(y, y, y);
        ND.Add(y, _x, y);
        y.Sum().Backward();
        Assert.Equal([9, 17, 25], Gradient(_x));
    }

    [Fact]
    public void ALeafIsWrittenOnlyUnderNoGradEvenThroughAView()
    {
        Action[] writes =
            [() => _x[0] = 5, () => ND.Add(_x, 1, _x), () => ND.Add(_x[1..], 1, _x[1..]), () => _x[..2][..1] = ND.Ones<double>([])];
        Assert.All(writes, write => Assert.Throws<InvalidOperationException>(write));
        Assert.Equal([1, 2, 3], _x.ToArray());
        using (ND.NoGrad())
        {
            Array.ForEach(writes, write => write());
        }

        _x.Square().Sum().Backward();
        Assert.Equal([2, 8, 10], Gradient(_x));
    }

    [Fact]
    public void ALeafStaysUsableAfterAWriteThroughItsDetachedView()
    {
        ND.Add(_x, _x, _x.Detach());
        _x.Square().Sum().Backward();
        Assert.Equal([4, 8, 12], Gradient(_x));
    }

    [Fact]
    public void AWriteThroughAViewReachesTheGradientOfItsArrayAndOfOtherViews()
    {
        NDarray<double> y = _x * 2, front = y[..2];
        ND.Multiply(y[..1], 5, y[..1]);
        (y.Sum() + front.Sum()).Backward();
        Assert.Equal([20, 4, 2], Gradient(_x));
    }

    [Fact]
    public void AnArrayWhoseDetachedViewWasOverwrittenGivesNoWrongGradient()
    {
        NDarray<double> y = _x * 2;
        y.Detach()[..1] = _x[2..];
        AssertRefused("changed in place", () => y.Sum());
        AssertRefused("changed in place", () => y.Backward(ND.Ones([3])));
    }

    [Fact]
    public void TheBackwardPassCanBeDifferentiated()
    {
        (_x * _x * _x).Sum().Backward(createGraph: true);
        NDarray first = _x.Grad!;
        _x.Grad = null;
        first.Sum().Backward();
        Assert.Equal([6, 12, 18], Gradient(_x));

        _x.Grad = null;
        ND.MaxPool2D(_x.Reshape(1, 1, 1, 3), (1, 3)).Square().Backward(createGraph: true);
        Assert.Equal([0, 0, 2], ND.Grad(_x.Grad!.Sum(), _x).As<double>().ToArray());
    }

    [Fact]
    public void AChainOfAHundredThousandOpsNeedsNoDeepStack()
    {
        NDarray<double> y = _x;
        for (int i = 0; i < 100_000; i++)
        {
            y += _x;
        }

        y.Sum().Backward();
        Assert.Equal([100_001, 100_001, 100_001], Gradient(_x));
    }

    [Fact]
    public void PassesOnSeveralThreadsAllReachOneLeaf()
    {
        Parallel.For(0, 400, _ => (_x * 2).Sum().Backward());
        Assert.Equal([800, 800, 800], Gradient(_x));
    }

    private static NDarray<double> Leaf(params double[] values)
    {
        NDarray<double> leaf = ND.Array(values);
        leaf.RequiresGrad = true;
        return leaf;
    }

    private static double[] Gradient(NDarray x) => x.Grad!.As<double>().ToArray();

    private static void AssertRefused(string cause, Action action) =>
        Assert.Contains(cause, Assert.Throws<InvalidOperationException>(action).Message);
}
