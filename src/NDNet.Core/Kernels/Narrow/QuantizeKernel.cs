using System.Numerics;
using System.Numerics.Tensors;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace NDNet.Kernels;

/// <summary>
/// Rounds a weight to a <see cref="NarrowMatrix"/> without zero points, or refuses it by name. Operands: the codes, any scales, and the
/// weight as a row-major float32 matrix. The padding is filled with zeros.
/// </summary>
internal sealed unsafe class QuantizeKernel(NarrowMatrix matrix, string name) : Kernel
{
    /// <summary>The length of a block of int4.</summary>
    public const int Int4Block = 32;

    /// <summary>The scales that are tried for a block of int4 put its extreme at −6.6 to −9.6. The last code is −8.</summary>
    private const int Tries = 16;

    public override int? Outputs => matrix.Parts;

    public override int Parts(int threads) => PartsFor(4 * matrix.Rows * matrix.Depth, matrix.Panels, threads);

    [MethodImpl(Hot)]
    public override void Run(byte** operands, int part, int parts)
    {
        var (first, last) = Share(matrix.Panels, part, parts);
        int padded = (int)CeilDiv(matrix.Depth, Int4Block) * Int4Block, depth = (int)matrix.Depth;
        float* values = Scratch.Get<float>(padded);
        for (long row = first * NarrowMatrix.PanelRows; row < last * NarrowMatrix.PanelRows; row++)
        {
            var span = new Span<float>(values, padded);
            span.Clear();
            if (row < matrix.Rows)
            {
                new Span<float>((float*)operands[matrix.Parts] + row * depth, depth).CopyTo(span);
                RequireFits(TensorPrimitives.MaxMagnitude(span));
            }

            for (long block = 0; matrix.HasScales && block < matrix.Blocks; block++)
            {
                ((float*)operands[1])[matrix.ScalesAt(row) + block * NarrowMatrix.PanelRows] =
                    matrix.Form == NarrowForm.Int8 ? RoundToInt8(span) : RoundToInt4(values + block * Int4Block);
            }

            Store(operands[0] + matrix.CodesAt(row), values);
        }
    }

    /// <summary>Replaces the values with their signed codes, and gives the scale.</summary>
    private static float RoundToInt8(Span<float> row)
    {
        float scale = Math.Abs(TensorPrimitives.MaxMagnitude(row)) / 127;
        Round(row, scale, -127, 127);
        return scale;
    }

    /// <summary>
    /// As <see cref="RoundToInt8"/>. Each try rounds the block, and then fits the scale to those codes by least squares. The scale takes
    /// the sign that gives the extreme value the side with eight codes.
    /// </summary>
    [MethodImpl(Hot)]
    private static float RoundToInt4(float* block)
    {
        var span = new Span<float>(block, Int4Block);
        float extreme = TensorPrimitives.MaxMagnitude(span);
        if (extreme == 0)
        {
            return 0;
        }

        TensorPrimitives.Divide(span, -extreme, span);
        float bestScale = 0, bestFit = 0;
        for (int attempt = 0; attempt < Tries; attempt++)
        {
            Vector<float> products = default, squares = default;
            for (int k = 0; k < Int4Block; k += Vector<float>.Count)
            {
                Vector<float> x = Vector.Load(block + k);
                Vector<float> codes = Vector.ClampNative(Vector.Round(x * (6.6f + 0.2f * attempt)), new(-8), new(7));
                products += codes * x;
                squares += codes * codes;
            }

            // The squared error is the block's own sum of squares, less this fit.
            float product = Vector.Sum(products), scale = product / Vector.Sum(squares), fit = product * scale;
            if (fit > bestFit)
            {
                bestFit = fit;
                bestScale = scale;
            }
        }

        Round(span, bestScale, -8, 7);
        return bestScale * -extreme;
    }

    [MethodImpl(Hot)]
    private static void Round(Span<float> values, float scale, float least, float most)
    {
        foreach (ref Vector<float> x in MemoryMarshal.Cast<float, Vector<float>>(values))
        {
            x = scale == 0 ? default : Vector.ClampNative(Vector.Round(x / scale), new(least), new(most));
        }
    }

    /// <summary>The nearest bfloat16, or of two the even one.</summary>
    [MethodImpl(Inline)]
    private static uint ToBFloat16(float value)
    {
        uint bits = BitConverter.SingleToUInt32Bits(value);
        return (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16;
    }

    private void RequireFits(float extreme)
    {
        Require(float.IsFinite(extreme), $"'{name}' holds {(float.IsNaN(extreme) ? "a NaN" : "an infinity")}.");
        Require(
            matrix.Form != NarrowForm.Float16 || Half.IsFinite((Half)extreme),
            $"'{name}' holds {extreme}, but float16 ends at 65504. bfloat16 has the range of float32.");

        // Rounding, and the search for a scale, may make a value somewhat larger.
        Require(Math.Abs(extreme) <= float.MaxValue / 2, $"'{name}' holds {extreme}, which is too near infinity to be rounded.");
    }

    /// <summary>Writes one row's words, from its values or its signed codes.</summary>
    [MethodImpl(Hot)]
    private void Store(byte* words, float* x)
    {
        for (float* end = x + matrix.PaddedDepth; x < end; x += 32 / matrix.Bits, words += NarrowMatrix.LineBytes)
        {
            *(uint*)words = matrix.Form switch
            {
                NarrowForm.Float16 => BitConverter.HalfToUInt16Bits((Half)x[0]) | (uint)BitConverter.HalfToUInt16Bits((Half)x[1]) << 16,
                NarrowForm.BFloat16 => ToBFloat16(x[0]) | ToBFloat16(x[1]) << 16,
                NarrowForm.Int8 => Bytes(x, 128),
                _ => Bytes(x, 8) | Bytes(x + 4, 8) << 4,
            };
        }

        static uint Bytes(float* x, int middle) =>
            (uint)(Code(x[0], middle) | Code(x[1], middle) << 8 | Code(x[2], middle) << 16 | Code(x[3], middle) << 24);

        static int Code(float x, int middle) => float.ConvertToIntegerNative<int>(x) + middle;
    }
}
