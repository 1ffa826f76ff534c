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
            for (long j = 0; j < n; j += Vector<T>.Count)
            {
                Lanes.Store(y + j, n - j, Functions.Exp.Apply(Lanes.Load(x + j, n - j, largest) - largest));
            }

            T sum = ReduceKernel<T, Functions.Add>.Fold(y, n);
            var total = new Vector<T>(log ? T.Log(sum) : sum);
            for (long j = 0; j < n; j += Vector<T>.Count)
            {
                Lanes.Store(y + j, n - j, log ? Lanes.Load(x + j, n - j) - largest - total : Lanes.Load(y + j, n - j) / total);
            }
        }
    }
}
