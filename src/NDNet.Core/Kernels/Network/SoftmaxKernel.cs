using System.Numerics;
using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>Softmax, or its logarithm, of contiguous rows. Operands: result, input.</summary>
internal sealed unsafe class SoftmaxKernel<T>(long rows, long length, bool log) : Kernel, IRowwise
    where T : unmanaged, IFloatingPointIeee754<T>, IMinMaxValue<T>
{
    public override int? Outputs => 1;

    public long Rows => rows;

    public long Work => rows * (8 * length + 64);

    public long RowBytes(int operand) => length * sizeof(T);

    public override int Parts(int threads) => PartsFor(Work, rows, threads);

    public override void Run(byte** operands, int part, int parts)
    {
        var (first, last) = Share(rows, part, parts);
        RunRows(operands, first, last);
    }

    [MethodImpl(Hot)]
    public void RunRows(byte** operands, long first, long last)
    {
        for (long row = first, n = length; row < last; row++)
        {
            T* y = (T*)operands[0] + row * n, x = (T*)operands[1] + row * n;
            var largest = new Vector<T>(ReduceKernel<T, Functions.Maximum>.Fold(x, n));
            Exponentiate(y, x, n, largest);
            T sum = ReduceKernel<T, Functions.Add>.Fold(y, n);
            if (log)
            {
                Lanes.Each<T, Shift>(n, new(y, x, largest, new(T.Log(sum))));
            }
            else
            {
                Lanes.Each<T, Scale>(n, new(y, new(sum)));
            }
        }
    }

    // Apart from RunRows, to stay within the JIT's budget for inlining.
    [MethodImpl(Hot | MethodImplOptions.NoInlining)]
    private static void Exponentiate(T* y, T* x, long count, Vector<T> largest) => Lanes.Each<T, Decays>(count, new(y, x, largest));

    private readonly struct Decays(T* y, T* x, Vector<T> largest) : IVectorBody
    {
        [MethodImpl(Inline)]
        public void Step(long at, long n) => Lanes.Store(y + at, n, Functions.Decay(Lanes.Load(x + at, n) - largest));
    }

    private readonly struct Shift(T* y, T* x, Vector<T> largest, Vector<T> logSum) : IVectorBody
    {
        [MethodImpl(Inline)]
        public void Step(long at, long n) => Lanes.Store(y + at, n, Lanes.Load(x + at, n) - largest - logSum);
    }

    private readonly struct Scale(T* y, Vector<T> sum) : IVectorBody
    {
        [MethodImpl(Inline)]
        public void Step(long at, long n) => Lanes.Store(y + at, n, Lanes.Load(y + at, n) / sum);
    }
}
