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
                AddStep(sums, operands[1], operands + p.NarrowOperand, left, start, end);
            }

            for (long j = 0, column = left; j < Width && column < p.N; j++, column += lanes)
            {
                Lanes.Store((float*)operands[0] + column, p.N - column, Vector.AndNot(sums[j], Vector.LessThan<float>(sums[j], floor)));
            }
        }
    }

    [MethodImpl(Hot | MethodImplOptions.NoInlining)]
    private static void Accumulate(Vector<float>* sums, byte* a, long aStep, NarrowRows* rows, long start, long end)
    {
        Vector<float> c0 = sums[0], c1 = sums[1], c2 = sums[2], c3 = sums[3];
        byte* b0 = rows[0].Words, b1 = rows[1].Words, b2 = rows[2].Words, b3 = rows[3].Words;
        for (long k = start & -2; k < end; k += 2)
        {
            long at = Widening.OffsetOf<TForm>(k);
            Lanes.Prefetch(b0 + at + Widening.Ahead);
            Lanes.Prefetch(b2 + at + Widening.Ahead);
            Vector<uint> w0 = *(Vector<uint>*)(b0 + at), w1 = *(Vector<uint>*)(b1 + at);
            Vector<uint> w2 = *(Vector<uint>*)(b2 + at), w3 = *(Vector<uint>*)(b3 + at);
            if (k >= start)
            {
                var x = new Vector<float>(*(float*)(a + k * aStep));
                c0 = Lanes.MultiplyAdd(x, TForm.Widen(w0, (int)k, isNext: false, rows), c0);
                c1 = Lanes.MultiplyAdd(x, TForm.Widen(w1, (int)k, isNext: false, rows + 1), c1);
                c2 = Lanes.MultiplyAdd(x, TForm.Widen(w2, (int)k, isNext: false, rows + 2), c2);
                c3 = Lanes.MultiplyAdd(x, TForm.Widen(w3, (int)k, isNext: false, rows + 3), c3);
            }

            if (k + 1 < end)
            {
                var x = new Vector<float>(*(float*)(a + (k + 1) * aStep));
                c0 = Lanes.MultiplyAdd(x, TForm.Widen(w0, (int)k, isNext: true, rows), c0);
                c1 = Lanes.MultiplyAdd(x, TForm.Widen(w1, (int)k, isNext: true, rows + 1), c1);
                c2 = Lanes.MultiplyAdd(x, TForm.Widen(w2, (int)k, isNext: true, rows + 2), c2);
                c3 = Lanes.MultiplyAdd(x, TForm.Widen(w3, (int)k, isNext: true, rows + 3), c3);
            }
        }

        sums[0] = c0;
        sums[1] = c1;
        sums[2] = c2;
        sums[3] = c3;
    }

    /// <summary>One step of the sum starts from zero, and runs through all its blocks.</summary>
    [MethodImpl(Hot)]
    private void AddStep(Vector<float>* totals, byte* a, byte** parts, long left, long start, long end)
    {
        NarrowRows* rows = stackalloc NarrowRows[Width];
        Vector<float>* sums = stackalloc Vector<float>[Width];
        sums[0] = sums[1] = sums[2] = sums[3] = default;

        // Past the last vector, that one is read again.
        long lanes = Vector<float>.Count, final = (p.N - 1) & -lanes;
        for (long block = start / matrix.Block, stop; start < end; block++, start = stop)
        {
            for (int j = 0; j < Width; j++)
            {
                matrix.Locate(rows + j, parts, Math.Min(left + j * lanes, final), block);
            }

            stop = Math.Min(end, (block + 1) * matrix.Block);
            Accumulate(sums, a, p.ADepth.Outer, rows, start, stop);
        }

        for (int j = 0; j < Width; j++)
        {
            totals[j] += sums[j];
        }
    }
}
