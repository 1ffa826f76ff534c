namespace NDNet.Diagnostics;

/// <summary>Tells the user of something that went on, but not wholly as asked.</summary>
internal static class Warnings
{
    /// <summary>Where warnings go: to standard error, unless the host has a way of its own, as Python has.</summary>
    public static Action<string> Sink { get; set; } = message => Console.Error.WriteLine($"NDNet: {message}");

    public static void Warn(FormattableString message) => Sink(FormattableString.Invariant(message));
}
