using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>One pass of a <see cref="FusedLoop"/> over a block of rows.</summary>
internal abstract unsafe class FusedStage
{
    /// <param name="arrays">The loop's arrays, each addressed as if all its rows were there.</param>
    /// <param name="first">The block's first row.</param>
    /// <param name="last">One past its last.</param>
    public abstract void Run(byte** arrays, long first, long last);
}

/// <summary>The elements that a stage covers, in its result's memory order: how many in all, and how many in each row.</summary>
internal readonly record struct Extent(long Count, long Width);

/// <summary>How a <see cref="MapStage"/> finds an operand's elements from their positions.</summary>
/// <param name="Array">Which of the loop's arrays holds them.</param>
/// <param name="Stride">The bytes from one to the next: an element's size, or zero if one serves many positions.</param>
internal sealed record ElementStream(int Array, long Stride)
{
    /// <summary>For elements that are evenly spaced only within long runs: a walk that has them as its second operand.</summary>
    public StridedLoop? Runs { get; init; }

    /// <summary>For elements that repeat: after how many. The array then holds them over and over, <see cref="Tile"/> in all.</summary>
    public long Period { get; init; }

    public long Tile { get; init; }

    /// <summary>The bytes from one row to the next; null unless the rows are evenly spaced, and their elements too.</summary>
    public long? RowStride(Extent extent) => this switch
    {
        { Period: > 0 } => null,
        { Runs: { } runs } => runs.Rank == 2 && runs.Length(0) == extent.Width ? runs.Stride(1, 1) : null,
        _ => extent.Width * Stride,
    };
}

/// <summary>An elementwise pass. It cuts its block wherever an operand's elements stop being evenly spaced.</summary>
internal abstract unsafe class MapStage(Extent extent, ElementStream[] streams) : FusedStage
{
    private readonly bool _isEven = Array.TrueForAll(streams, stream => stream is { Runs: null, Period: 0 });

    /// <summary>If every operand is evenly spaced within each row: the bytes between each one's rows.</summary>
    private readonly long[]? _rowStrides = Array.TrueForAll(streams, stream => stream.RowStride(extent) is not null)
        ? Array.ConvertAll(streams, stream => stream.RowStride(extent)!.Value)
        : null;

    [MethodImpl(Kernel.Hot)]
    public sealed override void Run(byte** arrays, long first, long last)
    {
        byte** pointers = stackalloc byte*[streams.Length];
        long start = first * extent.Width, end = Math.Min(last * extent.Width, extent.Count);
        if (_rowStrides is not { } strides)
        {
            RunPieces(arrays, pointers, start, end);
            return;
        }

        ElementStream[] operands = streams;
        long count = _isEven ? end - start : extent.Width;
        for (long row = first; start < end; row++, start += count)
        {
            for (int i = 0; i < strides.Length; i++)
            {
                pointers[i] = arrays[operands[i].Array] + row * strides[i];
            }

            Compute(pointers, Math.Min(count, end - start));
        }
    }

    protected abstract void Compute(byte** operands, long count);

    [MethodImpl(Kernel.Hot | MethodImplOptions.NoInlining)]
    private void RunPieces(byte** arrays, byte** pointers, long at, long end)
    {
        ElementStream[] operands = streams;
        while (at < end)
        {
            long count = end - at;
            for (int i = 0; i < operands.Length; i++)
            {
                ElementStream stream = operands[i];
                long offset = at * stream.Stride;
                if (stream.Runs is { } runs)
                {
                    offset = runs.Locate(at, operand: 1, out long left);
                    count = Math.Min(count, left);
                }
                else if (stream.Period > 0)
                {
                    long phase = stream.Period == 1 ? 0 : at % stream.Period;
                    offset = phase * stream.Stride;
                    count = Math.Min(count, stream.Tile - phase);
                }

                pointers[i] = arrays[stream.Array] + offset;
            }

            Compute(pointers, count);
            at += count;
        }
    }
}

internal sealed unsafe class FunctionStage(Extent extent, ElementStream[] streams, RowFunction function) : MapStage(extent, streams)
{
    [MethodImpl(Kernel.Hot)]
    protected override void Compute(byte** operands, long count) => function.Run(operands, count);
}

/// <summary>
/// A slow function, run in short pieces between which it asks for the next block of some large arrays. The wait for memory then
/// passes while it computes. See <see cref="ArithmeticProgram.Prefetched"/>.
/// </summary>
/// <param name="extent">What it covers.</param>
/// <param name="streams">The function's operands.</param>
/// <param name="function">What to run.</param>
/// <param name="prefetched">The large arrays.</param>
/// <param name="ahead">The positions in a block.</param>
internal sealed unsafe class PrefetchingStage(
    Extent extent, ElementStream[] streams, RowFunction function, ElementStream[] prefetched, long ahead)
    : MapStage(extent, [.. streams, .. prefetched])
{
    private const int PieceLength = 64, CacheLine = 64;

    private readonly long[] _strides = [.. streams.Concat(prefetched).Select(stream => stream.Stride)];
    private readonly int _firstPrefetched = streams.Length;

    [MethodImpl(Kernel.Hot)]
    protected override void Compute(byte** operands, long count)
    {
        long[] strides = _strides;
        for (long left = count; left > 0; left -= PieceLength)
        {
            for (int i = _firstPrefetched; i < strides.Length; i++)
            {
                byte* next = operands[i] + ahead * strides[i];
                for (long at = 0; at < PieceLength * strides[i]; at += CacheLine)
                {
                    Lanes.Prefetch(next + at);
                }
            }

            function.Run(operands, Math.Min(left, PieceLength));
            for (int i = 0; i < strides.Length; i++)
            {
                operands[i] += PieceLength * strides[i];
            }
        }
    }
}

internal sealed unsafe class ArithmeticStage(Extent extent, ElementStream[] streams, ArithmeticProgram program, bool isDouble)
    : MapStage(extent, streams)
{
    [MethodImpl(Kernel.Hot)]
    protected override void Compute(byte** operands, long count)
    {
        if (isDouble)
        {
            ArithmeticLoop<double>.Run(program, operands, count);
        }
        else
        {
            ArithmeticLoop<float>.Run(program, operands, count);
        }
    }
}

/// <summary>Copies an operand of any layout into a buffer, in the order in which a later stage reads it.</summary>
/// <param name="extent">What the later stage covers.</param>
/// <param name="loop">Over the buffer and the operand.</param>
/// <param name="size">Of an element.</param>
/// <param name="buffer">Which array to write.</param>
/// <param name="source">Which to read.</param>
internal sealed unsafe class GatherStage(Extent extent, StridedLoop loop, int size, int buffer, int source) : FusedStage
{
    [MethodImpl(Kernel.Hot)]
    public override void Run(byte** arrays, long first, long last)
    {
        byte** operands = stackalloc byte*[] { arrays[buffer], arrays[source] };
        var body = new RowMover(size, size, loop.Stride(0, 1));
        loop.Walk(operands, first * extent.Width, Math.Min(last * extent.Width, extent.Count), ref body);
    }
}

/// <param name="kernel">What to run.</param>
/// <param name="operands">Which of the loop's arrays it gets.</param>
internal sealed unsafe class RowwiseStage(IRowwise kernel, int[] operands) : FusedStage
{
    [MethodImpl(Kernel.Hot)]
    public override void Run(byte** arrays, long first, long last)
    {
        byte** pointers = stackalloc byte*[operands.Length];
        for (int i = 0; i < operands.Length; i++)
        {
            pointers[i] = arrays[operands[i]];
        }

        kernel.RunRows(pointers, first, last);
    }
}
