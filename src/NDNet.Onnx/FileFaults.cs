namespace NDNet.Onnx;

/// <summary>
/// Gives one kind of error for a bad file, whichever stage meets the fault. No schema is checked beforehand, so a node with the wrong
/// number of something may get as far as the code that indexes it.
/// </summary>
internal static class FileFaults
{
    public static T Report<T>(Func<T> stage)
    {
        try
        {
            return stage();
        }
        catch (OutOfMemoryException error)
        {
            throw Errors.File($"the model does not fit in memory. {error.Message}", error);
        }
        catch (InsufficientExecutionStackException error)
        {
            throw Errors.File($"the model's subgraphs, or its arithmetic on shapes, nest too deeply.", error);
        }
        catch (Exception error) when (error is ArgumentException or ArithmeticException or IndexOutOfRangeException or InvalidCastException
            or KeyNotFoundException or (InvalidOperationException and not ObjectDisposedException))
        {
            throw Errors.File($"the model is malformed. {error.Message}", error);
        }
    }
}
