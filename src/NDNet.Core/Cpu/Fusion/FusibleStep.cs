using NDNet.Kernels;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Cpu;

/// <summary>How a <see cref="FusibleStep"/> goes through one operand.</summary>
/// <param name="Place">Where the operand starts.</param>
/// <param name="Bytes">How much of it the step takes in order, from there on; zero if it reads in any other way.</param>
internal sealed record Access(StepOperand Place, long Bytes)
{
    /// <summary>The size of an element, for a map.</summary>
    public int Size { get; init; }

    /// <summary>For a map that does not read it in order: a walk over a row-major copy in the result's order, and the operand.</summary>
    public StridedLoop? Walk { get; init; }

    /// <summary>Whether each element serves one of so many rows, which are not too long.</summary>
    public bool IsOnePerRow(long rows) => Walk is { } walk && walk.Stride(0, 1) == 0 && walk.Length(0) * Size <= FusibleStep.MaxRowBytes
        && (walk.Rank == 1 ? rows == 1 : walk.Rank == 2 && walk.Length(1) == rows && walk.Stride(1, 1) == Size);

    /// <summary>After how many positions the same elements come again, if they do so from the start; else zero.</summary>
    public long Period => Walk switch
    {
        { Rank: 1 } walk when walk.Stride(0, 1) == 0 => 1,
        { Rank: 2 } walk when walk.Stride(1, 1) == 0 => walk.Length(0),
        _ => 0,
    };
}

/// <summary>A step that can share a loop with others: a map, a row-wise kernel, or a product that takes an epilogue.</summary>
internal sealed class FusibleStep
{
    /// <summary>A longer row would not leave its buffers in the second-level cache.</summary>
    public const long MaxRowBytes = 512 << 10;

    /// <summary>Over many rows shorter than this, a map of its own does better, since it can run along another axis.</summary>
    private const int ShortRun = 8, ManyElements = 1024;

    private FusibleStep(Step step, Access[] operands, long work)
    {
        Step = step;
        Operands = operands;
        Work = work;
    }

    public Step Step { get; }

    public Access[] Operands { get; }

    /// <summary>Its simple element operations; none for a product.</summary>
    public long Work { get; }

    public MapKernel? Map => Step.Kernel as MapKernel;

    public IRowwise? Rowwise => Step.Kernel as IRowwise;

    public ITakesEpilogue? Product => Step.Kernel as ITakesEpilogue;

    /// <summary>The elements that a map makes.</summary>
    public long Count => Operands[0].Bytes / Operands[0].Size;

    /// <summary>Null for a step that must run by itself.</summary>
    public static FusibleStep? Of(Step step, List<long> slots) => step.Kernel switch
    {
        MapKernel { Function.MayFail: false } map when step.Views is { } views => OfMap(step, map, views),
        IRowwise { Rows: > 0 } rowwise => OfRowwise(step, rowwise),
        ITakesEpilogue product => OfProduct(step, product.ResultBytes, slots),
        _ => null,
    };

    private static FusibleStep? OfMap(Step step, MapKernel map, Operand[] views)
    {
        Layout result = views[0].Layout;
        if (!result.IsContiguous && !result.IsDense(result.Order()))
        {
            return null;
        }

        long count = result.Shape.Size;
        var operands = new Access[views.Length];
        for (int i = 0; i < operands.Length; i++)
        {
            int size = views[i].DType.Size();
            StridedLoop? walk = WalkOf(views[i], result);
            operands[i] = new(step.Operands[i], walk is null ? count * size : 0) { Size = size, Walk = walk };
            if (walk?.Length(0) < ShortRun && count > ManyElements && operands[i].Period == 0)
            {
                return null;
            }
        }

        return new(step, operands, count * map.Function.Cost);
    }

    /// <summary>Null if the operand lies as the result does.</summary>
    private static StridedLoop? WalkOf(Operand operand, Layout result)
    {
        if (operand.Shape == result.Shape && operand.Layout.Strides.AsSpan().SequenceEqual(result.Strides))
        {
            return null;
        }

        long[] copy = (operand with { Layout = result }).Strides();
        var walk = new StridedLoop(result.Shape, [copy, operand.BroadcastTo(result.Shape).Strides()], longRows: false);
        return walk.Count == 1 || (walk.Rank == 1 && walk.Stride(0, 1) == operand.DType.Size()) ? null : walk;
    }

    private static FusibleStep? OfRowwise(Step step, IRowwise kernel)
    {
        var operands = new Access[step.Operands.Length];
        for (int i = 0; i < operands.Length; i++)
        {
            if (kernel.RowBytes(i) > MaxRowBytes)
            {
                return null;
            }

            operands[i] = new(step.Operands[i], kernel.Bytes(i));
        }

        return new(step, operands, kernel.Work);
    }

    /// <summary>A product that fills its slot leaves no gaps, so an element's place there is its position for the epilogue.</summary>
    private static FusibleStep? OfProduct(Step step, long? resultBytes, List<long> slots) => resultBytes == slots[step.Operands[0].Slot]
        ? new(step, Array.ConvertAll(step.Operands, place => new Access(place, place.IsWritten ? resultBytes.Value : 0)), work: 0)
        : null;
}
