using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>
/// A walk over several operands of one shape. Axes are put in the first operand's memory order and merged wherever every
/// operand allows, so that most layouts become one long row. Axis 0 is the innermost; strides are in bytes.
/// </summary>
internal sealed unsafe class StridedLoop
{
    /// <summary>A row this short costs more to start than to run, so a longer axis takes its place.</summary>
    private const int ShortRow = 4;

    private readonly long[] _lengths;
    private readonly long[] _strides;

    /// <param name="lengths">The common shape.</param>
    /// <param name="strides">For each operand, its stride along each axis.</param>
    /// <param name="longRows">Whether a long axis may replace a very short innermost one.</param>
    public StridedLoop(ReadOnlySpan<int> lengths, ReadOnlySpan<long[]> strides, bool longRows = true)
    {
        Operands = strides.Length;
        _lengths = new long[Math.Max(lengths.Length, 1)];
        _strides = new long[_lengths.Length * Operands];
        Count = 1;
        Span<int> order = stackalloc int[lengths.Length];
        SortInnermostFirst(strides[0], order);
        foreach (int axis in order)
        {
            Count *= lengths[axis];
            if (lengths[axis] != 1)
            {
                Append(lengths[axis], axis, strides);
            }
        }

        if (Rank == 0)
        {
            (Rank, _lengths[0]) = (1, 1);
        }

        if (longRows && Rank > 1 && _lengths[0] <= ShortRow && _lengths[1] >= 8 * ShortRow)
        {
            (_lengths[0], _lengths[1]) = (_lengths[1], _lengths[0]);
            for (int operand = 0; operand < Operands; operand++)
            {
                (_strides[operand], _strides[Operands + operand]) = (_strides[Operands + operand], _strides[operand]);
            }
        }
    }

    public int Operands { get; }

    public int Rank { get; private set; }

    public long Count { get; }

    public long Length(int axis) => _lengths[axis];

    public long Stride(int axis, int operand) => _strides[axis * Operands + operand];

    /// <summary>Lists the axes by growing stride; of two equal ones, the later comes first.</summary>
    public static void SortInnermostFirst(ReadOnlySpan<long> strides, Span<int> order)
    {
        for (int placed = 0; placed < order.Length; placed++)
        {
            int axis = order.Length - 1 - placed, at = placed;
            for (; at > 0 && Math.Abs(strides[order[at - 1]]) > Math.Abs(strides[axis]); at--)
            {
                order[at] = order[at - 1];
            }

            order[at] = axis;
        }
    }

    /// <summary>The byte offset of an operand's element at some position, and how many positions of that row are left.</summary>
    [MethodImpl(Kernel.Inline)]
    public long Locate(long position, int operand, out long left)
    {
        long offset = 0;
        left = _lengths[0] - position;
        for (int axis = 0; axis < Rank - 1; axis++)
        {
            (position, long index) = Math.DivRem(position, _lengths[axis]);
            offset += index * Stride(axis, operand);
            left = axis == 0 ? _lengths[0] - index : left;
        }

        return offset + position * Stride(Rank - 1, operand);
    }

    /// <summary>Calls <paramref name="body"/> for each piece of a row among the elements from start up to end.</summary>
    [MethodImpl(Kernel.Hot)]
    public void Walk<TBody>(byte** operands, long start, long end, ref TBody body)
        where TBody : struct, IRowBody
    {
        if (start >= end)
        {
            return;
        }

        long* index = stackalloc long[Rank];
        byte** at = stackalloc byte*[Operands];
        for (int operand = 0; operand < Operands; operand++)
        {
            at[operand] = operands[operand];
        }

        long rest = start;
        for (int axis = 0; axis < Rank; axis++)
        {
            (rest, index[axis]) = Math.DivRem(rest, _lengths[axis]);
            Move(at, axis, index[axis]);
        }

        while (true)
        {
            long count = Math.Min(_lengths[0] - index[0], end - start);
            body.Row(at, count);
            if ((start += count) == end)
            {
                return;
            }

            if (index[0] != 0)
            {
                Move(at, 0, -index[0]);
                index[0] = 0;
            }

            int outer = 1;
            for (; ++index[outer] == _lengths[outer]; outer++)
            {
                Move(at, outer, 1 - _lengths[outer]);
                index[outer] = 0;
            }

            Move(at, outer, 1);
        }
    }

    [MethodImpl(Kernel.Inline)]
    private void Move(byte** at, int axis, long steps)
    {
        for (int operand = 0; operand < Operands; operand++)
        {
            at[operand] += steps * Stride(axis, operand);
        }
    }

    private void Append(int length, int axis, ReadOnlySpan<long[]> strides)
    {
        bool merges = Rank > 0;
        for (int operand = 0; merges && operand < Operands; operand++)
        {
            merges = strides[operand][axis] == Stride(Rank - 1, operand) * _lengths[Rank - 1];
        }

        if (merges)
        {
            _lengths[Rank - 1] *= length;
            return;
        }

        for (int operand = 0; operand < Operands; operand++)
        {
            _strides[Rank * Operands + operand] = strides[operand][axis];
        }

        _lengths[Rank++] = length;
    }
}

/// <summary>What a <see cref="StridedLoop"/> does with each row.</summary>
internal unsafe interface IRowBody
{
    void Row(byte** at, long count);
}
