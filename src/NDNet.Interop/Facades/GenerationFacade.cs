using System.Diagnostics;
using NDNet.Layers;

namespace NDNet.Interop;

/// <summary>Generation in stretches, between which Python can take Ctrl-C.</summary>
internal static class GenerationFacade
{
    private static readonly TimeSpan Stretch = TimeSpan.FromSeconds(0.1);

    public static TokenGeneration Start(Predictor predictor, NDarray ids, GenerationOptions options) => new(predictor, ids, options);

    /// <summary>Goes on for a stretch. Gives the result, ready for NumPy, or null if there is more to do.</summary>
    public static object? Advance(TokenGeneration generation)
    {
        long start = Stopwatch.GetTimestamp();
        while (!generation.IsDone && Stopwatch.GetElapsedTime(start) < Stretch)
        {
            generation.Step();
        }

        return generation.IsDone ? ArrayFacade.Export(generation.Result()) : null;
    }

    /// <summary>Calls the model once, and gives each new id with its row; null if there is nothing more to do.</summary>
    public static (int Row, long Id)[]? Step(TokenGeneration generation)
    {
        if (generation.IsDone)
        {
            return null;
        }

        generation.Step();
        return [.. generation.Fresh.Select(token => (token.Row, token.Id))];
    }
}
