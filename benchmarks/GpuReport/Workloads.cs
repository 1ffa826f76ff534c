using System.Text.Json.Nodes;
using NDNet.Layers;

namespace NDNet.Benchmarks;

/// <summary>NDNet's side of the timings, as side_cuda.py is PyTorch's. gpu_cases.py has written the cases to cases.json.</summary>
internal sealed class Workloads(Device device)
{
    private const int Classes = 10, Batches = 32;

    public static string Folder => AppContext.BaseDirectory;

    public static (string Task, string Title)[] Titles =>
    [
        ("train", "A training step, from a batch on the host to its loss"),
        ("predict", "A prediction, from the host to the host"),
        ("gemm", $"{Calls} matrix products, and reading one number"),
        ("arrays", $"{Calls} array operations, and reading one number"),
    ];

    private static JsonNode Cases => field ??= JsonNode.Parse(File.ReadAllText(Path.Join(Folder, "cases.json")))!;

    private static int Calls => (int)Cases["calls"]!;

    public static IEnumerable<string> Names(string task) => Cases[task]!.AsObject().Select(each => each.Key);

    /// <summary>Beside the timed tasks, "size" gives the numbers of a predicted network's parameters and outputs.</summary>
    public void Serve()
    {
        Console.WriteLine("\"NDNet\"");
        while (Console.ReadLine() is { } line)
        {
            JsonNode request = JsonNode.Parse(line)!;
            string task = (string)request[0]!, name = (string)request[2]![0]!;
            ND.Seed(0);
            Console.WriteLine(task == "size" ? SizeOf(name) : $"[{Timing.Time(Prepare(task, name), (double)request[1]!)}]");
        }
    }

    private static string SizeOf(string name)
    {
        JsonNode network = Cases["predict"]![name]!;
        Layer model = Networks.Build(network["layers"]!).Eval();
        return $"[{model.Parameters().Sum(parameter => parameter.Size)}, {new Predictor(model).Run(Batch(network).X).Size}]";
    }

    private static (NDarray X, NDarray Y) Batch(JsonNode network)
    {
        int symbols = (int)network["symbols"]!;
        Shape shape = [(int)network["batch"]!, .. network["row"]!.AsArray().GetValues<int>()];
        return symbols > 0
            ? (ND.Random.Integers(shape, 0, symbols), ND.Random.Integers(shape, 0, symbols))
            : (ND.Random.Normal(shape, dtype: DType.Float32), ND.Random.Integers([shape[0]], 0, Classes));
    }

    private static NDarray Loss(NDarray logits, NDarray labels) =>
        Losses.CrossEntropy(logits.Reshape(-1, logits.Shape[^1]), labels.Reshape(-1));

    private static Action Queued(Func<NDarray> call) => () =>
    {
        for (int i = 1; i < Calls; i++)
        {
            call();
        }

        call().Reshape(-1)[0].Item();
    };

    private Action Prepare(string task, string name) => task switch
    {
        "train" => Train(Cases[task]![name]!),
        "predict" => Predict(Cases[task]![name]!),
        "gemm" => Queued(new Product(name, device).Multiply),
        _ => Queued(Operation(Cases[task]![name]!)),
    };

    private Action Train(JsonNode network)
    {
        Layer model = Networks.Build(network["layers"]!);
        Optimizer optimizer = (string)network["optimizer"]! == "AdamW" ? new AdamW(model.Parameters()) : new Adam(model.Parameters());
        var trainer = new Trainer(model, Loss, optimizer, new() { Device = device });
        (NDarray X, NDarray Y)[] batches = [.. Enumerable.Range(0, Batches).Select(_ => Batch(network))];
        int step = 0;
        return () =>
        {
            var (x, y) = batches[step++ % Batches];
            trainer.Step(x, y);
        };
    }

    private Action Predict(JsonNode network)
    {
        var predictor = new Predictor(Networks.Build(network["layers"]!).Eval(), new() { Device = device });
        NDarray x = Batch(network).X;
        return () => predictor.Run(x).ToDevice(Device.Cpu);
    }

    private Func<NDarray> Operation(JsonNode operation)
    {
        int side = (int)operation["side"]!;
        NDarray a = Matrix(), b = Matrix(), row = b[0];
        return (string)operation["name"]! switch
        {
            "add" => () => a + b,
            "broadcast add" => () => a + row,
            "exp" => () => a.Exp(),
            "tanh" => () => a.Tanh(),
            "sum axis 0" => () => a.Sum(0),
            "sum axis 1" => () => a.Sum(1),
            "transposed copy" => () => a.Transpose().Copy(),
            var name => throw new InvalidDataException($"There is no operation '{name}'."),
        };

        NDarray Matrix() => ND.Random.Normal([side, side], dtype: DType.Float32).ToDevice(device);
    }
}
