using System.Text.Json;
using NDNet.Layers;

namespace NDNet.Interop;

/// <summary>Takes what Python's lengths record while a model is saved. A formula is JSON, and a log goes by its serial number.</summary>
internal static class LengthFacade
{
    /// <summary>The log, and the array's number in its formulas. Null if the array's lengths are not followed.</summary>
    public static object? Identify(NDarray x) => LengthLog.Current is { } log && log.Follow(x.Value) is { } id ? (log.Serial, id) : null;

    public static void AddGuard(long serial, string condition, bool holds) => Find(serial)?.AddComparison(Parse(condition), holds);

    public static void AddResult(long serial, string result, long[] hints)
    {
        Find(serial)?.AddResult(Parse(result));
        Find(serial)?.Hints.UnionWith(hints);
    }

    private static LengthLog? Find(long serial) => LengthLog.Current is { } log && log.Serial == serial ? log : null;

    private static Formula Parse(string json)
    {
        using var document = JsonDocument.Parse(json, new() { MaxDepth = DescriptionReader.MaxDepth });
        return Formula.Read(document.RootElement);
    }
}
