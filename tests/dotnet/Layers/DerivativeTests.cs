using NDNet.Layers;
using static NDNet.Tests.Layers.Models;

namespace NDNet.Tests.Layers;

public class DerivativeTests
{
    private const string Nodes = "entries/0/graph/nodes";

    private static readonly NDarray X = Wave([5, 4]);

    [Fact]
    public void GradTakesSeveralOutputsAndInputs()
    {
        NDarray x = ND.Arange(1.0, 3.0), unused = ND.Ones([2]);
        x.RequiresGrad = unused.RequiresGrad = true;
        NDarray square = x * x;
        NDarray[] found = ND.Grad([square.Sum(), square * x], [x, square, unused], [null, ND.Ones([2])], materializeGrads: true);
        Assert.Equal([[5, 16], [2, 3], [0, 0]], found.Select(gradient => gradient.As<double>().ToArray()));
        Assert.Null(x.Grad);
        Assert.Throws<InvalidOperationException>(() => ND.Grad(square.Sum(), unused));
    }

    [Fact]
    public void ALoadedModelPredictsWithItsDerivative()
    {
        Layer loaded = Load(Saved(new Slope(), new() { Example = [Wave([2, 4])] }));
        float[] expected = ND.Cos(X).Floats();
        Assert.Equal(expected, new Predictor(loaded).Run(X).Floats());
        using IDisposable off = ND.NoGrad();
        Assert.Equal(expected, loaded.Forward(X).Floats());
    }

    [Fact]
    public void ALoadedModelTrainsWithItsRule()
    {
        var model = new Sequential(new Dense(4, 1), new Reversal());
        Layer loaded = Load(Saved(model, new() { Example = [X] }));
        float before = loaded.Parameters()[^1].Floats()[0];
        new Trainer(loaded, (y, _) => y.Sum(), new SGD(loaded.Parameters(), lr: 1)).Step(X, X);

        // Rounding itself would leave the bias alone. Each of the five rows moves it uphill by one.
        Assert.Equal(before + 5, loaded.Parameters()[^1].Floats()[0], 5);
    }

    [Theory]
    [InlineData("grad", "results", "0")]
    [InlineData("grad", "results", "2")]
    [InlineData("grad", "results", "9223372036854775807")]
    [InlineData("grad", "create_graph", "1")]
    [InlineData("custom_gradient", "results", "2")]
    [InlineData("custom_gradient", "results", "-1")]
    [InlineData("custom_gradient", "arguments", "0")]
    [InlineData("custom_gradient", "targets", "[1]")]
    [InlineData("custom_gradient", "targets", "[0, 0]")]
    [InlineData("custom_gradient", "targets", "[]")]
    public void AForgedAttributeIsRefused(string op, string attribute, string value)
    {
        byte[] file = Saved(new Sequential(new Slope(), new Reversal()), new() { Example = [X], StoreSample = false });
        int node = Array.FindIndex(StoredModel.Of(Load(file))!.Entry("forward").Graph.Nodes, stored => stored.Op.Name == op);
        byte[] forged = new Forgery(file).With($"{Nodes}/{node}/attributes/{attribute}", value).Seal();
        Assert.Contains(op, Assert.Throws<InvalidDataException>(() => Load(forged)).Message, StringComparison.Ordinal);
    }

    private sealed class Slope : Layer
    {
        protected override NDarray Compute(NDarray x)
        {
            x.RequiresGrad = true;
            return ND.Grad(ND.Sin(x).Sum(), x);
        }
    }

    private sealed class Reversal : Layer
    {
        protected override NDarray Compute(NDarray x) => ND.CustomGradient(a => ND.Round(a), (gradient, _) => -gradient)(x);
    }
}
