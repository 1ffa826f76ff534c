using NDNet.Autograd;
using NDNet.Kernels;
using NDNet.Layers;
using NDNet.Ops;
using static NDNet.Tests.Layers.Models;

namespace NDNet.Tests.Layers;

public class QuantizationTests
{
    private static readonly NDarray Images = Wave([5, 1, 6, 6]);

    [Theory]
    [InlineData(WeightFormat.Float16, 1e-3)]
    [InlineData(WeightFormat.BFloat16, 1e-2)]
    [InlineData(WeightFormat.Int8, 2e-2)]
    [InlineData(WeightFormat.Int4, 0.2)]
    public void ABuiltAndALoadedModelGiveTheSameCopy(WeightFormat format, double error)
    {
        Layer model = Cnn().Eval();
        float[] before = model.Forward(Images).Floats();
        QuantizationReport? report = null;
        Layer built = model.Quantize(format, new() { Example = [Images], Report = found => report = found });
        Layer loaded = Load(Saved(model, new() { Example = [Images] })).Quantize(format);

        Assert.IsType<Sequential>(built);
        Assert.Equal(["0.weight", "6.weight"], report!.Weights.Select(weight => weight.Name));
        Assert.InRange(report.Error!.Value, 1e-6, error);
        Assert.Equal(built.Forward(Images).Floats(), loaded.Forward(Images).Floats());
        Assert.Equal(built.Forward(Images).Floats(), Load(Saved(loaded, null)).Forward(Images).Floats());

        TrainerOf(built).Step([Images], [Labels(5)]);
        Assert.NotEqual(built.Forward(Images).Floats(), loaded.Forward(Images).Floats());
        Assert.Equal(before, model.Forward(Images).Floats());
    }

    [Fact]
    public void ACopyKeepsWhatWasSharedReplacedFrozenAndStateful()
    {
        Layer body = Load(Saved(new Sequential(new Dense(4, 4), new Dense(4, 2)), new() { Example = [Wave([2, 3, 4])] }));
        var shared = new Dense(4, 4) { Trainable = false };
        Layer model = new Sequential(body.Replace("1", shared), new GRU(4, 4, options: new() { Stateful = true }), shared).Eval();
        Layer copy = model.Quantize(WeightFormat.Float16);

        Assert.Same(copy.Sublayer("0.1"), copy.Sublayer("2"));
        Assert.Empty(copy.NamedLayers().Values.Intersect(model.NamedLayers().Values));
        Assert.False(copy.Sublayer("2").Trainable || copy.Training);
        for (int call = 0; call < 2; call++)
        {
            Assert.InRange(ND.Abs(copy.Forward(Wave([2, 3, 4])) - model.Forward(Wave([2, 3, 4]))).Max().Item(), 1e-9, 1e-3);
        }
    }

    [Fact]
    public void AClassOfOnesOwnNeedsAnExample()
    {
        var model = new Projection();
        Assert.Contains("needs an example", Assert.Throws<ArgumentException>(() => model.Quantize(WeightFormat.Int8)).Message);
        Layer quantized = model.Quantize(WeightFormat.Int8, new() { Example = [Wave([2, 40])] });
        Assert.Equal([3, 40], quantized.Parameters()[0].Value.Narrow!.Weight.Format.Shape);
        Assert.InRange(ND.Abs(quantized.Forward(Wave([7, 40])) - model.Forward(Wave([7, 40]))).Max().Item(), 1e-6, 0.2);
    }

    [Fact]
    public void NoUseOfTheModelAsksANarrowWeightForItsAddress()
    {
        Layer model = Cnn().Quantize(WeightFormat.Int8).AddLora(["6"]);
        TrainerOf(model).Step([Images], [Labels(5)]);
        _ = new Predictor(model).Run(Images);
        _ = Saved(model, new() { Example = [Images] });
        model.LoadStateDict(model.StateDict());
        _ = model.Forward(Images);

        // A region can be frozen for a snapshot only if it has memory.
        NDarray weight = model.NamedParameters()["6.weight"];
        Assert.Equal(48, weight.As<float>().ToArray().Length);
        Assert.Contains("[[", weight.ToString());
        Assert.Equal(weight.Floats(), weight.As<float>().Elements());
        Assert.Equal(weight.Floats()[^1], weight.As<float>()[^1, ^1]);
        Assert.Equal(weight.Floats()[^1], weight[-1, -1].Item());
        Assert.Null(weight.Value.Region.Snapshot(weight.Value.Spec.Bytes));
        Assert.Equal(weight.Floats(), weight.As<float>().AsReadOnlySpan().ToArray());
        Assert.NotNull(weight.Value.Region.Snapshot(weight.Value.Spec.Bytes));
    }

    [Fact]
    public void SingleElementsAreThoseOfTheWholeWeight()
    {
        NDarray filters = new Conv1D(3, 35, 2).Quantize(WeightFormat.Int4).Parameters()[0];
        foreach (NDarray view in new[] { filters, filters.Reshape(35, 6).Transpose(), filters.Reshape(-1).Reshape(3, 70) })
        {
            float[] whole = view.Floats();
            Assert.Equal(whole, whole.Select((_, index) => (float)view.Value.Item(index).Real));
        }

        Assert.Equal(filters.Floats()[17 * 6 + 5], filters.As<float>()[17, 2, 1]);
    }

    [Fact]
    public void CodesWithZeroPointsSurviveAFile()
    {
        NDarray codes = ND.Arange(3 * 32).Reshape(3, 32).AsType(DType.UInt8), zeros = ND.Array<byte>([1, 2, 3]).Reshape(3, 1);
        var weight = NarrowWeight.FromCodes(NarrowForm.Int8, codes.Value, ND.Full([], 0.5, DType.Float32).Value, zeros.Value);
        var dense = new Dense(new StateArray(new NarrowMemory(weight, DType.Float32, roundsInput: false).ToValue(false), true), null);

        Layer loaded = Load(Saved(dense, new() { Example = [Wave([2, 32])] }));
        NDarray expected = (codes.AsType(DType.Float32) - zeros) * 0.5;
        Assert.Equal(expected.Floats(), loaded.Parameters()[0].Floats());
        Assert.InRange(ND.Abs(loaded.Forward(Wave([2, 32])) - ND.Linear(Wave([2, 32]), expected)).Max().Item(), 0, 1e-3);
    }

    private sealed class Projection : Layer
    {
        private readonly NDarray _weight;

        public Projection() => _weight = AddParameter("weight", Wave([40, 3]));

        protected override NDarray Compute(NDarray x) => ND.MatMul(x, _weight);
    }
}
