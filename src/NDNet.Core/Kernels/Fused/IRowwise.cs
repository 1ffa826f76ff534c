namespace NDNet.Kernels;

/// <summary>
/// A kernel each of whose rows of output depends on the same row of its contiguous inputs alone, such as a reduction of the last
/// axis. A <see cref="FusedLoop"/> can run it on a few rows at a time, between elementwise functions.
/// </summary>
internal unsafe interface IRowwise
{
    /// <summary>Zero if this instance cannot be run by rows.</summary>
    long Rows { get; }

    /// <summary>The simple element operations in all of it.</summary>
    long Work { get; }

    /// <summary>The size of an operand's rows; zero for one that all rows read whole.</summary>
    long RowBytes(int operand);

    /// <summary>The size of an operand that has rows. The last of those may be short.</summary>
    long Bytes(int operand) => Rows * RowBytes(operand);

    void RunRows(byte** operands, long first, long last);
}
