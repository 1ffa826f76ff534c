namespace NDNet.Interop;

/// <summary>Says which Python exception stands for a .NET one.</summary>
internal static class Failures
{
    /// <summary>The exception's name in Python, and its message.</summary>
    public static (string Kind, string Message) Describe(Exception error) => error switch
    {
        PythonException or PythonInterrupt => ("callback", error.Message),
        ArgumentException => ($"{Errors.KindOf(error)}Error", error.Message),
        InvalidDataException => ("ValueError", error.Message),
        NotFiniteNumberException => ("FloatingPointError", error.Message),
        OutOfMemoryException or OverflowException => ("MemoryError", error.Message),
        InsufficientExecutionStackException => ("RecursionError", "The layers are nested too deeply, or call themselves without end."),
        FileNotFoundException or DirectoryNotFoundException => ("FileNotFoundError", error.Message),
        UnauthorizedAccessException => ("PermissionError", error.Message),
        IOException => ("OSError", error.Message),
        OperationCanceledException => ("CancelledError", error.Message),
        InvalidOperationException => ("RuntimeError", error.Message),
        _ => ("RuntimeError", $"{error.GetType().Name}: {error.Message}"),
    };
}
