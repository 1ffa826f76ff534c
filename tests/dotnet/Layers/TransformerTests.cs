using NDNet.Layers;
using static NDNet.Tests.Layers.Models;

namespace NDNet.Tests.Layers;

/// <summary>What only C# has of the transformer layers, LoRA and hooks. The Python tests hold the numbers to PyTorch's.</summary>
public class TransformerTests
{
    private static readonly TransformerLayerOptions Small = new() { DimFeedforward = 6, Dropout = 0 };
    private static readonly NDarray Target = Wave([2, 3, 4]), Memory = Wave([2, 5, 4], step: 0.3);

    [Fact]
    public void MasksHideWhatTheyName()
    {
        var decoder = new TransformerDecoder(new TransformerDecoderLayer(4, 2, Small), 2, new LayerNorm([4]));
        AttentionMasks causal = new() { IsCausal = true };
        NDarray whole = decoder.Forward(Target, Memory, causal, new() { Lengths = ND.Array([5, 2]) });
        AssertClose(decoder.Forward(Target[1.., ..2], Memory[1.., ..2], causal), whole[1.., ..2]);

        NDarray future = ND.Greater(ND.Arange(3), ND.Arange(3).ExpandDims(1));
        NDarray padding = ND.GreaterEqual(ND.Arange(5), ND.Array([5, 2]).ExpandDims(1));
        AssertClose(whole, decoder.Forward(Target, Memory, new() { AttnMask = future }, new() { KeyPaddingMask = padding }));
    }

    [Fact]
    public void AStacksCopiesStartEqualAndAreSeparate()
    {
        var layer = new TransformerEncoderLayer(4, 2, Small with { NormFirst = true });
        layer.Sublayer("linear1").Trainable = false;
        layer.Sublayer("dropout1").Eval();
        var encoder = new TransformerEncoder(layer, 2);
        AssertClose(layer.Forward(layer.Forward(Target)), encoder.Forward(Target));
        Assert.Equal(2 * layer.Parameters().Count, encoder.Parameters().Except(layer.Parameters()).Count());
        Assert.Equal(4, encoder.Parameters().Count(parameter => !parameter.RequiresGrad));
        Assert.Equal(["layers.0.dropout1", "layers.1.dropout1"], PathsOf(part => !part.Training));
        Assert.Equal(["layers.0.linear1", "layers.1.linear1"], PathsOf(part => !part.Trainable));

        layer.Replace("norm1", new RMSNorm([4]));
        Assert.Contains("cannot be copied", Assert.Throws<ArgumentException>(() => new TransformerEncoder(layer, 2)).Message);

        string[] PathsOf(Func<Layer, bool> test) => [.. encoder.NamedLayers().Where(entry => test(entry.Value)).Select(entry => entry.Key)];
    }

    [Fact]
    public void ACallWithMasksReachesALayersReplacement()
    {
        var next = new MultiheadAttention(4, 2);
        AssertClose(next.Forward(Target, new() { IsCausal = true }), new Causal().Replace("attention", next).Forward(Target));
    }

    [Fact]
    public void AdaptersTrainAreSavedAndMerge()
    {
        ND.Seed(0);
        var model = new Causal();
        IReadOnlyDictionary<string, NDarray> before = model.StateDict();
        model.AddLora(["attention"], rank: 2);
        var trainer = new Trainer(model, Losses.MseLoss, new Adam(model.Parameters(), lr: 0.02));
        double[] losses = [.. Enumerable.Range(0, 30).Select(_ => trainer.Step(Target, Target))];
        Assert.True(losses[^1] < losses[0] / 2);
        Assert.All(before, entry => Assert.Equal(entry.Value.Floats(), model.StateDict()[entry.Key].Floats()));

        Layer loaded = Load(Saved(model, new() { Example = [Target] })).MergeLora();
        Assert.Equal(before.Keys, loaded.StateDict().Keys);
        AssertClose(model.Forward(Target[..1]), new Predictor(loaded).Run(Target[..1]));
    }

    [Fact]
    public void AHookSeesEachCallOfAPredictorUntilItIsDisposed()
    {
        var model = new Sequential(new ReLU(), new Identity());
        List<double> seen = [];
        IDisposable hook = model.Children()[0].RegisterForwardHook((_, inputs, outputs) =>
        {
            seen.Add(inputs[0].Item());
            return [outputs[0] + 10];
        });
        var predictor = new Predictor(model);
        Assert.Equal([12.0, 10.0], [Run(2), Run(-3)]);
        hook.Dispose();
        Assert.Equal(4, Run(4));
        Assert.Equal([2.0, -3.0], seen);

        double Run(float x) => predictor.Run(ND.Array([x])).Item();
    }

    [Fact]
    public void TheWalksListASharedLayerOnce()
    {
        Layer shared = new Tanh(), inner = new Sequential(shared), model = new Sequential(inner, shared, shared);
        Assert.Equal([inner, shared], model.Children());
        Assert.Equal(["", "0", "0.0"], model.NamedLayers().Keys);
        List<Layer> visited = [];
        inner.Apply(visited.Add);
        Assert.Equal([shared, inner], visited);
    }

    private static void AssertClose(NDarray expected, NDarray actual)
    {
        Assert.Equal(expected.Shape, actual.Shape);
        Assert.InRange(ND.Abs(expected - actual).Max().Item(), 0, 1e-5);
    }

    private sealed class Causal : Layer
    {
        private readonly MultiheadAttention _attention;

        public Causal() => _attention = AddLayer("attention", new MultiheadAttention(4, 2));

        protected override NDarray Compute(NDarray x) => _attention.Forward(x, new() { IsCausal = true });
    }
}
