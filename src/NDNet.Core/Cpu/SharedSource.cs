using NDNet.Autograd;
using NDNet.Kernels;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Cpu;

/// <summary>A fixed source that still shares a model's memory. Steps read it where it lies, under a pin.</summary>
/// <param name="Source">Its place in the table of addresses.</param>
/// <param name="Contents">Its region's contents.</param>
/// <param name="Offset">Where it starts in them, in bytes.</param>
internal readonly unsafe record struct SharedSource(int Source, FrozenMemory Contents, long Offset)
{
    /// <summary>Null if the value has memory of its own.</summary>
    public static SharedSource? Of(int source, Value? value) =>
        value?.Region.Frozen is { } contents ? new(source, contents, value.Layout.Offset * value.DType.Size()) : null;

    /// <summary>Runs steps while the sources are in the table, and no write to the model can reach them.</summary>
    /// <param name="steps">What to run.</param>
    /// <param name="addresses">The table, with all else filled in.</param>
    /// <param name="sources">The shared sources that the steps read.</param>
    /// <param name="pinned">Room for a region each, which is left empty.</param>
    public static void Run(ReadOnlySpan<Step> steps, byte** addresses, ReadOnlySpan<SharedSource> sources, Span<Region?> pinned)
    {
        int count = 0;
        try
        {
            foreach (var (source, contents, offset) in sources)
            {
                Region region = contents.Pin();
                pinned[count++] = region;
                addresses[source] = region.Address + offset;
            }

            foreach (Step step in steps)
            {
                step.Run(addresses);
            }
        }
        finally
        {
            foreach (ref Region? region in pinned[..count])
            {
                region!.Unpin();
                region = null;
            }
        }
    }

    /// <summary>Lets the contents go if a derivation has packed all of them, since packing only reorders.</summary>
    /// <returns>The region that was let go of, if any.</returns>
    public WeakReference<Region>? ShedFor(Derivation derivation, Region packed)
    {
        if (!Products.PackRecipe.Equals(derivation.Recipe) || derivation.Inputs is not [var matrix] || matrix.Slot != Source)
        {
            return null;
        }

        var transposed = new Layout([matrix.Shape[1], matrix.Shape[0]], [matrix.Layout.Strides[1], matrix.Layout.Strides[0]], 0);
        bool coversAll = matrix.Spec.Bytes == Contents.Bytes && (matrix.Layout.IsContiguous || transposed.IsContiguous);
        return coversAll ? Contents.Shed(() => Unpack(packed, matrix.DType, matrix.Layout)) : null;
    }

    /// <summary>Undoes <see cref="Products.Pack"/> for a matrix that lay in the given way.</summary>
    private static Region Unpack(Region packed, DType dtype, Layout matrix)
    {
        Region plain = Region.AllocateUnpooled(matrix.Shape.Size * dtype.Size());
        int depth = matrix.Shape[0], columns = matrix.Shape[1], width = Product.PanelBytes / dtype.Size();
        for (long first = 0; first < columns; first += width)
        {
            int count = (int)Math.Min(width, columns - first);
            var panel = new Value(dtype, packed, new([depth, count], [width, 1], first * depth));
            Eager.Write(new(dtype, plain, matrix.Slice(1, first, count)), panel);
        }

        return plain;
    }
}
