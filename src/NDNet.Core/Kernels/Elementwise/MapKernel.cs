using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>A loop over contiguous operands, the result first, and roughly what one element costs next to an addition.</summary>
internal readonly unsafe struct RowFunction(delegate*<byte**, long, void> run, int cost = 1)
{
    public delegate*<byte**, long, void> Run { get; } = run;

    public int Cost { get; } = cost;

    /// <inheritdoc cref="IElementwise.Opcode"/>
    public Opcode Opcode { get; init; }

    /// <inheritdoc cref="IElementwise.MayFail"/>
    public bool MayFail { get; init; }
}

/// <summary>
/// Applies a <see cref="RowFunction"/> over any layout. An operand that is strided or broadcast along the row goes through
/// a small buffer, so each function needs only its one contiguous, vectorized loop. Operands: the result, then the inputs.
/// </summary>
internal sealed unsafe class MapKernel(StridedLoop loop, int[] sizes, RowFunction function) : Kernel
{
    private const int Block = 512;
    private const int BufferBytes = Block * sizeof(double);

    /// <summary>Parts begin at multiples of this, so that two threads do not write the same cache line.</summary>
    private const int Unit = 64;

    public RowFunction Function => function;

    public override int? Outputs => 1;

    public override int Parts(int threads) => PartsFor(loop.Count * function.Cost, CeilDiv(loop.Count, Unit), threads);

    [MethodImpl(Hot)]
    public override void Run(byte** operands, int part, int parts)
    {
        var (start, end) = Share(CeilDiv(loop.Count, Unit), part, parts);
        byte** pointers = stackalloc byte*[2 * sizes.Length];
        bool buffered = false;
        for (int operand = 0; operand < sizes.Length; operand++)
        {
            buffered |= loop.Stride(0, operand) != sizes[operand] && loop.Count > 1;
            pointers[sizes.Length + operand] = null;
        }

        var body = new Body(loop, sizes, function, pointers, buffered ? Scratch.Get<byte>(sizes.Length * BufferBytes) : null);
        loop.Walk(operands, start * Unit, Math.Min(end * Unit, loop.Count), ref body);
    }

    private readonly struct Body(StridedLoop loop, int[] sizes, RowFunction function, byte** pointers, byte* buffers) : IRowBody
    {
        [MethodImpl(Hot)]
        public void Row(byte** at, long count)
        {
            if (buffers is null)
            {
                function.Run(at, count);
                return;
            }

            for (long done = 0; done < count; done += Block)
            {
                long length = Math.Min(Block, count - done);
                for (int operand = 0; operand < sizes.Length; operand++)
                {
                    pointers[operand] = Stage(operand, at[operand], done, length);
                }

                function.Run(pointers, length);
                if (pointers[0] == buffers)
                {
                    Mover.Row(sizes[0], at[0] + done * loop.Stride(0, 0), loop.Stride(0, 0), buffers, sizes[0], length);
                }
            }
        }

        [MethodImpl(Inline)]
        private byte* Stage(int operand, byte* row, long done, long length)
        {
            int size = sizes[operand];
            long stride = loop.Stride(0, operand);
            byte* buffer = buffers + operand * BufferBytes;
            if (stride == size)
            {
                return row + done * size;
            }

            if (operand > 0 && stride != 0)
            {
                Mover.Row(size, buffer, size, row + done * stride, stride, length);
            }
            else if (operand > 0 && pointers[sizes.Length + operand] != row)
            {
                // A broadcast element stays in its buffer until the walk reaches another one.
                Mover.Row(size, buffer, size, row, 0, Math.Min(Block, loop.Length(0)));
                pointers[sizes.Length + operand] = row;
            }

            return buffer;
        }
    }
}
