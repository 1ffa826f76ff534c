namespace NDNet.Layers;

/// <summary>Refuses a change to a setting on which the arrays of a layer or an optimizer depend.</summary>
internal static class FixedSetting
{
    public static void Keep<T>(string kind, string name, T now, T wanted)
    {
        if (!EqualityComparer<T>.Default.Equals(now, wanted))
        {
            throw Refusal(kind, name);
        }
    }

    public static ArgumentException Refusal(string kind, string name) =>
        Errors.Value($"{kind}: {name} cannot change. Make a new {kind} with the value that you want.");
}
