using NDNet.Autograd;

namespace NDNet.Interop;

/// <summary>A Python function, by a number under which Python holds it weakly. It runs on the calling thread.</summary>
internal sealed unsafe class PythonFunction(long id)
{
    private const int Returned = 0, Interrupted = 2;

    [ThreadStatic]
    private static object? t_answer;

    public static delegate* unmanaged<long, long, int> Dispatch { get; set; }

    /// <summary>Python calls this with a function's result, just before the function returns.</summary>
    public static void Answer(object? value) => t_answer = value;

    /// <summary>Or this, with its exception's message and the user's line that raised it.</summary>
    public static void Fail(string message, string? line)
    {
        t_answer = message;
        if (Recorder.Current?.Refusal?.Place is { Line: null } place)
        {
            place.Line = line;
        }
    }

    public T Call<T>(params object?[] arguments)
    {
        // A signal's handler may call this just after an outer function has given its answer.
        object? outer = t_answer;
        t_answer = null;
        int status = Dispatch(id, ReplyWriter.Pack(arguments));
        object? answer = t_answer;
        t_answer = outer;
        return status switch
        {
            Returned => Conversions.To<T>(answer, "The result of a Python function"),
            Interrupted => throw new PythonInterrupt(),
            _ => throw new PythonException(answer as string),
        };
    }
}

/// <summary>
/// Carries a Python exception, which Python has kept, out through the C# frames so that it can be raised again as itself.
/// </summary>
internal sealed class PythonException(string? message) : Exception(message);

/// <summary>The same for KeyboardInterrupt and SystemExit, which nothing may take for an ordinary failure.</summary>
internal sealed class PythonInterrupt() : OperationCanceledException("Python was interrupted.");
