using NDNet.Layers;
using NDNet.Storage;

namespace NDNet.Tests.Layers;

/// <summary>Small models and data, the same on every call.</summary>
internal static class Models
{
    public static NDarray<float> Wave(Shape shape, double step = 0.7) =>
        ND.Wrap(Enumerable.Range(1, (int)shape.Size).Select(i => (float)Math.Sin(step * i * i)).ToArray(), shape);

    public static NDarray<long> Labels(int rows) => ND.Wrap(Enumerable.Range(0, rows).Select(i => i % 3L).ToArray());

    public static float[] Floats(this NDarray array) => array.As<float>().ToArray();

    /// <summary>From (N, 1, 6, 6) to three classes.</summary>
    public static Sequential Cnn()
    {
        ND.Seed(0);
        return new(
            new Conv2D(1, 4, 3), new BatchNorm(4), new ReLU(), new MaxPool2D(2), new Flatten(), new Dropout(0.1), new Dense(16, 3));
    }

    public static Trainer TrainerOf(Layer model) =>
        new(model, Losses.CrossEntropy, new Adam(model.Parameters(), lr: 0.02), new() { Seed = 1 });

    public static byte[] Saved(Layer model, SaveOptions? options)
    {
        using var stream = new MemoryStream();
        ModelFile.Save(model, stream, options);
        return stream.ToArray();
    }

    public static Layer Load(byte[] file) => ModelFile.Load(new MemoryStream(file));

    /// <summary>Gives back all idle memory, as some seconds of rest would.</summary>
    public static void Settle()
    {
        Ledger.Collect();
        for (int period = 0; period < 4; period++)
        {
            IdleTimer.Tick();
        }
    }

    /// <summary>The bytes that ten warm calls allocate.</summary>
    public static long Allocated(Action action)
    {
        // Else a large arena that an earlier test left might be given back in the middle.
        Settle();
        Repeat();
        long before = GC.GetAllocatedBytesForCurrentThread();
        Repeat();
        return GC.GetAllocatedBytesForCurrentThread() - before;

        void Repeat()
        {
            for (int i = 0; i < 10; i++)
            {
                action();
            }
        }
    }
}

/// <summary>From (N, 4) to three classes, with every kind of member.</summary>
internal sealed class Block : Layer
{
    private readonly Layer _inner;
    private readonly Layer _head;
    private readonly NDarray _gain;
    private readonly NDarray _shift;

    public Block()
    {
        ND.Seed(0);
        _inner = AddLayer("inner", new Sequential(new Dense(4, 4), new BatchNorm(4), new Dropout(0.2)));
        _head = AddLayer("head", new Dense(4, 3));
        _gain = AddParameter("gain", ND.Ones([4]));
        _shift = AddBuffer("shift", Models.Wave([4]));
        AddMethod("embed", inputs => [Embed(inputs[0])]);
    }

    protected override NDarray Compute(NDarray x) => _head.Forward(Embed(x));

    private NDarray Embed(NDarray x) => (x + _inner.Forward(x - _shift) * _gain / Math.Sqrt(x.Shape[0])).Reshape(x.Shape[0], -1);
}

/// <summary>Two inputs of shape (N, 4), and two outputs.</summary>
internal sealed class Twins : Layer
{
    private readonly Layer _tower;

    public Twins() => _tower = AddLayer("tower", new Dense(4, 2));

    protected override IReadOnlyList<NDarray> Compute(IReadOnlyList<NDarray> inputs) =>
        [_tower.Forward(inputs[0]) - _tower.Forward(inputs[1]), inputs[0] * inputs[1]];
}
