namespace NDNet;

/// <summary>Tells of work that went on, but not wholly as asked, such as a file read in part or an op that a device lacks.</summary>
public static class Warnings
{
    /// <summary>Is told each warning, on the thread that met it. With no handler, warnings go to standard error.</summary>
    public static event Action<string>? Issued;

    internal static void Warn(string message) => (Issued ?? Console.Error.WriteLine)(message);
}
