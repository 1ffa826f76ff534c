namespace NDNet.IO;

/// <summary>Keeps the first bytes that are written to it, to be read back, and drops the rest.</summary>
internal sealed class HeadStream(int capacity) : PlainStream
{
    private readonly byte[] _head = new byte[capacity];
    private int _written, _read;

    public override bool CanWrite => true;

    public override void Write(ReadOnlySpan<byte> buffer) => _written += Copy(buffer, _head.AsSpan(_written));

    public override int Read(Span<byte> buffer)
    {
        int count = Copy(_head.AsSpan(_read.._written), buffer);
        _read += count;
        return count;
    }

    private static int Copy(ReadOnlySpan<byte> from, Span<byte> to)
    {
        int count = Math.Min(from.Length, to.Length);
        from[..count].CopyTo(to);
        return count;
    }
}
