using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>
/// Copies (batch, heads, time, features) into a row-major cache that is longer in time, each row from a place of its own.
/// Operands: the cache, the new steps, and the int64 places.
/// </summary>
/// <param name="shape">That of the new steps.</param>
/// <param name="strides">Theirs, in elements.</param>
/// <param name="capacity">The cache's length in time.</param>
internal sealed unsafe class CacheAppendKernel<T>(int[] shape, long[] strides, int capacity) : Kernel
    where T : unmanaged
{
    public override int? Outputs => 1;

    private long AllHeads => (long)shape[0] * shape[1];

    public override int Parts(int threads) => PartsFor(AllHeads * shape[2] * shape[3], AllHeads, threads);

    [MethodImpl(Hot)]
    public override void Run(byte** operands, int part, int parts)
    {
        int heads = shape[1], steps = shape[2], features = shape[3];
        var (first, end) = Share(AllHeads, part, parts);
        for (long head = first; head < end; head++)
        {
            long row = head / heads, place = ((long*)operands[2])[row];
            if (place < 0 || place > capacity - steps)
            {
                throw Errors.Value($"a cache of {capacity} steps has no room for {steps} at {place}.");
            }

            T* to = (T*)operands[0] + (head * capacity + place) * features;
            T* from = (T*)operands[1] + row * strides[0] + head % heads * strides[1];
            for (int step = 0; step < steps; step++)
            {
                CopyStep(to + (long)step * features, from + step * strides[2], features, strides[3]);
            }
        }
    }

    [MethodImpl(Inline)]
    private static void CopyStep(T* to, T* from, int features, long stride)
    {
        if (stride == 1)
        {
            new ReadOnlySpan<T>(from, features).CopyTo(new(to, features));
            return;
        }

        for (int feature = 0; feature < features; feature++)
        {
            to[feature] = from[feature * stride];
        }
    }
}
