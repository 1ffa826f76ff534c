using System.Numerics;
using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

/// <summary>
/// Adds values into zeros at places that indices pick. One after another, a million float32 terms would lose a percent, so the
/// places that are picked often keep their rounding errors too. Those are few, and so is the memory that they need.
/// </summary>
internal static class ScatterSum
{
    /// <summary>The most terms that are simply added in order.</summary>
    private const long PlainTerms = 128;

    /// <param name="e">Where the steps go.</param>
    /// <param name="values">The terms.</param>
    /// <param name="result">Dense zeros.</param>
    /// <param name="strides">For each axis of the values, its stride in the result; 0 where the indices decide.</param>
    /// <param name="indices">They broadcast to the values.</param>
    /// <param name="axis">What reads an index as an offset in the result.</param>
    /// <param name="axes">The result's axes that the indices pick along.</param>
    public static void Emit<T, TIndex>(
        Emitter e, Operand values, Operand result, long[] strides, Operand indices, TIndex axis, int[] axes)
        where T : unmanaged, INumber<T>
        where TIndex : struct, IIndexReader
    {
        Shape shape = values.Shape;
        Shape kept = [.. shape.Select((length, at) => strides[at] == 0 ? 1 : length)];
        if (!result.DType.IsFloat() || result.Shape.Size == 0 || shape.Size <= PlainTerms * kept.Size)
        {
            var plain = new StridedLoop(shape, [values.Strides(), strides, indices.BroadcastTo(shape).Strides()]);
            e.Run(new ScatterAddKernel<T, TIndex>(plain, axis), values, result, indices);
            return;
        }

        indices = e.Arrange(indices);
        long count = indices.Shape.Size;

        // The offsets are multiples of the last picked axis's stride.
        int first = axes.Min(), last = axes.Max();
        long step = result.Shape[(last + 1)..].Size * result.DType.Size();
        Operand numbers = e.Temp(indices.Spec), counts = e.Temp(new Spec(DType.Int64, result.Shape[first..(last + 1)]));
        e.Run(new FrequentIndexKernel<TIndex>(count, PlainTerms, step, axis), numbers, counts, indices);

        long frequent = Math.Clamp(count / PlainTerms, 1, result.Shape.Size / kept.Size);
        Operand errors = e.Fill(e.Temp(result.DType, frequent, kept.Size), 0);
        long[] inErrors = errors.View(kept).BroadcastTo(shape).Strides(), inIndices = indices.BroadcastTo(shape).Strides();
        var loop = new StridedLoop(shape, [values.Strides(), strides, inIndices, inErrors, inIndices]);
        var kernel = new CompensatedScatterAddKernel<T, TIndex>(loop, axis, kept.Size * result.DType.Size());
        e.Run(kernel, values, result, indices, errors, numbers);
    }
}
