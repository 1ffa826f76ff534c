using System.Numerics;
using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>Consecutive int64 numbers. Operands: result, the first number.</summary>
internal sealed unsafe class CountKernel(long count) : Kernel
{
    [MethodImpl(Hot)]
    public override void Run(byte** operands, int part, int parts)
    {
        long first = *(long*)operands[1];
        for (long i = 0; i < count; i++)
        {
            ((long*)operands[0])[i] = first + i;
        }
    }
}

/// <summary>Sets one bool in each row. Operands: result, all false; int64 labels.</summary>
internal sealed unsafe class OneHotKernel(long count, long classes) : Kernel
{
    public static ArgumentException OutOfRange(long label, long classes) =>
        Errors.Value($"label {label} is out of range: labels run from 0 to {classes - 1}.");

    [MethodImpl(Hot)]
    public override void Run(byte** operands, int part, int parts)
    {
        for (long i = 0; i < count; i++)
        {
            long label = ((long*)operands[1])[i];
            operands[0][i * classes + ((ulong)label < (ulong)classes ? label : throw OutOfRange(label, classes))] = 1;
        }
    }
}

/// <summary>
/// Lists each element's position as often as its count says. Operands: int64 result of shape (rank, total), row-major counts.
/// It stops at the total, since another thread may have changed the counts after they were added up.
/// </summary>
internal sealed unsafe class PositionsKernel<T>(int[] lengths, long size, long total) : Kernel
    where T : unmanaged, IBinaryInteger<T>
{
    [MethodImpl(Hot)]
    public override void Run(byte** operands, int part, int parts)
    {
        long* result = (long*)operands[0];
        for (long i = 0, done = 0; i < size; i++)
        {
            for (long left = Math.Min(long.CreateTruncating(((T*)operands[1])[i]), total - done); left > 0; left--, done++)
            {
                long rest = i;
                for (int axis = lengths.Length - 1; axis > 0; axis--)
                {
                    (rest, result[axis * total + done]) = Math.DivRem(rest, lengths[axis]);
                }

                result[done] = rest;
            }
        }
    }
}
