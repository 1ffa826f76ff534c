using System.Collections.Concurrent;
using System.Text.Json;
using System.Text.Json.Nodes;
using Microsoft.ML.OnnxRuntime;
using NDNet.Layers;
using static NDNet.Benchmarks.Timing;

namespace NDNet.Benchmarks;

/// <summary>A side of run.py's comparisons, as worker.py is in Python. It runs in the folder that holds the saved models.</summary>
internal static class Worker
{
    public static void Serve(string library, int threads, string prefix)
    {
        ND.Threads = threads;
        Mkl? mkl = library == "mkl" ? new(prefix) : null;
        ConcurrentDictionary<string, Generation> generations = [];
        string title = mkl?.Title ?? library switch
        {
            "ndnet" => "NDNet",
            "llamacpp" => "llama.cpp",
            _ => $"ONNX Runtime {OrtEnv.Instance().GetVersionString()}",
        };
        Console.WriteLine(JsonSerializer.Serialize(title));
        while (Console.ReadLine() is { } line)
        {
            JsonNode request = JsonNode.Parse(line)!;
            double seconds = (double)request[1]!;
            Console.WriteLine(JsonSerializer.Serialize(request[2]!.AsArray().GetValues<string>().Select(name => (string?)request[0] switch
            {
                "gemm" => Time(mkl is null ? InNDNet(new(name)) : mkl.Bind(new(name)), seconds),
                "open" => Opening.Measure(library, name, threads),
                "generate" => Generate(name.Split(", "), seconds),
                _ => library == "ndnet" ? Predict(name, seconds) : PredictInOnnxRuntime(name, seconds, threads),
            })));
        }

        // A case is named by its weights and its phase.
        double Generate(string[] name, double seconds) =>
            generations.GetOrAdd(name[0], weights => new(library, weights, threads)).Measure(name[1], seconds);
    }

    private static Action InNDNet(Product product) => () => product.Multiply();

    private static double Predict(string name, double seconds)
    {
        var (predictor, row) = (new Predictor(ModelFile.Load($"{name}.ndnet")), Npy.Read<float>($"{name}.npy"));
        float[] input = row.ToArray(), output = new float[10];
        int[] shape = [.. row.Shape];
        return Time(() => predictor.Run(input, shape, output), seconds);
    }

    private static double PredictInOnnxRuntime(string name, double seconds, int threads)
    {
        NDarray<float> row = Npy.Read<float>($"{name}.npy");
        using var options = new SessionOptions { IntraOpNumThreads = threads };
        using var session = new InferenceSession($"{name}.onnx", options);
        using var input = OrtValue.CreateTensorValueFromMemory(row.ToArray(), [.. row.Shape.Select(length => (long)length)]);
        using var output = OrtValue.CreateTensorValueFromMemory(new float[10], [1, 10]);
        using var run = new RunOptions();
        using OrtIoBinding binding = session.CreateIoBinding();
        binding.BindInput(session.InputNames[0], input);
        binding.BindOutput(session.OutputNames[0], output);
        return Time(() => session.RunWithBinding(run, binding), seconds);
    }
}
