using System.Diagnostics;

namespace NDNet.Kernels;

/// <summary>Computes the results for one matrix of a batch. It throws <see cref="Errors.LinAlg"/> if there are none.</summary>
internal delegate void MatrixRoutine(ReadOnlySpan<MatrixView> results, ReadOnlySpan<MatrixView> inputs, MatrixScratch scratch);

/// <summary>
/// Runs a routine on each matrix of a batch. Threads share out the matrices; for a single one they share its products.
/// Operands: dense results, dense inputs, and <paramref name="workspaces"/> times <paramref name="scratch"/> elements.
/// </summary>
internal sealed unsafe class MatrixBatchKernel(
    MatrixRoutine routine, (int Rows, int Columns)[] shapes, int results, long count, int workspaces, long scratch) : Kernel
{
    public override int Parts(int threads)
    {
        var (rows, columns) = shapes[results];
        double work = (double)count * (rows + 4) * (columns + 4) * (Math.Min(rows, columns) + 4);
        return PartsFor((long)Math.Min(work, int.MaxValue), workspaces, threads);
    }

    public override void Run(byte** operands, int part, int parts)
    {
        Span<MatrixView> views = stackalloc MatrixView[shapes.Length];
        var memory = new MatrixScratch((double*)operands[shapes.Length] + part * scratch, scratch);
        var (item, last) = Share(count, part, parts);
        try
        {
            for (; item < last; item++)
            {
                for (int i = 0; i < shapes.Length; i++)
                {
                    var (rows, columns) = shapes[i];
                    views[i] = new((double*)operands[i] + item * rows * columns, rows, columns, columns);
                }

                routine(views[..results], views[results..], memory);
            }
        }
        catch (ArgumentException error) when (count > 1)
        {
            throw Errors.LinAlg($"{error.Message} It is matrix {item} of the batch, counting from 0.");
        }
    }
}

/// <summary>A routine's working memory. It is passed by value, so what a callee takes is free again when that returns.</summary>
internal unsafe struct MatrixScratch(double* start, long length)
{
    /// <summary>The elements in a cache line.</summary>
    private const int Line = 8;

    private readonly double* _end = start + length;
    private double* _next = start;

    /// <summary>Room for a few dozen matrices that have so many elements together, with their padding.</summary>
    public static long RoomFor(long elements) => (elements + elements / 4 + 64 * Line) / Line * Line;

    /// <summary>Long rows take an odd number of cache lines, so that a column does not crowd into a few of the cache's sets.</summary>
    public MatrixView Take(int rows, int columns)
    {
        long stride = columns < 8 * Line ? columns : (Kernel.CeilDiv(columns, Line) | 1) * Line;
        var matrix = new MatrixView(_next, rows, columns, stride);
        _next += Kernel.CeilDiv(rows * stride, Line) * Line;
        return _next <= _end ? matrix : throw new UnreachableException("A factorization has outgrown its working memory.");
    }

    public double* Take(int count) => Take(1, count).Data;

    public MatrixView Zeros(int rows, int columns)
    {
        MatrixView zeros = Take(rows, columns);
        zeros.Clear();
        return zeros;
    }

    public MatrixView Identity(int rows, int columns)
    {
        MatrixView identity = Take(rows, columns);
        identity.SetIdentity();
        return identity;
    }

    public MatrixView Copy(in MatrixView source)
    {
        MatrixView copy = Take(source.Rows, source.Columns);
        copy.CopyFrom(source);
        return copy;
    }
}
