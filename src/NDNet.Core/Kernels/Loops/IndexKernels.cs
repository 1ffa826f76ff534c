using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>Reads an int64 index as a distance in bytes.</summary>
internal unsafe interface IIndexReader
{
    long Offset(byte* at);
}

/// <summary>Reads what an <see cref="OffsetKernel"/> has left.</summary>
internal readonly unsafe struct CheckedOffsets : IIndexReader
{
    public long Offset(byte* at) => *(long*)at;
}

/// <summary>The axis that an int64 index operand selects along. Every index is checked as it is read.</summary>
internal readonly unsafe struct IndexedAxis(int axis, long length, long stride) : IIndexReader
{
    [MethodImpl(Kernel.Inline)]
    public long Offset(byte* at)
    {
        long index = *(long*)at, wrapped = index < 0 ? index + length : index;
        return (ulong)wrapped < (ulong)length ? wrapped * stride : throw OutOfBounds(index, axis, length);
    }

    public ArgumentException OutOfBounds(long index) => OutOfBounds(index, axis, length);

    /// <summary>Static, so that a loop can keep the axis in registers.</summary>
    private static ArgumentException OutOfBounds(long index, int axis, long length) =>
        Errors.Index($"index {index} is out of bounds for axis {axis} with size {length}.");
}

/// <summary>Adds one axis's share to offsets in bytes. Operands: int64 offsets, indices.</summary>
internal sealed unsafe class OffsetKernel(StridedLoop loop, IndexedAxis axis) : Kernel
{
    public override void Run(byte** operands, int part, int parts)
    {
        var body = new Body(loop.Stride(0, 0), loop.Stride(0, 1), axis);
        loop.Walk(operands, 0, loop.Count, ref body);
    }

    private readonly struct Body(long toStride, long indexStride, IndexedAxis axis) : IRowBody
    {
        [MethodImpl(Hot)]
        public void Row(byte** at, long count)
        {
            for (long i = 0; i < count; i++)
            {
                *(long*)(at[0] + i * toStride) += axis.Offset(at[1] + i * indexStride);
            }
        }
    }
}

/// <summary>Picks elements along one axis. Operands: result, source (with stride 0 along that axis), indices.</summary>
internal sealed unsafe class GatherKernel<TIndex>(int size, StridedLoop loop, TIndex axis) : Kernel
    where TIndex : struct, IIndexReader
{
    public override int Parts(int threads) => PartsFor(loop.Count, loop.Count, threads);

    public override void Run(byte** operands, int part, int parts)
    {
        var (start, end) = Share(loop.Count, part, parts);
        var body = new Body(size, loop.Stride(0, 0), loop.Stride(0, 1), loop.Stride(0, 2), axis);
        loop.Walk(operands, start, end, ref body);
    }

    private readonly struct Body(int size, long toStride, long fromStride, long indexStride, TIndex axis) : IRowBody
    {
        [MethodImpl(Hot)]
        public void Row(byte** at, long count)
        {
            if (indexStride == 0)
            {
                Mover.Row(size, at[0], toStride, at[1] + axis.Offset(at[2]), fromStride, count);
            }
            else if (size == sizeof(float))
            {
                Pick(sizeof(float), at, count);
            }
            else
            {
                Pick(size, at, count);
            }
        }

        /// <summary>A constant size drops the choice from the loop, and locals are not read again after each store.</summary>
        [MethodImpl(Inline)]
        private void Pick(int bytes, byte** at, long count)
        {
            byte* to = at[0], from = at[1], index = at[2];
            long toStep = toStride, fromStep = fromStride, indexStep = indexStride;
            TIndex reader = axis;
            for (long i = 0; i < count; i++, to += toStep, from += fromStep, index += indexStep)
            {
                Mover.One(bytes, to, from + reader.Offset(index));
            }
        }
    }
}

/// <summary>Stores values at checked offsets, on one thread so that the last stays. Operands: values, target, offsets.</summary>
internal sealed unsafe class ScatterKernel(int size, StridedLoop loop) : Kernel
{
    public override void Run(byte** operands, int part, int parts)
    {
        var body = new Body(size, loop.Stride(0, 0), loop.Stride(0, 1), loop.Stride(0, 2));
        loop.Walk(operands, 0, loop.Count, ref body);
    }

    private readonly struct Body(int size, long fromStride, long toStride, long indexStride) : IRowBody
    {
        [MethodImpl(Hot)]
        public void Row(byte** at, long count)
        {
            for (long i = 0; i < count; i++)
            {
                Mover.One(size, at[1] + i * toStride + *(long*)(at[2] + i * indexStride), at[0] + i * fromStride);
            }
        }
    }
}

/// <summary>Copies int64 labels or ids, refusing any outside 0…bound−1. Operands: result, input.</summary>
internal sealed unsafe class RangeCheckKernel(long count, long bound, Func<long, Exception> refuse) : Kernel
{
    public override void Run(byte** operands, int part, int parts)
    {
        long* result = (long*)operands[0], input = (long*)operands[1];
        for (long i = 0; i < count; i++)
        {
            long value = input[i];
            result[i] = (ulong)value < (ulong)bound ? value : throw refuse(value);
        }
    }
}
