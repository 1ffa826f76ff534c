using System.Diagnostics;
using System.Numerics.Tensors;
using System.Text.Json;
using LLama;
using LLama.Common;
using LLama.Native;
using NDNet.Layers;

namespace NDNet.Benchmarks;

/// <summary>Greedy generation from the Llama that llama.py saves, in NDNet or in llama.cpp. It runs in the folder that holds it.</summary>
internal sealed class Generation
{
    private readonly Job _job = JsonSerializer.Deserialize<Job>(File.ReadAllText("llama.json"))!;
    private readonly Func<IEnumerable<long>> _generate;

    static Generation() => NativeLibraryConfig.All.WithLogCallback((_, _) => { });

    /// <summary>Narrow weights may lead to other ids, so only float32 is held to those of the job.</summary>
    public Generation(string library, string weights, int threads)
    {
        _generate = library == "ndnet" ? InNDNet(weights) : InLlamaCpp(weights, threads);
        long[] first = [.. _generate().Take(_job.First.Length)];
        if (weights == "float32" && !first.SequenceEqual(_job.First))
        {
            throw new InvalidOperationException($"{library} gave {string.Join(", ", first)}, not {string.Join(", ", _job.First)}.");
        }
    }

    /// <summary>The seconds for each token: those of the prompt, up to the first new id, or those that follow it.</summary>
    public double Measure(string name, double seconds)
    {
        if (name == "prompt")
        {
            return Timing.Time(() => _ = _generate().First(), seconds) / _job.Prompt.Length;
        }

        long[] times = [.. _generate().Select(_ => Stopwatch.GetTimestamp())];
        return Stopwatch.GetElapsedTime(times[0], times[^1]).TotalSeconds / (times.Length - 1);
    }

    /// <summary>The file in Q8_0 or Q4_0 is what llama.cpp's own quantizer makes.</summary>
    private static string Gguf(string weights)
    {
        // The quantizer does not look for the native library by itself.
        NativeApi.llama_empty_call();
        string path = $"llama-{weights}.gguf";
        LLamaFtype form = weights == "int8" ? LLamaFtype.MOSTLY_Q8_0 : LLamaFtype.MOSTLY_Q4_0;
        return File.Exists(path) || LLamaQuantizer.Quantize("llama-float32.gguf", path, form)
            ? path
            : throw new InvalidOperationException($"llama.cpp could not make {path}.");
    }

    private Func<IEnumerable<long>> InNDNet(string weights)
    {
        var predictor = new Predictor(ModelFile.Load($"llama-{weights}.ndnet"));
        var options = new GenerationOptions { MaxNewTokens = _job.NewTokens };
        return () => predictor.Stream(ND.Array<long>(_job.Prompt), options).Select(token => token.Id);
    }

    /// <summary>With its own defaults for the cache, which is float16, and for attention.</summary>
    private Func<IEnumerable<long>> InLlamaCpp(string weights, int threads)
    {
        var settings = new ModelParams(Gguf(weights)) { Threads = threads, BatchThreads = threads, ContextSize = 256, GpuLayerCount = 0 };
        LLamaContext context = LLamaWeights.LoadFromFile(settings).CreateContext(settings);
        var batch = new LLamaBatch();
        return Ids;

        IEnumerable<long> Ids()
        {
            context.NativeHandle.MemoryClear();
            long[] pending = _job.Prompt;
            for (int count = 0, fed = 0; count < _job.NewTokens; count++)
            {
                long id = Next(pending, fed);
                fed += pending.Length;
                pending = [id];
                yield return id;
            }
        }

        long Next(long[] ids, int position)
        {
            batch.Clear();
            foreach (var (index, id) in ids.Index())
            {
                batch.Add((int)id, position + index, LLamaSeqId.Zero, logits: index == ids.Length - 1);
            }

            return context.Decode(batch) == DecodeResult.Ok
                ? TensorPrimitives.IndexOfMax(context.NativeHandle.GetLogitsIth(ids.Length - 1))
                : throw new InvalidOperationException("llama.cpp could not decode.");
        }
    }

    internal sealed record Job(long[] Prompt, long[] First, int NewTokens);
}
