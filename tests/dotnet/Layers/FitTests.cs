using System.Globalization;
using NDNet.Layers;
using static NDNet.Tests.Layers.Models;

namespace NDNet.Tests.Layers;

public sealed class FitTests : IDisposable
{
    private static readonly NDarray X = Wave([24, 4]);
    private static readonly NDarray Y = ND.Wrap(Enumerable.Range(0, 24).Select(i => i % 3L).ToArray());

    private readonly DirectoryInfo _folder = Directory.CreateTempSubdirectory();

    public void Dispose() => _folder.Delete(recursive: true);

    [Fact]
    public void ACancelledRunResumesToTheSameBitsInAnotherCulture()
    {
        var options = new FitOptions { Epochs = 3, BatchSize = 5, Validation = (X, Y), Metrics = ["accuracy"], EarlyStopping = new() };
        var (expected, history) = Train(trainer => trainer.Fit(X, Y, options));

        using var source = new CancellationTokenSource();
        options = options with { Checkpoint = Path.Join(_folder.FullName, "run.ckpt") };
        List<long> steps = [];
        Assert.Throws<OperationCanceledException>(
            () => Train(trainer => trainer.Fit(X, Y, options with { OnStep = CancelAtSeven, CancellationToken = source.Token })));

        CultureInfo culture = CultureInfo.CurrentCulture, commas = (CultureInfo)culture.Clone();
        commas.NumberFormat.NumberDecimalSeparator = ",";
        CultureInfo.CurrentCulture = commas;
        var (actual, resumed) = Train(trainer => trainer.Fit(X, Y, options with { OnStep = e => steps.Add(e.Step) }));
        CultureInfo.CurrentCulture = culture;

        Assert.Equal(Enumerable.Range(8, 8).Select(step => (long)step), steps);
        Assert.Equal(expected, actual);
        Assert.Equal(history["val_accuracy"], resumed["val_accuracy"]);

        void CancelAtSeven(FitEvent e)
        {
            if (e.Step == 7)
            {
                source.Cancel();
            }
        }
    }

    [Theory]
    [InlineData("optimizer.0.eps", null, true)]
    [InlineData("optimizer.0.note", "of a user's record", true)]
    [InlineData("optimizer.0.eps", "0.5", false)]
    [InlineData("optimizer.1.kind", "SGD", false)]
    public void ACheckpointComparesTheOptionsThatBothSidesHave(string setting, string? text, bool resumes)
    {
        var options = new FitOptions { Epochs = 1, Checkpoint = Path.Join(_folder.FullName, "run.ckpt") };
        Train(trainer => trainer.Fit(X, Y, options));
        SafetensorsFile file = Container.Checkpoint.Check(Safetensors.Read(options.Checkpoint));
        var fields = file.Metadata.Where(field => field.Key.StartsWith("setting.", StringComparison.Ordinal)).ToDictionary();
        fields.Remove($"setting.{setting}");
        if (text is not null)
        {
            fields[$"setting.{setting}"] = text;
        }

        var tensors = file.Tensors.ToDictionary();
        Safetensors.Write(options.Checkpoint, tensors, Container.Checkpoint.Seal(tensors, fields));
        List<long> steps = [];
        options = options with { Epochs = 2, OnStep = e => steps.Add(e.Step) };
        Exception? refusal = Record.Exception(() => Train(trainer => trainer.Fit(X, Y, options)));
        Assert.Equal(resumes ? [2] : [], steps);
        Assert.Equal(!resumes, refusal is ArgumentException && refusal.Message.Contains(setting, StringComparison.Ordinal));
    }

    [Fact]
    public void BatchesTrainAsArraysDoAndAreDisposed()
    {
        int open = 0;
        Metric[] metrics = ["top2_accuracy", new("rows", (prediction, _) => prediction.Shape[0])];
        var options = new FitOptions { Epochs = 2, BatchSize = 8, Shuffle = false, Metrics = metrics };
        var (expected, history) = Train(trainer => trainer.Fit(X, Y, options with { Validation = (X, Y) }));
        var (actual, streamed) = Train(trainer => trainer.Fit(Batches(), options with { ValidationBatches = Batches() }));
        Assert.Equal(expected, actual);
        Assert.All(history.Names, name => Assert.Equal(history[name], streamed[name]));
        Assert.Equal([8, 8], streamed["val_rows"]);

        Assert.Empty(Train(trainer => trainer.Fit(Batches(), options with { OnStep = e => e.Stop() })).History["loss"]);
        Assert.Equal(0, open);

        IEnumerable<Examples> Batches()
        {
            open++;
            try
            {
                for (int start = 0; start < 24; start += 8)
                {
                    yield return (X[start..(start + 8)], Y[start..(start + 8)]);
                }
            }
            finally
            {
                open--;
            }
        }
    }

    [Fact]
    public async Task ThreadsJoinedByACommunicatorReachTheWeightsOfOneTrainer()
    {
        const int Size = 3;
        using var barrier = new Barrier(Size);
        var buffers = new NDarray[Size];
        var options = new FitOptions { Epochs = 2, BatchSize = 11 };
        Layer[] models = [.. Enumerable.Range(0, Size).Select(_ => new Sequential(new Dense(4, 5), new Tanh(), new Dense(5, 3)))];
        var alone = new Sequential(new Dense(4, 5), new Tanh(), new Dense(5, 3));
        alone.LoadStateDict(models[0].StateDict());
        Fit(alone, null);

        await Task.WhenAll(models.Select((model, rank) => Task.Factory.StartNew(
            () => Fit(model, new Threads(rank, barrier, buffers)), default, TaskCreationOptions.LongRunning, TaskScheduler.Default)));
        Assert.All(models, model => Assert.Equal(Weights(models[0]), Weights(model)));
        Assert.All(Weights(alone).Zip(Weights(models[0])), pair => Assert.Equal(pair.First, pair.Second, 1e-5));

        void Fit(Layer model, ICommunicator? link) =>
            new Trainer(model, Losses.CrossEntropy, new SGD(model.Parameters(), 0.5), new() { Seed = 0, Communicator = link })
                .Fit(X, Y, options);
    }

    private static (double[] Weights, History History) Train(Func<Trainer, History> fit)
    {
        ND.Seed(0);
        var model = new Sequential(new Dense(4, 6), new BatchNorm(6), new Dropout(0.25), new Dense(6, 3));
        History history = fit(new(model, Losses.CrossEntropy, new Adam(model.Parameters(), lr: 0.05)));
        return (Weights(model), history);
    }

    private static double[] Weights(Layer model) => [.. model.StateDict().Values.SelectMany(array => array.AsType<double>().ToArray())];

    private sealed class Threads(int rank, Barrier barrier, NDarray[] buffers) : ICommunicator
    {
        public int Rank => rank;

        public int Size => buffers.Length;

        public void Sum(NDarray buffer) => Exchange(buffer, () => buffers.Aggregate((a, b) => a + b));

        public void Broadcast(NDarray buffer) => Exchange(buffer, () => buffers[0].Copy());

        private void Exchange(NDarray buffer, Func<NDarray> combine)
        {
            buffers[rank] = buffer;
            Meet();
            NDarray result = combine();
            Meet();
            buffer.SetAt([], result);
        }

        private void Meet() => Assert.True(barrier.SignalAndWait(TimeSpan.FromMinutes(1)), "Another rank has failed.");
    }
}
