using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>Applies a reader's view of a result, be it a transpose, a slice, a broadcast or a reshape, to its inputs.</summary>
/// <param name="written">The result, which is dense and starts its memory.</param>
/// <param name="read">The view of it.</param>
internal sealed class Reindexing(Layout written, Layout read)
{
    /// <summary>Whether each index leads to the same element in two layouts of one shape.</summary>
    public static bool Coincide(Layout a, Layout b) =>
        a.Offset == b.Offset && Axes.Range(a.Rank).All(axis => a.Shape[axis] == 1 || a.Strides[axis] == b.Strides[axis]);

    /// <summary>
    /// The same view of another array of the result's shape; null if no strides describe it. A place in the result is a number whose
    /// digits are its indices. If no step of the view carries from one digit to the next, each step is as long as any other.
    /// </summary>
    public Layout? Apply(Layout other)
    {
        var axes = new StridedLoop(written.Shape, [written.Strides, other.Strides], longRows: false);
        long[] least = DigitsOf(read.Offset, axes), most = [.. least], strides = new long[read.Rank];
        long offset = other.Offset + Distance(least, axes);
        foreach (int axis in Axes.Range(read.Rank).Where(axis => read.Shape[axis] > 1))
        {
            int sign = Math.Sign(read.Strides[axis]);
            long[] step = DigitsOf(Math.Abs(read.Strides[axis]), axes), bound = sign > 0 ? most : least;
            strides[axis] = sign * Distance(step, axes);
            for (int digit = 0; digit < step.Length; digit++)
            {
                bound[digit] += sign * step[digit] * (read.Shape[axis] - 1);
            }
        }

        return Axes.Range(axes.Rank).All(digit => least[digit] >= 0 && most[digit] < axes.Length(digit))
            ? new(read.Shape, strides, offset)
            : null;
    }

    private static long[] DigitsOf(long place, StridedLoop axes)
    {
        long[] digits = new long[axes.Rank];
        for (int digit = 0; digit < digits.Length - 1; digit++)
        {
            (place, digits[digit]) = Math.DivRem(place, axes.Length(digit));
        }

        digits[^1] = place;
        return digits;
    }

    /// <summary>How far some indices lead in the other array.</summary>
    private static long Distance(long[] digits, StridedLoop axes) => digits.Select((count, digit) => count * axes.Stride(digit, 1)).Sum();
}
