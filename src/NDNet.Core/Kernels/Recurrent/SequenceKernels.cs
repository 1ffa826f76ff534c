using System.Numerics;
using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>
/// The product with a diagonal recurrent weight, of <paramref name="blocks"/> vectors end to end. Forward, each block of the
/// result gains its vector times the input; backward, the result gains the sum of those products. Strides count elements.
/// Operands: result, input, weight.
/// </summary>
internal sealed unsafe class DiagonalKernel<T>(long rows, int hidden, int blocks, long toStride, long fromStride, bool backward)
    : RowKernel
    where T : unmanaged, INumber<T>
{
    public override void Run(byte** operands, int part, int parts) => RunRows(operands, 0, rows);

    [MethodImpl(Hot)]
    public override void RunRows(byte** operands, long top, long bottom)
    {
        for (long row = top, n = hidden; row < bottom; row++)
        {
            for (long block = 0; block < blocks; block++)
            {
                T* to = (T*)operands[0] + row * toStride + (backward ? 0 : block * n), weight = (T*)operands[2] + block * n;
                T* from = (T*)operands[1] + row * fromStride + (backward ? block * n : 0);
                RowMath<T>.AddProduct(to, weight, from, n);
            }
        }
    }
}

/// <summary>
/// Checks int64 lengths, and marks the steps within them. Operands: a copy of them, a bool (steps, batch) mask, the lengths.
/// </summary>
internal sealed unsafe class LengthsKernel(int steps, int batch) : Kernel
{
    public static ArgumentException BadLength(long? row, long length, int steps) => Errors.Value(
        $"{(row is null ? "a row" : $"row {row}")} has length {length}, but lengths must be from 1 to {steps}, the number of steps.");

    public override void Run(byte** operands, int part, int parts)
    {
        for (long row = 0; row < batch; row++)
        {
            long length = ((long*)operands[0])[row] = ((long*)operands[2])[row];
            if (length < 1 || length > steps)
            {
                throw BadLength(row, length, steps);
            }

            for (long t = 0; t < steps; t++)
            {
                operands[1][t * batch + row] = t < length ? (byte)1 : (byte)0;
            }
        }
    }
}
