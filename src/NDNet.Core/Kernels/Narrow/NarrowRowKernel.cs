using System.Numerics;
using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>
/// A <see cref="Product"/> of one row with a narrow B, which it widens in registers. It cuts and orders each sum as
/// <see cref="GemmKernel{T, TVector, TSimd}"/> does, so a row has the same bits alone as in a batch.
/// </summary>
internal sealed unsafe class NarrowRowKernel<TForm>(Product p, NarrowMatrix matrix) : Kernel
    where TForm : IWidening
{
    private const int Width = 4;

    /// <summary>How many bytes ahead the codes are asked for.</summary>
    private const int Ahead = 1024;

    private readonly long _groups = CeilDiv(p.N, Width * Vector<float>.Count);

    public override int? Outputs => 1;

    public override int Parts(int threads) => Math.Min(threads, PartsFor(p.N * p.K, _groups, threads));

    [MethodImpl(Hot)]
    public override void Run(byte** operands, int part, int parts)
    {
        Vector<float>* sums = stackalloc Vector<float>[Width];
        long lanes = Vector<float>.Count, steps = CeilDiv(p.K, Product.MaxDepth);
        var floor = new Vector<float>(p.Relu ? 0 : float.NegativeInfinity);
        var (first, last) = Share(_groups, part, parts);
        for (long left = first * Width * lanes; left < last * Width * lanes; left += Width * lanes)
        {
            for (long j = 0, column = left; j < Width; j++, column += lanes)
            {
                sums[j] = p.Beta != 0 && column < p.N ? Lanes.Load((float*)operands[3] + column, p.N - column) : default;
            }

            for (long step = 0; step < steps; step++)
            {
                var (start, end) = Share(p.K, step, steps);
                Accumulate(sums, operands[1], operands + p.NarrowOperand, left, start, end);
            }

            for (long j = 0, column = left; j < Width && column < p.N; j++, column += lanes)
            {
                Lanes.Store((float*)operands[0] + column, p.N - column, Vector.AndNot(sums[j], Vector.LessThan<float>(sums[j], floor)));
            }
        }
    }

    [MethodImpl(Hot | MethodImplOptions.NoInlining)]
    private void Accumulate(Vector<float>* sums, byte* a, byte** parts, long left, long k, long end)
    {
        // Past the last vector, that one is read again.
        long lanes = Vector<float>.Count, final = (p.N - 1) & -lanes, aStep = p.ADepth.Outer;
        Vector<float> c0 = default, c1 = default, c2 = default, c3 = default;
        for (long block = k / matrix.Block; k < end; block++)
        {
            NarrowRows b0 = matrix.RowsAt(parts, left, block);
            NarrowRows b1 = matrix.RowsAt(parts, Math.Min(left + lanes, final), block);
            NarrowRows b2 = matrix.RowsAt(parts, Math.Min(left + 2 * lanes, final), block);
            NarrowRows b3 = matrix.RowsAt(parts, Math.Min(left + 3 * lanes, final), block);
            for (long stop = Math.Min(end, (block + 1) * matrix.Block); k < stop; k++)
            {
                var x = new Vector<float>(*(float*)(a + k * aStep));
                Lanes.Prefetch(b0.WordsAt<TForm>(k) + Ahead);
                Lanes.Prefetch(b2.WordsAt<TForm>(k) + Ahead);
                c0 = Lanes.MultiplyAdd(x, b0.At<TForm>(k), c0);
                c1 = Lanes.MultiplyAdd(x, b1.At<TForm>(k), c1);
                c2 = Lanes.MultiplyAdd(x, b2.At<TForm>(k), c2);
                c3 = Lanes.MultiplyAdd(x, b3.At<TForm>(k), c3);
            }
        }

        sums[0] += c0;
        sums[1] += c1;
        sums[2] += c2;
        sums[3] += c3;
    }
}
