using NDNet.IO;

namespace NDNet.Text;

/// <summary>Ends a text that comes in parts before the first of some strings.</summary>
internal sealed class StopSequences(IEnumerable<string>? stops)
{
    public string[] Stops { get; } = [.. (stops ?? []).Select(Checked)];

    /// <summary>Gives the text on, holding back only what may turn out to begin a stop. No part is empty or splits a character.</summary>
    /// <param name="parts">Each has whole characters. None is asked for after a stop.</param>
    /// <param name="onStop">Is called if one is found.</param>
    public IEnumerable<string> Cut(IEnumerable<string> parts, Action? onStop = null)
    {
        string held = "";
        foreach (string part in parts)
        {
            string text = held + part;
            int? stop = Stops.Select(stop => text.IndexOf(stop, StringComparison.Ordinal)).Where(at => at >= 0).Min(at => (int?)at);
            int safe = stop ?? StartOfPossibleStop(text);
            if (safe > 0)
            {
                yield return text[..safe];
            }

            if (stop is not null)
            {
                onStop?.Invoke();
                yield break;
            }

            held = text[safe..];
        }

        if (held != "")
        {
            yield return held;
        }
    }

    private static string Checked(string stop)
    {
        Require(Names.Checked(stop, "generate: a stop") != "", $"generate: a stop must not be empty.");
        return stop;
    }

    private int StartOfPossibleStop(string text)
    {
        int start = 0;
        while (start < text.Length && !Array.Exists(Stops, stop => stop.AsSpan().StartsWith(text.AsSpan(start))))
        {
            start++;
        }

        return start;
    }
}
