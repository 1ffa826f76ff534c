using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>Copies between any two layouts of one shape. Operands: to, from.</summary>
internal static unsafe class CopyKernel
{
    public static Kernel Create(int size, ReadOnlySpan<int> lengths, long[] toStrides, long[] fromStrides)
    {
        var loop = new StridedLoop(lengths, [toStrides, fromStrides], longRows: false);
        for (int axis = 1; axis < loop.Rank && loop.Stride(0, 0) == size && loop.Stride(0, 1) != size; axis++)
        {
            if (loop.Stride(axis, 1) == size && loop.Stride(0, 1) != 0 && Tiles.Fits(loop))
            {
                return new Tiles(size, loop, axis);
            }
        }

        return new RowCopy(size, new StridedLoop(lengths, [toStrides, fromStrides]));
    }

    private sealed class RowCopy(int size, StridedLoop loop) : Kernel
    {
        public override int? Outputs => 1;

        public override int Parts(int threads) => PartsFor(loop.Count, loop.Count, threads);

        public override void Run(byte** operands, int part, int parts)
        {
            var (start, end) = Share(loop.Count, part, parts);
            var body = new RowMover(size, loop.Stride(0, 0), loop.Stride(0, 1));
            loop.Walk(operands, start, end, ref body);
        }
    }

    /// <summary>For sides that are contiguous along different axes: goes tile by tile, so that both use whole cache lines.</summary>
    private sealed class Tiles : Kernel
    {
        private const int Side = 64;

        private readonly int _size;
        private readonly long _rows, _columns, _toStride, _fromStride;
        private readonly StridedLoop _planes;

        public Tiles(int size, StridedLoop loop, int axis)
        {
            (_size, _rows, _columns) = (size, loop.Length(0), loop.Length(axis));
            (_toStride, _fromStride) = (loop.Stride(axis, 0), loop.Stride(0, 1));
            int[] others = [.. Enumerable.Range(1, loop.Rank - 1).Where(other => other != axis)];
            _planes = new StridedLoop(
                Array.ConvertAll(others, other => (int)loop.Length(other)),
                [Array.ConvertAll(others, other => loop.Stride(other, 0)), Array.ConvertAll(others, other => loop.Stride(other, 1))]);
        }

        public override int? Outputs => 1;

        private long Bands => CeilDiv(_columns, Side);

        public static bool Fits(StridedLoop loop) => loop.Count is >= 256 and <= int.MaxValue;

        public override int Parts(int threads) => PartsFor(2 * _planes.Count * _rows * _columns, _planes.Count * Bands, threads);

        public override void Run(byte** operands, int part, int parts)
        {
            var (start, end) = Share(_planes.Count * Bands, part, parts);
            for (long unit = start; unit < end; unit++)
            {
                var (plane, band) = Math.DivRem(unit, Bands);
                var body = new Band(this, band * Side);
                _planes.Walk(operands, plane, plane + 1, ref body);
            }
        }

        private readonly struct Band(Tiles tiles, long column) : IRowBody
        {
            [MethodImpl(Hot)]
            public void Row(byte** at, long count)
            {
                long columns = Math.Min(Side, tiles._columns - column), height = Side * Side / Math.Max(columns, 8) & ~7;
                for (long row = 0; row < tiles._rows; row += height)
                {
                    Mover.Transpose(
                        tiles._size,
                        at[0] + column * tiles._toStride + row * tiles._size, tiles._toStride,
                        at[1] + row * tiles._fromStride + column * tiles._size, tiles._fromStride,
                        Math.Min(height, tiles._rows - row), columns);
                }
            }
        }
    }
}

/// <summary>Sets every element of a layout to the low bytes of a word. Operand: the target.</summary>
internal sealed unsafe class FillKernel(int size, StridedLoop loop, ulong bits) : Kernel
{
    public override int? Outputs => 1;

    public override int Parts(int threads) => PartsFor(loop.Count / 2, loop.Count, threads);

    public override void Run(byte** operands, int part, int parts)
    {
        var (start, end) = Share(loop.Count, part, parts);
        ulong word = bits;
        var body = new Body(size, loop.Stride(0, 0), (byte*)&word);
        loop.Walk(operands, start, end, ref body);
    }

    private readonly struct Body(int size, long stride, byte* value) : IRowBody
    {
        public void Row(byte** at, long count) => Mover.Row(size, at[0], stride, value, 0, count);
    }
}
