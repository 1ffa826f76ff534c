using NDNet.Autograd;
using NDNet.Storage;

namespace NDNet;

/// <summary>Hands out an array's bytes in row-major order, a few megabytes at a time, whatever its size and strides.</summary>
internal static unsafe class RawBytes
{
    private const int ChunkBytes = 4 << 20;

    /// <summary>Each span holds whole elements, and is valid only during the call that receives it.</summary>
    public static void ForEach(Value value, Action<ReadOnlySpan<byte>> take)
    {
        value = value.OnHost();
        if (value.Layout.IsContiguous)
        {
            for (long done = 0, bytes = value.Spec.Bytes; done < bytes; done += ChunkBytes)
            {
                take(new(value.Address + done, (int)Math.Min(ChunkBytes, bytes - done)));
            }

            GC.KeepAlive(value);
            return;
        }

        Region buffer = Region.Allocate(Math.Min(ChunkBytes, value.Spec.Bytes));
        foreach (Layout part in Split(value.Layout, 0, ChunkBytes / value.DType.Size()))
        {
            var gathered = new Value(value.DType, buffer, Layout.Dense(part.Shape));
            Eager.Write(gathered, new(value.DType, value.Region, part));
            ForEach(gathered, take);
        }
    }

    /// <summary>Consecutive parts of at most so many elements. The axes before the given one have length 1.</summary>
    private static IEnumerable<Layout> Split(Layout layout, int axis, long most)
    {
        if (layout.Shape.Size <= most)
        {
            yield return layout;
            yield break;
        }

        long length = layout.Shape[axis], step = Math.Max(1, most / (layout.Shape.Size / length));
        for (long start = 0; start < length; start += step)
        {
            foreach (Layout part in Split(layout.Slice(axis, start, Math.Min(step, length - start)), axis + 1, most))
            {
                yield return part;
            }
        }
    }
}
