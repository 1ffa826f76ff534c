using NDNet.Gpu;
using NDNet.Layers;
using NDNet.Ops;

namespace NDNet.Tests.Gpu;

[Trait("Category", "Gpu")]
public class GpuRecurrentTests
{
    private const int Features = 3;

    /// <summary>A batch of 11 takes two groups there, of which the second is not full.</summary>
    private static readonly Comparison OnSmall = new()
    {
        Device = TestDevices.With(TestDevices.Small.Limits with { ComputeUnits = 2 }),
        Gradients = true,
        Tolerance = 2e-5,
    };

    private readonly Samples _samples = new(13);

    public static TheoryData<string> Cells =>
        ["rnn", "rnn truncated", "lstm", "lstm peephole", "gru", "gru before", "gru diagonal", "gru before diagonal"];

    [Theory]
    [MemberData(nameof(Cells))]
    public void EachCellMatchesBothWaysWithStateAndLengths(string cell)
    {
        var (hidden, batch) = TestDevices.IsSimulated ? (17, 3) : (37, 11);
        Compare(OnSmall, Create(cell, hidden, bidirectional: true), batch, steps: 4);
    }

    [Theory]
    [InlineData("rnn", 91)]
    [InlineData("rnn truncated", 91)]
    [InlineData("lstm peephole", 47)]
    [InlineData("gru", 53)]
    [InlineData("gru before", 53)]
    public void GroupsShareAWideLayerWithALaunchForEachStep(string cell, int hidden)
    {
        var (batch, steps) = TestDevices.IsSimulated ? (1, 3) : (11, 5);
        RecurrentLayer layer = Create(cell, hidden, bidirectional: !TestDevices.IsSimulated);
        Compare(OnSmall, layer, batch, steps);
        Assert.Equal((layer.Bidirectional ? 2 : 1) * (cell == "gru before" ? 2 : 1), ForwardLaunches(3) - ForwardLaunches(2));

        int ForwardLaunches(int length) => Compare(OnSmall with { Gradients = false }, layer, batch, length).Launches;
    }

    [Fact]
    public void EachActivationServesAsAGateOrInTheCell()
    {
        string[] names = [.. NamedActivation.All.Select(activation => activation.Name)];
        for (int i = 0; i < names.Length; i += 2)
        {
            string squash = names[i], gate = names[(i + 1) % names.Length];
            RecurrentLayer layer = i % 6 == 0
                ? new LSTM(Features, 3, options: new() { Activation = squash, GateActivation = gate, Peephole = true })
                : new GRU(Features, 3, options: new() { Activation = squash, GateActivation = gate, ResetAfter = i % 6 == 2 });
            Compare(OnSmall with { Context = $"{squash} {gate}" }, layer, batch: 2, steps: 3);
        }
    }

    [Fact]
    public void StackedLayersMatchInFloat64WithoutBiasOrState()
    {
        var layer = new LSTM(4, 5, numLayers: 2, new() { Bias = false, Bidirectional = true, SplitInputs = true });
        layer.AsType(DType.Float64);
        new Comparison { Gradients = true, Tolerance = 1e-12 }.Run(
            x => layer.Forward(x[0].Transpose(1, 0, 2)), _samples.Real(DType.Float64, 2, 1, 4));
    }

    [Fact]
    public void OneRowOneStepOneUnitAndNoRowAtAllWork()
    {
        foreach (int batch in new[] { 1, 0 })
        {
            Compare(OnSmall, Create("gru", 1), batch, steps: 1);
        }
    }

    [Fact]
    public void PredictionTakesTwoLaunches()
    {
        RecurrentLayer layer = Create("lstm", 5);
        Comparison comparison = OnSmall with { Gradients = false, Predicts = true };
        Assert.Equal(2, comparison.Run(x => layer.Forward(x[0]), _samples.Real(DType.Float32, 2, 6, Features)).Launches);
    }

    [Theory]
    [InlineData(0, 5)]
    [InlineData(5, 0)]
    [InlineData(-1, 2)]
    [InlineData(int.MinValue, 2)]
    public void TheFirstBadLengthIsRefused(long length, long later)
    {
        NDarray x = _samples.Real(DType.Float32, 4, 4, Features), lengths = ND.Array([4, length, 1, later]);
        foreach (Layer layer in new Layer[] { Create("rnn truncated", 2), new RecurrentLast() })
        {
            OnSmall.Refuses(given => layer.Forward(given[0], given[1]), x, lengths);
        }
    }

    [Fact]
    public void ALengthPast32BitsIsRefusedAsItIs()
    {
        var predictor = new Predictor(new RecurrentLast(), new() { Device = OnSmall.Device.Device });
        var error = Assert.Throws<ArgumentException>(() => predictor.Run(ND.Zeros<float>([2, 3, 1]), ND.Array([1, (1L << 32) + 1])));
        Assert.Contains("has length 4294967297, but lengths must be from 1 to 3", error.Message);
        Comparison.AssertSimulatorIsSilent();
    }

    [Fact]
    public void TimeIsReducedWithinTheLengths()
    {
        Layer[] layers = [new RecurrentLast(bidirectional: true), new RecurrentLast(every: 2), new RecurrentSum(), new RecurrentMean()];
        OnSmall.Run(
            x => Array.ConvertAll(layers, layer => layer.Forward(x[0], x[1].At(Subscript.Slice(null, null, -1)))),
            _samples.Real(DType.Float32, 5, 4, 2), ND.Array([4L, 1, 3, 2, 4]));
    }

    internal static RecurrentLayer Create(string cell, int hidden, bool bidirectional = false)
    {
        string[] words = cell.Split(' ');
        return words[0] switch
        {
            "rnn" => new RNN(Features, hidden, 1, new() { Bidirectional = bidirectional, BpttTruncate = words.Length > 1 ? 1 : null }),
            "lstm" => new LSTM(Features, hidden, 1, new() { Bidirectional = bidirectional, Peephole = words.Length > 1 }),
            _ => new GRU(Features, hidden, 1, new()
            {
                Bidirectional = bidirectional,
                ResetAfter = !words.Contains("before"),
                Diagonal = words.Contains("diagonal"),
            }),
        };
    }

    /// <summary>With random weights, a transposed initial state, and lengths past which the input is NaN.</summary>
    private GpuPlan Compare(Comparison comparison, RecurrentLayer layer, int batch, int steps)
    {
        layer.LoadStateDict(layer.StateDict().ToDictionary(
            entry => entry.Key, entry => _samples.Real(DType.Float32, [.. entry.Value.Shape]) / Math.Sqrt(layer.HiddenSize)));
        long[] lengths = [.. Enumerable.Range(0, batch).Select(row => (long)(steps - row % steps))];
        double[] values = Grid.Of([batch, steps, Features], at => at[1] < lengths[at[0]] ? _samples.NextDouble() : double.NaN).Values;
        IEnumerable<NDarray> state = Enumerable.Range(0, layer is LSTM ? 2 : 1)
            .Select(_ => _samples.Real(DType.Float32, layer.Bidirectional ? 2 : 1, layer.HiddenSize, batch));
        return comparison.Run(Call, [ND.Array(values, [batch, steps, Features]).AsType(DType.Float32), ND.Array(lengths), .. state]);

        NDarray[] Call(NDarray[] x)
        {
            var (output, final) = layer.ForwardWithState(x[0], [.. x[2..].Select(part => part.Transpose(0, 2, 1))], x[1]);
            return [output, .. final];
        }
    }
}
