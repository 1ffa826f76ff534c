using System.Runtime.CompilerServices;
using System.Runtime.Intrinsics;

namespace NDNet.Kernels;

/// <summary>What stands before each block of a row of <see cref="ByteRows"/>.</summary>
internal struct BlockHeader
{
    /// <summary>What the block's sums are multiplied by. In an exact product it holds the bits of an int32.</summary>
    public float Scale;

    /// <summary>What they start from, which takes care of a zero point that all codes share.</summary>
    public int Start;

    /// <summary>Minus the sum of the block's inputs, for zero points that differ.</summary>
    public int NegatedSum;

    /// <summary>How far the weight's scales for this block lie after their first ones.</summary>
    public int ScaleIndex;
}

/// <summary>
/// Turns the rows of a product's A into blocks of signed bytes. Of each eight inputs, those at 0, 1, 4 and 5 are a group, and the others
/// another. The positive inputs of a group add up to at most 128, and the negative ones to at least −128. So its products with any
/// unsigned bytes add up within 16 bits: nothing saturates, and AVX2 needs three multiplications for 64 products and not four.
/// </summary>
internal sealed unsafe class ByteRows
{
    private const int MaxBlock = 64;

    /// <summary>Blocks are rounded this many inputs at a time.</summary>
    private const int Unit = 16;

    /// <summary>Rounding may add a half for each input of a group.</summary>
    private const float GroupLimit = 126;

    /// <summary>Adding this, 1.5·2²³, rounds a small number and leaves the integer in the low bits.</summary>
    private const float Rounder = 12_582_912;

    /// <summary>A block below this fades to zeros, since the inverse of its scale might not be finite.</summary>
    private const float Negligible = 1e-35f;

    private readonly Offsets _depth;
    private readonly NarrowMatrix _matrix;
    private readonly int _size, _sharedZeroPoint;
    private readonly long _padded;

    /// <param name="depth">Where the elements of a row of A lie.</param>
    /// <param name="matrix">B. With scales, A is float32 and gets rounded. Without, it is int16 within ±255 and stays exact.</param>
    /// <param name="codeOffset">As <see cref="IByteDot{TVector}.CodeOffset"/>.</param>
    public ByteRows(Offsets depth, NarrowMatrix matrix, int codeOffset)
    {
        _matrix = matrix;
        _size = matrix.HasScales ? sizeof(float) : sizeof(short);
        _sharedZeroPoint = (matrix.HasZeroPoints ? 0 : matrix.MiddleCode) - codeOffset;
        _depth = depth.IsLinear ? new(0, 1, 0, (int)matrix.Depth, depth.Outer)
            : depth.Middle == depth.InnerCount * _size ? new(depth.Outer, 1, 0, depth.MiddleCount * depth.InnerCount, _size)
            : depth;
        Block = matrix.HasScales ? Math.Min(matrix.Block & -matrix.Block, MaxBlock) : Kernel.CeilDiv(matrix.Depth, Unit) * Unit;
        _padded = Kernel.CeilDiv(matrix.Depth, Block) * Block;
        PassBytes = _padded / Block * sizeof(BlockHeader) + _padded;
    }

    /// <summary>The inputs that share a header.</summary>
    public long Block { get; }

    /// <summary>An exact row is the sum of two, which are multiplied one after the other.</summary>
    public int Passes => _matrix.HasScales ? 1 : 2;

    public long PassBytes { get; }

    public long RowBytes => Passes * PassBytes;

    /// <summary>The size of the buffer that <see cref="Write"/> needs.</summary>
    public long BufferBytes => _padded * _size;

    [MethodImpl(Kernel.Hot)]
    public void Write(byte* to, byte* row, byte* buffer)
    {
        if (_depth.InnerCount != _padded || _depth.Inner != _size)
        {
            Gather(buffer, row);
            row = buffer;
        }

        if (_matrix.HasScales)
        {
            Measure(to, (float*)row);
            Round(to, (float*)row);
        }
        else
        {
            Split(to, (short*)row);
        }
    }

    /// <summary>Twice the larger of each group's positive and negative sums. As bits, so that a NaN is the largest.</summary>
    [MethodImpl(Kernel.Inline)]
    private static Vector256<uint> GroupSizes(float* x)
    {
        Vector256<float> first = Vector256.Create(Vector128.Load(x), Vector128.Load(x + 8));
        Vector256<float> second = Vector256.Create(Vector128.Load(x + 4), Vector128.Load(x + 12));
        Vector256<float> sums = AddPairs(first + second), sizes = AddPairs(Vector256.Abs(first) + Vector256.Abs(second));
        return (sizes + Vector256.Abs(sums)).AsUInt32();
    }

    /// <summary>Even lanes get the sum of their pair. Odd lanes stay, and so bound only a part of a group.</summary>
    [MethodImpl(Kernel.Inline)]
    private static Vector256<float> AddPairs(Vector256<float> x) => x + (x.AsUInt64() >> 32).AsSingle();

    [MethodImpl(Kernel.Inline)]
    private static float Largest(Vector256<uint> bits)
    {
        Vector128<uint> four = Vector128.Max(bits.GetLower(), bits.GetUpper());
        Vector128<uint> two = Vector128.Max(four, Vector128.Shuffle(four, Vector128.Create(2u, 3, 0, 1)));
        return Vector128.Max(two, Vector128.Shuffle(two, Vector128.Create(1u, 0, 3, 2))).AsSingle().ToScalar();
    }

    [MethodImpl(Kernel.Hot)]
    private void Gather(byte* to, byte* row)
    {
        byte* end = to + _matrix.Depth * _size;
        new Span<byte>(end, (int)(_padded - _matrix.Depth) * _size).Clear();
        for (; to < end; row += _depth.Outer)
        {
            for (long middle = 0; middle < _depth.MiddleCount; middle++, to += (long)_depth.InnerCount * _size)
            {
                Mover.Row(_size, to, _size, row + middle * _depth.Middle, _depth.Inner, _depth.InnerCount);
            }
        }
    }

    /// <summary>
    /// Leaves each block's largest <see cref="GroupSizes"/> where its scale will be. As a pass of its own, no block waits for its result.
    /// </summary>
    [MethodImpl(Kernel.Hot)]
    private void Measure(byte* to, float* x)
    {
        long block = Block;
        for (float* end = x + _padded; x < end; to += sizeof(BlockHeader) + block)
        {
            Vector256<uint> sizes = default;
            for (float* stop = x + block; x < stop; x += Unit)
            {
                sizes = Vector256.Max(sizes, GroupSizes(x));
            }

            ((BlockHeader*)to)->Scale = Largest(sizes);
        }
    }

    /// <summary>A block with a NaN or an infinity gets the scale NaN.</summary>
    [MethodImpl(Kernel.Hot)]
    private void Round(byte* to, float* x)
    {
        long block = Block, weightBlock = _matrix.Block, scaleEnd = weightBlock;
        int scaleIndex = 0;
        for (long k = 0; k < _padded; k += block)
        {
            if (k == scaleEnd)
            {
                scaleEnd += weightBlock;
                scaleIndex += NarrowMatrix.PanelRows;
            }

            var header = (BlockHeader*)to;
            float largest = header->Scale;
            Vector256<float> inverse = Vector256.Create(2 * GroupLimit / float.MaxNative(largest, Negligible));
            Vector256<int> sums = default;
            to += sizeof(BlockHeader);
            for (float* stop = x + block; x < stop; x += Unit, to += Unit)
            {
                Vector256<int> low = (Vector256.Load(x) * inverse + Vector256.Create(Rounder)).AsInt32();
                Vector256<int> high = (Vector256.Load(x + 8) * inverse + Vector256.Create(Rounder)).AsInt32();
                Vector256<short> both = Vector256.Narrow(low, high);
                Vector128.Narrow(both.GetLower(), both.GetUpper()).Store((sbyte*)to);
                sums += low + high;
            }

            float scale = largest < float.PositiveInfinity ? largest * (0.5f / GroupLimit) : float.NaN;
            *header = Header(scale, (short)Vector256.Sum(sums), scaleIndex);
        }
    }

    /// <summary>Writes x as 16·high + low. Both are small enough for any group.</summary>
    [MethodImpl(Kernel.Hot)]
    private void Split(byte* to, short* x)
    {
        for (int pass = 0; pass < 2; pass++, to += PassBytes)
        {
            int sum = 0;
            for (long k = 0; k < _padded; k += Unit)
            {
                Vector256<short> inputs = Vector256.Load(x + k);
                inputs = pass == 0 ? inputs >> 4 : inputs & Vector256.Create((short)15);
                Vector128.Narrow(inputs.GetLower(), inputs.GetUpper()).Store((sbyte*)to + sizeof(BlockHeader) + k);
                sum += Vector256.Sum(inputs);
            }

            *(BlockHeader*)to = Header(BitConverter.Int32BitsToSingle(pass == 0 ? 16 : 1), sum, scaleIndex: 0);
        }
    }

    [MethodImpl(Kernel.Inline)]
    private BlockHeader Header(float scale, int sum, int scaleIndex) =>
        new() { Scale = scale, Start = -sum * _sharedZeroPoint, NegatedSum = -sum, ScaleIndex = scaleIndex };
}
