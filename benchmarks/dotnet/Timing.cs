using System.Diagnostics;

namespace NDNet.Benchmarks;

/// <summary>Times a call as worker.py does.</summary>
internal static class Timing
{
    /// <summary>The median time of a call, after as long again to warm up.</summary>
    public static double Time(Action call, double seconds)
    {
        call();
        var times = new List<long>();
        for (int pass = 0; pass < 2; pass++)
        {
            times.Clear();
            long end = Stopwatch.GetTimestamp() + (long)(seconds * Stopwatch.Frequency), start;
            while ((start = Stopwatch.GetTimestamp()) < end)
            {
                call();
                times.Add(Stopwatch.GetTimestamp() - start);
            }
        }

        times.Sort();
        return (double)times[times.Count / 2] / Stopwatch.Frequency;
    }
}
