using System.Collections;
using System.Runtime.CompilerServices;
using NDNet.Storage;

namespace NDNet;

/// <summary>The length of each axis of an array. Write one as <c>[2, 3]</c>; <c>[]</c> is the shape of a scalar.</summary>
[CollectionBuilder(typeof(Shape), nameof(Create))]
public readonly struct Shape : IReadOnlyList<int>, IEquatable<Shape>
{
    /// <summary>The most axes that an array can have.</summary>
    public const int MaxRank = 32;

    /// <summary>Far past any memory, and small enough that no product of a size with a stride or a count of parts overflows.</summary>
    internal const long MaxSize = 1L << 44;

    private readonly int[]? _lengths;

    private Shape(int[] lengths) => _lengths = lengths;

    /// <summary>The number of axes.</summary>
    public int Count => AsSpan().Length;

    /// <summary>The number of elements: the product of the lengths.</summary>
    public long Size
    {
        get
        {
            long size = 1;
            foreach (int length in AsSpan())
            {
                size *= length;
            }

            return size;
        }
    }

    /// <summary>The length of one axis; <c>shape[^1]</c> is that of the last.</summary>
    public int this[int index] => (uint)index < (uint)Count
        ? _lengths![index]
        : throw Errors.Index($"Shape {this} has no axis {index}.");

    /// <summary>Makes a shape from a copy of the lengths.</summary>
    public static implicit operator Shape(int[] lengths) => Create(lengths ?? throw new ArgumentNullException(nameof(lengths)));

    /// <summary>The lengths, without a copy.</summary>
    public static implicit operator ReadOnlySpan<int>(Shape shape) => shape.AsSpan();

    /// <summary>Whether the lengths are the same.</summary>
    public static bool operator ==(Shape left, Shape right) => left.Equals(right);

    /// <summary>Whether the lengths differ.</summary>
    public static bool operator !=(Shape left, Shape right) => !left.Equals(right);

    /// <summary>Makes a shape from a copy of the lengths.</summary>
    /// <exception cref="ArgumentException">A length is negative, or there are more than 32 axes or 2⁴⁴ elements.</exception>
    public static Shape Create(ReadOnlySpan<int> lengths)
    {
        CheckRank(lengths.Length);
        int[] copy = lengths.ToArray();
        double size = 1;
        foreach (int length in copy)
        {
            size *= length >= 0 ? Math.Max(length, 1) : throw Errors.Value($"Shape {Text.Tuple<int>(copy)} has a negative length.");
        }

        return size <= MaxSize ? new(copy) : throw Errors.Value($"Shape {Text.Tuple<int>(copy)} is too large: the limit is 2^44 elements.");
    }

    /// <summary>The lengths, without a copy.</summary>
    public ReadOnlySpan<int> AsSpan() => _lengths;

    /// <summary>Some of the axes; <c>shape[1..]</c> is all but the first.</summary>
    public Shape Slice(int start, int length) => start >= 0 && length >= 0 && length <= Count - start
        ? new(AsSpan().Slice(start, length).ToArray())
        : throw Errors.Index($"Shape {this} has no {length} axes from axis {start}.");

    /// <inheritdoc/>
    public bool Equals(Shape other) => AsSpan().SequenceEqual(other.AsSpan());

    /// <inheritdoc/>
    public override bool Equals(object? obj) => obj is Shape other && Equals(other);

    /// <inheritdoc/>
    public override int GetHashCode()
    {
        var hash = default(HashCode);
        foreach (int length in AsSpan())
        {
            hash.Add(length);
        }

        return hash.ToHashCode();
    }

    /// <summary>The shape as Python writes it: <c>(2, 3)</c>, <c>(5,)</c> or <c>()</c>.</summary>
    public override string ToString() => Text.Tuple(AsSpan());

    /// <inheritdoc/>
    public IEnumerator<int> GetEnumerator() => ((IEnumerable<int>)(_lengths ?? [])).GetEnumerator();

    IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();

    internal static Shape From(ReadOnlySpan<long> lengths)
    {
        CheckRank(lengths.Length);
        Span<int> narrow = stackalloc int[lengths.Length];
        for (int axis = 0; axis < narrow.Length; axis++)
        {
            narrow[axis] = Length(lengths[axis]);
        }

        return Create(narrow);
    }

    internal static int Length(long length) => length is >= int.MinValue and <= int.MaxValue
        ? (int)length
        : throw Errors.Value($"An axis of length {length} is too long: the limit is {int.MaxValue}.");

    internal Shape With(int axis, long length) => [.. AsSpan()[..axis], Length(length), .. AsSpan()[(axis + 1)..]];

    private static void CheckRank(int rank)
    {
        if (rank > MaxRank)
        {
            throw Errors.Value($"An array can have at most {MaxRank} axes, got {rank}.");
        }
    }
}
