using System.Numerics;
using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>
/// Sums a few weighted cells for each place of an (N, C, places) result. Operands: result and input, channels last; indices; weights.
/// </summary>
internal sealed unsafe class WeightedTakeKernel<T>(int[] result, long cells, long taps) : Kernel
    where T : unmanaged, IFloatingPointIeee754<T>
{
    private readonly long _images = result[0], _channels = result[1], _places = result[2];

    public override int Parts(int threads) =>
        PartsFor(_images * _places * taps * (_channels + Vector<T>.Count), _images * _places, threads);

    [MethodImpl(Hot)]
    public override void Run(byte** operands, int part, int parts)
    {
        var (first, last) = Share(_images * _places, part, parts);
        var (image, place) = Math.DivRem(first, _places);
        for (long line = first; line < last; line++)
        {
            long tap = image * taps * _places + place;
            T* y = (T*)operands[0] + line * _channels, x = (T*)operands[1] + image * cells * _channels;
            Lanes.Each<T, Body>(
                _channels, new(y, x, (long*)operands[2] + tap, (T*)operands[3] + tap, taps * _places, _places, cells, _channels));
            if (++place == _places)
            {
                place = 0;
                image++;
            }
        }
    }

    private readonly struct Body(T* y, T* x, long* indices, T* weights, long end, long step, long cells, long channels) : IVectorBody
    {
        [MethodImpl(Inline)]
        public void Step(long j, long n)
        {
            Vector<T> sum = Vector<T>.Zero;
            for (long tap = 0; tap < end; tap += step)
            {
                Vector<T> cell = (ulong)indices[tap] < (ulong)cells ? Lanes.Load(x + indices[tap] * channels + j, n) : Vector<T>.Zero;
                sum = Lanes.MultiplyAdd(cell, new(weights[tap]), sum);
            }

            Lanes.Store(y + j, n, sum);
        }
    }
}
