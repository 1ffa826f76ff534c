using NDNet.Layers;

namespace NDNet.Tests.Layers;

/// <summary>A subclass calls its children through its own fields, and must reach what replaced them there, and only there.</summary>
public class ReplaceTests
{
    private static readonly NDarray One = ND.Array<float>([1]);

    [Fact]
    public void ModelsThatShareALayerEachHaveTheirOwnReplacement()
    {
        var shared = new Times(2);
        Layer first = new Holder(shared).Replace("inner", new Times(3));
        Layer second = new Holder(shared).Replace("inner", new Times(5));
        AssertGives(3, first);
        AssertGives(5, second);
        AssertGives(3 * 5 * 2 * 2, new Sequential(first, second, new Holder(shared), shared));
    }

    [Fact]
    public void AReplacementMayWrapWhatItReplaces()
    {
        var inner = new Times(2);
        AssertGives(2 * 3, new Holder(inner).Replace("inner", new Sequential(inner, new Times(3))));
        AssertGives(2 * 5, new Holder(inner).Replace("inner", new Sequential(new Holder(inner), new Times(5))));
    }

    [Fact]
    public void APredictorKeepsTheLayerOfItsTime()
    {
        var inner = new Times(2);
        Layer model = new Holder(inner).Replace("inner", new Times(3));
        var predictor = new Predictor(model);
        AssertGives(5, model.Replace("inner", new Times(5)));
        Assert.Equal([3f], predictor.Run(One).As<float>().ToArray());
        AssertGives(2, model.Replace("inner", inner));
    }

    private static void AssertGives(float expected, Layer model)
    {
        Assert.Equal([expected], model.Forward(One).As<float>().ToArray());
        Assert.Equal([expected], new Predictor(model).Run(One).As<float>().ToArray());
    }

    private sealed class Times(float factor) : Layer
    {
        protected override NDarray Compute(NDarray x) => x * factor;
    }

    private sealed class Holder : Layer
    {
        private readonly Layer _inner;

        public Holder(Layer inner) => _inner = AddLayer("inner", inner);

        protected override NDarray Compute(NDarray x) => _inner.Forward(x);
    }
}
