using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>Where one of a <see cref="FusedLoop"/>'s arrays lies.</summary>
/// <param name="operand">The operand that it is, or −1 for a buffer.</param>
/// <param name="rowBytes">For a buffer that holds the current block: the size of a row. Zero for one that keeps its contents.</param>
internal sealed class FusedArray(int operand, long rowBytes)
{
    public int Operand { get; } = operand;

    public long RowBytes { get; } = rowBytes;

    /// <summary>A buffer's place in the scratch memory.</summary>
    public long Offset { get; set; }
}

/// <summary>
/// Several passes over the same rows, made one block of rows at a time. What only they use lives in buffers of one block, which
/// stay in the cache. Where all the passes are elementwise, each element is a row.
/// </summary>
internal sealed unsafe class FusedLoop : Kernel
{
    /// <summary>Parts of an elementwise loop begin at multiples of this, so that two threads do not write the same cache line.</summary>
    private const int ElementsInUnit = 64;

    public required FusedArray[] Arrays { get; init; }

    /// <summary>Run once on each thread, for row 0, to fill the buffers that keep their contents.</summary>
    public required FusedStage[] SetUp { get; init; }

    public required FusedStage[] Stages { get; init; }

    public required long Rows { get; init; }

    public required bool IsElementwise { get; init; }

    public required long BlockRows { get; init; }

    public required long ScratchBytes { get; init; }

    /// <summary>The simple element operations in all of it.</summary>
    public required long Work { get; init; }

    /// <summary>For an epilogue: the operands, other than the product's result, that are laid out as that is.</summary>
    public required int[] Streams { get; init; }

    public override long TableBytes => 256L * Stages.Length;

    private long Unit => IsElementwise ? ElementsInUnit : 1;

    public override int Parts(int threads) => PartsFor(Work, CeilDiv(Rows, Unit), threads);

    [MethodImpl(Hot)]
    public override void Run(byte** operands, int part, int parts)
    {
        var (start, end) = parts == 1 ? (0, Rows) : Share(CeilDiv(Rows, Unit), part, parts);
        RunSpans(operands, start * Unit, Math.Min(end * Unit, Rows) - start * Unit, spans: 1, apart: 0);
    }

    /// <summary>Runs on the calling thread over some spans of rows of one length, such as the lines of a block of a matrix.</summary>
    [MethodImpl(Hot)]
    public void RunSpans(byte** operands, long start, long length, long spans, long apart)
    {
        FusedArray[] places = Arrays;
        byte* scratch = ScratchBytes == 0 ? null : Scratch.GetOuter<byte>(ScratchBytes);
        byte** arrays = stackalloc byte*[places.Length];
        for (int i = 0; i < places.Length; i++)
        {
            arrays[i] = places[i].Operand >= 0 ? operands[places[i].Operand] : scratch + places[i].Offset;
        }

        foreach (FusedStage stage in SetUp)
        {
            stage.Run(arrays, 0, 1);
        }

        for (long span = 0; span < spans; span++, start += apart)
        {
            for (long first = start, end = start + length; first < end; first += BlockRows)
            {
                for (int i = 0; i < places.Length; i++)
                {
                    if (places[i].RowBytes > 0)
                    {
                        arrays[i] = scratch + places[i].Offset - first * places[i].RowBytes;
                    }
                }

                long last = Math.Min(first + BlockRows, end);
                foreach (FusedStage stage in Stages)
                {
                    stage.Run(arrays, first, last);
                }
            }
        }
    }
}
