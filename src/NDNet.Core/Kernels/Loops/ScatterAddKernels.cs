using System.Numerics;
using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>
/// The adjoint of <see cref="GatherKernel{TIndex}"/>. Operands: values, target (with stride 0 along the axis), indices.
/// It runs on one thread, so that repeated indices add up in one order.
/// </summary>
internal sealed unsafe class ScatterAddKernel<T, TIndex>(StridedLoop loop, TIndex axis) : Kernel
    where T : unmanaged, INumber<T>
    where TIndex : struct, IIndexReader
{
    public override void Run(byte** operands, int part, int parts)
    {
        var body = new Body(loop.Stride(0, 0), loop.Stride(0, 1), loop.Stride(0, 2), axis);
        loop.Walk(operands, 0, loop.Count, ref body);
    }

    internal readonly struct Body(long fromStride, long toStride, long indexStride, TIndex axis) : IRowBody
    {
        [MethodImpl(Hot)]
        public void Row(byte** at, long count)
        {
            long i = 0;
            if (indexStride == 0 && fromStride == sizeof(T) && toStride == sizeof(T))
            {
                T* from = (T*)at[0], to = (T*)(at[1] + axis.Offset(at[2]));
                for (; i + Vector<T>.Count <= count; i += Vector<T>.Count)
                {
                    (Vector.Load(to + i) + Vector.Load(from + i)).Store(to + i);
                }
            }

            for (; i < count; i++)
            {
                *(T*)(at[1] + i * toStride + axis.Offset(at[2] + i * indexStride)) += *(T*)(at[0] + i * fromStride);
            }
        }
    }
}

/// <summary>
/// Numbers the indices that occur more than a limit of times, and gives the others −1. Operands: for each index its
/// int64 number; an int64 count for each place; the indices. All are dense.
/// </summary>
/// <param name="count">How many indices there are.</param>
/// <param name="limit">The most times that an index which is not frequent occurs.</param>
/// <param name="step">The bytes from one place to the next.</param>
/// <param name="axis">What reads an index.</param>
internal sealed unsafe class FrequentIndexKernel<TIndex>(long count, long limit, long step, TIndex axis) : Kernel
    where TIndex : struct, IIndexReader
{
    public override void Run(byte** operands, int part, int parts)
    {
        long* numbers = (long*)operands[0], counts = (long*)operands[1], indices = (long*)operands[2];
        for (long i = 0; i < count; i++)
        {
            // Only the counts in use are cleared, so a large table costs no more than a small one.
            numbers[i] = axis.Offset((byte*)(indices + i)) / step;
            counts[numbers[i]] = 0;
        }

        for (long i = 0; i < count; i++)
        {
            counts[numbers[i]]++;
        }

        // A frequent place's count gives way to the complement of its number, which is negative.
        long next = 0;
        for (long i = 0; i < count; i++)
        {
            long* place = counts + numbers[i];
            if (*place > limit)
            {
                *place = ~next;
                next++;
            }

            numbers[i] = *place < 0 ? ~*place : -1;
        }
    }
}

/// <summary>
/// As <see cref="ScatterAddKernel{T, TIndex}"/>, with Kahan's summation at the frequent indices. Further operands: their rounding
/// errors so far, which start as zeros, and the numbers from a <see cref="FrequentIndexKernel{TIndex}"/>.
/// </summary>
/// <param name="loop">The walk over all five.</param>
/// <param name="axis">What reads an index.</param>
/// <param name="errorBytes">The size of one index's errors.</param>
internal sealed unsafe class CompensatedScatterAddKernel<T, TIndex>(StridedLoop loop, TIndex axis, long errorBytes) : Kernel
    where T : unmanaged, INumber<T>
    where TIndex : struct, IIndexReader
{
    public override void Run(byte** operands, int part, int parts)
    {
        var body = new Body(loop, axis, errorBytes);
        loop.Walk(operands, 0, loop.Count, ref body);
    }

    private readonly struct Body(StridedLoop loop, TIndex axis, long errorBytes) : IRowBody
    {
        private readonly long _fromStride = loop.Stride(0, 0), _toStride = loop.Stride(0, 1), _indexStride = loop.Stride(0, 2);
        private readonly long _errorStride = loop.Stride(0, 3), _numberStride = loop.Stride(0, 4);

        [MethodImpl(Hot)]
        public void Row(byte** at, long count)
        {
            if (_numberStride == 0 && *(long*)at[4] < 0)
            {
                new ScatterAddKernel<T, TIndex>.Body(_fromStride, _toStride, _indexStride, axis).Row(at, count);
                return;
            }

            bool isDense = _numberStride == 0 && _fromStride == sizeof(T) && _toStride == sizeof(T) && _errorStride == sizeof(T);
            for (long i = isDense ? AddVectors(at, count) : 0; i < count; i++)
            {
                T* to = (T*)(at[1] + i * _toStride + axis.Offset(at[2] + i * _indexStride));
                T term = *(T*)(at[0] + i * _fromStride);
                long number = *(long*)(at[4] + i * _numberStride);
                if (number < 0)
                {
                    *to += term;
                    continue;
                }

                T* error = (T*)(at[3] + i * _errorStride + number * errorBytes);
                term -= *error;
                T sum = *to + term, lost = sum - *to - term;
                *error = T.IsFinite(lost) ? lost : T.Zero;
                *to = sum;
            }
        }

        /// <summary>Returns how many elements it has done.</summary>
        [MethodImpl(Hot)]
        private long AddVectors(byte** at, long count)
        {
            T* from = (T*)at[0], to = (T*)(at[1] + axis.Offset(at[2])), error = (T*)(at[3] + *(long*)at[4] * errorBytes);
            long i = 0;
            for (; i + Vector<T>.Count <= count; i += Vector<T>.Count)
            {
                Vector<T> before = Vector.Load(to + i), term = Vector.Load(from + i) - Vector.Load(error + i);
                Vector<T> sum = before + term, lost = sum - before - term;
                (lost & Vector.IsFinite(lost)).Store(error + i);
                sum.Store(to + i);
            }

            return i;
        }
    }
}
