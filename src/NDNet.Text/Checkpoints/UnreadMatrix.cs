using NDNet.Autograd;
using NDNet.IO;
using NDNet.Kernels;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Text;

/// <summary>A float matrix of a checkpoint that is still in its file, so that it can be made narrow a few rows at a time.</summary>
internal sealed class UnreadMatrix(string path, long position, Element element, Shape shape) : ILazyContents
{
    private const int ChunkElements = 1 << 18;

    /// <summary>A source that leaves the float matrices in the file, and gives float32 arrays that read them when they must.</summary>
    public static Source Leaving(string path, Stream stream) => new(stream)
    {
        Defer = (element, shape, position) => shape is [> 0, > 0] && element.DType.IsFloat() && stream.CanSeek
            ? new(DType.Float32, new(new UnreadMatrix(path, position, element, shape)), Layout.Dense(shape))
            : null,
    };

    /// <summary>Whether two matrices of one shape hold the same numbers. One that is unread stays so.</summary>
    public static bool AreEqual(Value a, Value b) =>
        Chunks(a).Zip(Chunks(b)).All(pair => ND.Equal(NDarray.Of(pair.First), NDarray.Of(pair.Second)).All().Item());

    /// <summary>As <see cref="NarrowMemory.Quantize"/>, for an unread matrix. Only a transposed one is ever whole in memory.</summary>
    public static Value Quantize(Value matrix, NarrowForm form, bool isTransposed, string name)
    {
        if (isTransposed)
        {
            return NarrowMemory.Quantize(new(DType.Float32, matrix.Region.Lazy!.Expand(), matrix.Layout), form, isTransposed, name);
        }

        NarrowFormat? format = null;
        Value[] parts = [];
        int panels = 0;
        foreach (Value rows in Chunks(matrix))
        {
            var chunk = NarrowWeight.Quantize(rows, form, name);
            if (format is null)
            {
                format = NarrowFormat.Of(chunk.Format.Attributes.With("shape", matrix.Shape));
                parts = Array.ConvertAll(format.Parts, Value.AllocateUnpooled);
            }

            // Left to the collector, the chunks would add tens of megabytes to the peak.
            rows.Region.Release();
            foreach (var (part, piece) in parts.Zip(chunk.Parts.Cast<Value>()))
            {
                Eager.Write(RowsOf(part, panels, piece.Shape[0]), piece);
                piece.Region.Release();
            }

            panels += chunk.Parts[0].Shape[0];
        }

        return new NarrowMemory(new(format!, [.. parts]), DType.Float32).ToValue(isTransposed: false);
    }

    public Region Expand()
    {
        var whole = Value.AllocateUnpooled(new(DType.Float32, shape));
        foreach (var (first, count) in Runs(shape))
        {
            Eager.Write(RowsOf(whole, first, count), Read(first, count));
        }

        return whole.Region;
    }

    private static Value RowsOf(Value array, int first, int count) => new(array.DType, array.Region, array.Layout.Slice(0, first, count));

    private static IEnumerable<Value> Chunks(Value matrix) => Runs(matrix.Shape).Select(
        run => matrix.Region.Lazy is UnreadMatrix unread ? unread.Read(run.First, run.Count) : RowsOf(matrix, run.First, run.Count));

    /// <summary>Each but the last has whole panels of a narrow weight's rows.</summary>
    private static IEnumerable<(int First, int Count)> Runs(Shape shape)
    {
        int step = NarrowDispatch.PanelRows * Math.Max(1, ChunkElements / NarrowDispatch.PanelRows / shape[1]);
        for (long first = 0; first < shape[0]; first += step)
        {
            yield return ((int)first, (int)Math.Min(step, shape[0] - first));
        }
    }

    private Value Read(int first, int count) => Source.Open(path, stream =>
    {
        using OpContext.Scope eager = new OpContext().Enter();
        stream.Position = position + (long)first * shape[1] * element.Size;
        return (Value)new Source(stream).ReadArray(element, [count, shape[1]]).AsType(DType.Float32);
    });
}
