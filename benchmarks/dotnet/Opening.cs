using System.Diagnostics;
using Microsoft.ML.OnnxRuntime;
using NDNet.Layers;
using NDNet.Onnx;

namespace NDNet.Benchmarks;

/// <summary>Opens all-MiniLM-L6-v2 from its ONNX file, as the first thing that a process does with either library.</summary>
internal static class Opening
{
    private const string Model = "minilm.onnx";

    /// <summary>The seconds that it takes or, for a case that asks for memory, the bytes that the process has held at most.</summary>
    public static double Measure(string library, string name, int threads)
    {
        long start = Stopwatch.GetTimestamp();
        object opened = library == "ndnet" ? InNDNet() : InOnnxRuntime(threads);
        double seconds = Stopwatch.GetElapsedTime(start).TotalSeconds;
        using var process = Process.GetCurrentProcess();
        double figure = name.Contains("memory", StringComparison.Ordinal) ? process.PeakWorkingSet64 : seconds;
        (opened as IDisposable)?.Dispose();
        return figure;
    }

    private static Layer InNDNet() => OnnxFile.Load(Model, new() { OnWarning = _ => { } });

    private static InferenceSession InOnnxRuntime(int threads)
    {
        using var options = new SessionOptions { IntraOpNumThreads = threads };
        return new(Model, options);
    }
}
