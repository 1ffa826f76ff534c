using NDNet.Kernels;
using NDNet.Ops;

namespace NDNet.Cpu;

/// <summary>The arrays of a fused loop that is being built: the operands of its step, and buffers in scratch memory.</summary>
internal sealed class FusedArrays
{
    /// <summary>Keeps buffers of one size from lying a multiple of 4 kB apart, where loads would wait for unrelated stores.</summary>
    private const long Stagger = 192;

    private readonly List<FusedArray> _arrays = [];

    /// <summary>The last stage that uses each array.</summary>
    private readonly List<int> _lastUses = [];
    private readonly List<int> _firstUses = [];

    /// <summary>The size of each buffer that keeps its contents.</summary>
    private readonly List<long> _tileBytes = [];

    public List<StepOperand> Operands { get; } = [];

    /// <summary>The widest row of any buffer.</summary>
    public long WidestRow { get; private set; }

    public int ForOperand(StepOperand place)
    {
        for (int array = 0; array < _arrays.Count; array++)
        {
            int operand = _arrays[array].Operand;
            if (operand >= 0 && Operands[operand].Slot == place.Slot && Operands[operand].Offset == place.Offset)
            {
                Operands[operand] = place with { IsWritten = place.IsWritten || Operands[operand].IsWritten };
                return array;
            }
        }

        Operands.Add(place);
        return Add(new(Operands.Count - 1, rowBytes: 0), stage: 0);
    }

    /// <summary>A buffer for the current block, which a stage is about to write.</summary>
    public int NewBuffer(long rowBytes, int stage)
    {
        WidestRow = Math.Max(WidestRow, rowBytes);
        return Add(new(-1, rowBytes), stage);
    }

    /// <summary>A buffer that is filled before the first block.</summary>
    public int NewTile(long bytes) => Add(new(-1, rowBytes: 0), stage: 0, bytes);

    public int Use(int array, int stage)
    {
        _lastUses[array] = Math.Max(_lastUses[array], stage);
        return array;
    }

    /// <summary>Places the buffers. One takes over the memory of another, of the same size, that no later stage uses.</summary>
    public (FusedArray[] Arrays, long ScratchBytes) Place(long blockRows)
    {
        long end = 0;
        bool[] isTakenOver = new bool[_arrays.Count];
        for (int array = 0; array < _arrays.Count; array++)
        {
            FusedArray buffer = _arrays[array];
            if (buffer.Operand >= 0)
            {
                continue;
            }

            int free = array - 1;
            while (free >= 0 && (isTakenOver[free] || !CanTakeOver(array, free)))
            {
                free--;
            }

            if (free >= 0)
            {
                isTakenOver[free] = true;
                buffer.Offset = _arrays[free].Offset;
                continue;
            }

            buffer.Offset = end;
            end += ((blockRows * buffer.RowBytes + _tileBytes[array] + 63) & -64) + Stagger;
        }

        return ([.. _arrays], end);
    }

    private bool CanTakeOver(int array, int other) =>
        _arrays[array].RowBytes > 0 && _arrays[array].RowBytes == _arrays[other].RowBytes && _lastUses[other] < _firstUses[array];

    private int Add(FusedArray array, int stage, long tileBytes = 0)
    {
        _arrays.Add(array);
        _firstUses.Add(stage);
        _lastUses.Add(stage);
        _tileBytes.Add(tileBytes);
        return _arrays.Count - 1;
    }
}
