using NDNet.Kernels;
using NDNet.Ops;

namespace NDNet.Cpu;

/// <summary>Turns a <see cref="FusedGroup"/> into one step: a <see cref="FusedLoop"/>, or a product with that as its epilogue.</summary>
internal sealed class FusedLoopBuilder
{
    /// <summary>The size of a buffer: several must fit the first-level cache, beside the next block of each operand.</summary>
    private const long ElementwiseBlockBytes = 4 << 10, RowwiseBlockBytes = 6 << 10;

    /// <summary>A shorter run of evenly spaced elements costs more to find than to copy.</summary>
    private const int LongRun = 64;

    /// <summary>About how many elements a repeating operand is laid out to.</summary>
    private const int TileLength = 512;

    /// <summary>A smaller operand is likely to be in the second-level cache already.</summary>
    private const long LargeBytes = 1 << 20;

    /// <summary>The least <see cref="RowFunction.Cost"/> that takes about as long as fetching its operands from memory.</summary>
    private const int SlowFunctionCost = 6;

    private readonly FusedGroup _group;
    private readonly FusedArrays _arrays = new();
    private readonly List<FusedStage> _setUp = [];

    /// <summary>Null for those of <see cref="_runs"/>, which are finished last.</summary>
    private readonly List<FusedStage?> _stages = [];
    private readonly List<ArithmeticRun> _runs = [];

    /// <summary>The large operands that are gone through in order, with their sizes.</summary>
    private readonly Dictionary<int, Access> _streamed = [];

    /// <summary>For an epilogue: the arrays in memory that are laid out as the product's result is, but for that itself.</summary>
    private readonly SortedSet<int> _besideProduct = [];

    /// <summary>The slots that the group writes.</summary>
    private readonly Dictionary<int, Result> _results = [];
    private readonly long _rows;

    /// <summary>The stage of cheap arithmetic that is being added to, if any.</summary>
    private ArithmeticRun? _run;

    /// <summary>The stage that takes longest, if any is slow.</summary>
    private SlowFunction? _slowest;

    private FusedLoopBuilder(FusedGroup group, Func<int, int?> usesIfLocal)
    {
        _group = group;
        _rows = group.Rows > 0 ? group.Rows : group.Steps[^1].Count;
        foreach (FusibleStep step in group.Steps)
        {
            foreach (Access operand in step.Operands)
            {
                int slot = operand.Place.Slot;
                if (operand.Place.IsWritten)
                {
                    _results[slot] = new(operand.Place, usesIfLocal(slot));
                }
                else if (_results.TryGetValue(slot, out Result? result))
                {
                    result.Reads++;
                }
            }
        }
    }

    /// <param name="group">Two steps or more.</param>
    /// <param name="usesIfLocal">How many operands of the whole plan lie in a slot; null if it is read after the plan too.</param>
    public static Step Build(FusedGroup group, Func<int, int?> usesIfLocal)
    {
        var builder = new FusedLoopBuilder(group, usesIfLocal);
        if (group.Product is not { } product)
        {
            return new(builder.BuildLoop(), [.. builder._arrays.Operands], Origin: null);
        }

        StepOperand result = builder.PlaceProduct(product);
        FusedLoop epilogue = builder.BuildLoop();
        return new(
            product.Product!.WithEpilogue(epilogue),
            [result, .. product.Step.Operands.AsSpan(1), .. builder._arrays.Operands],
            product.Step.Origin);
    }

    /// <summary>A product needs room for its whole result. If nothing else reads that, the last step's result can replace it.</summary>
    private StepOperand PlaceProduct(FusibleStep product)
    {
        Access written = product.Operands[0], last = _group.Steps[^1].Operands[0];
        Result result = _results[written.Place.Slot];
        StepOperand place = result.IsInternal && last.Bytes == written.Bytes && !_results[last.Place.Slot].IsInternal
            ? last.Place
            : written.Place;
        result.Array = _arrays.ForOperand(place);
        return place;
    }

    private FusedLoop BuildLoop()
    {
        foreach (FusibleStep step in _group.Steps)
        {
            if (step.Rowwise is { } kernel)
            {
                AddRowwise(step, kernel);
            }
            else if (step.Map is { Function: { Opcode: not Opcode.None } function })
            {
                AddArithmetic(step, function.Opcode);
            }
            else if (step.Map is { } map)
            {
                AddFunction(step, map.Function);
            }
        }

        EndRun();
        bool isElementwise = _group.Rows == 0;
        long blockBytes = isElementwise ? ElementwiseBlockBytes : RowwiseBlockBytes;
        long blockRows = Math.Clamp(blockBytes / Math.Max(WidestRow(), 1), 1, _rows);
        blockRows = _stages.Count == 1 && _arrays.WidestRow == 0 ? _rows : blockRows;
        if (blockRows < _rows)
        {
            SharePrefetching(blockRows);
        }

        _runs.ForEach(run => _stages[run.Stage] = run.ToStage(blockRows));
        var (arrays, scratchBytes) = _arrays.Place(blockRows);
        return new()
        {
            Arrays = arrays,
            SetUp = [.. _setUp],
            Stages = [.. _stages!],
            Rows = _rows,
            IsElementwise = isElementwise,
            BlockRows = blockRows,
            ScratchBytes = scratchBytes,
            Work = _group.Work,
            Streams = [.. _besideProduct.Select(array => arrays[array].Operand)],
        };
    }

    /// <summary>Gives the large operands to the slowest stage to fetch, or else deals them out among the arithmetic stages.</summary>
    private void SharePrefetching(long blockRows)
    {
        List<ElementStream> forSlowest = [];
        foreach (var (array, operand) in _streamed)
        {
            if (_slowest?.Extent.Count * operand.Size == operand.Bytes)
            {
                forSlowest.Add(new(array, operand.Size));
            }
            else
            {
                _runs.Where(run => run.Extent.Count * run.Size == operand.Bytes).MinBy(run => run.Prefetches)?.Prefetch(array);
            }
        }

        if (forSlowest.Count > 0 && _slowest is var (stage, extent, streams, function))
        {
            _stages[stage] = new PrefetchingStage(extent, streams, function, [.. forSlowest], blockRows * extent.Width);
        }
    }

    private long WidestRow()
    {
        long widest = _arrays.WidestRow;
        foreach (FusibleStep step in _group.Steps)
        {
            foreach (Access operand in step.Product is null ? step.Operands : [])
            {
                widest = Math.Max(widest, operand.Bytes / _rows);
            }
        }

        return widest;
    }

    private void AddRowwise(FusibleStep step, IRowwise kernel)
    {
        EndRun();
        int[] operands = new int[step.Operands.Length];
        for (int i = 0; i < operands.Length; i++)
        {
            operands[i] = ArrayOf(step.Operands[i], kernel.RowBytes(i));
        }

        _stages.Add(new RowwiseStage(kernel, operands));
    }

    private void AddFunction(FusibleStep step, RowFunction function)
    {
        EndRun();
        Extent extent = ExtentOf(step);
        var streams = new ElementStream[step.Operands.Length];

        // The result comes last, so that its buffer is taken after any stage that gathers an input.
        for (int i = streams.Length - 1; i >= 0; i--)
        {
            streams[i] = StreamOf(step.Operands[i], extent, takesScalars: false);
        }

        Array.ForEach(streams, stream => _arrays.Use(stream.Array, _stages.Count));
        if (function.Cost >= (_slowest?.Function.Cost ?? SlowFunctionCost))
        {
            _slowest = new(_stages.Count, extent, streams, function);
        }

        _stages.Add(new FunctionStage(extent, streams, function));
    }

    private void AddArithmetic(FusibleStep step, Opcode code)
    {
        Extent extent = ExtentOf(step);
        Access result = step.Operands[0], first = step.Operands[1];
        Access? second = step.Operands.Length > 2 ? step.Operands[2] : null;
        if (_run is not null && (_run.Extent != extent || _run.Size != result.Size || MustBeGathered(first) || MustBeGathered(second)))
        {
            EndRun();
        }

        int readsOfFirst = 1;
        if (code == Opcode.Multiply && second!.Place == first.Place && second.Walk is null && first.Walk is null)
        {
            code = Opcode.Square;
            second = null;
            readsOfFirst = 2;
        }
        else if (second is not null && IsAccumulated(second))
        {
            (first, second) = (second, first);
            code = code switch { Opcode.Subtract => Opcode.SubtractFrom, Opcode.Divide => Opcode.DivideInto, _ => code };
        }

        bool continues = IsAccumulated(first);
        StoreIfNeeded(readsFromAccumulator: continues ? readsOfFirst : 0);
        _run ??= new(extent, result.Size);
        _run.Add(
            code,
            load: continues ? null : StreamOf(first, extent, takesScalars: true),
            operand: second is null ? null : StreamOf(second, extent, takesScalars: true));
        _run.Accumulated = result;
    }

    private bool IsAccumulated(Access operand) => operand.Walk is null && _run?.Accumulated?.Place.Slot == operand.Place.Slot;

    /// <summary>Whether an operand that the group makes needs a stage to gather it, which must come after the one that writes it.</summary>
    private bool MustBeGathered(Access? operand) => operand?.Walk is not null && _results.ContainsKey(operand.Place.Slot);

    private void StoreIfNeeded(int readsFromAccumulator)
    {
        if (_run?.Accumulated is { } value && _results[value.Place.Slot] is var result
            && (!result.IsInternal || result.Reads > readsFromAccumulator))
        {
            _run.Store(StreamOf(value, _run.Extent, takesScalars: true));
        }
    }

    private void EndRun()
    {
        StoreIfNeeded(readsFromAccumulator: 0);
        if (_run is not null)
        {
            _run.Streams.ForEach(stream => _arrays.Use(stream.Array, _stages.Count));
            _run.Stage = _stages.Count;
            _stages.Add(null);
            _runs.Add(_run);
            _run = null;
        }
    }

    private Extent ExtentOf(FusibleStep map) => _group.ShortLastRow is var (bytes, rowBytes)
        ? new(map.Count, rowBytes / (bytes / map.Count))
        : new(map.Count, map.Count / _rows);

    /// <summary>Reads an operand where it lies if its runs are long, and otherwise from a copy that this arranges for.</summary>
    private ElementStream StreamOf(Access operand, Extent extent, bool takesScalars)
    {
        int size = operand.Size, array = ArrayOf(operand, extent.Width * size);
        if (operand.Walk is not { } walk)
        {
            return new(array, size);
        }

        long stride = walk.Stride(0, 1), period = operand.Period;
        if (takesScalars && period == 1)
        {
            return new(array, 0);
        }

        if (walk.Length(0) >= LongRun && (stride == size || (stride == 0 && takesScalars)))
        {
            return new(array, stride) { Runs = walk };
        }

        if (period is > 0 and <= TileLength && !_results.ContainsKey(operand.Place.Slot))
        {
            long length = Math.Min(TileLength / period * period, extent.Count);
            int tile = _arrays.NewTile(length * size);
            _setUp.Add(new GatherStage(new(length, length), walk, size, tile, array));
            return new(tile, size) { Period = period, Tile = length };
        }

        int buffer = _arrays.NewBuffer(extent.Width * size, _stages.Count);
        _stages.Add(new GatherStage(extent, walk, size, buffer, array));
        return new(buffer, size);
    }

    /// <summary>The array that the stage being built finds an operand in.</summary>
    private int ArrayOf(Access operand, long rowBytes)
    {
        int array = _results.TryGetValue(operand.Place.Slot, out Result? result)
            ? result.Array ??= result.IsInternal ? _arrays.NewBuffer(rowBytes, _stages.Count) : _arrays.ForOperand(result.Place)
            : _arrays.ForOperand(operand.Place);
        if (operand.Bytes >= LargeBytes && result?.IsInternal != true && _group.Product is null)
        {
            _streamed[array] = operand;
        }

        if (_group.Product?.Operands[0] is { } product && operand.Walk is null && operand.Bytes == product.Bytes
            && result?.IsInternal != true && array != _results[product.Place.Slot].Array)
        {
            _besideProduct.Add(array);
        }

        return _arrays.Use(array, _stages.Count);
    }

    private sealed record SlowFunction(int Stage, Extent Extent, ElementStream[] Streams, RowFunction Function);

    /// <summary>What one of the group's steps writes.</summary>
    /// <param name="place">Where it would lie.</param>
    /// <param name="uses">How many operands of the whole plan lie in its slot; null if it is read after the plan too.</param>
    private sealed class Result(StepOperand place, int? uses)
    {
        public StepOperand Place { get; } = place;

        /// <summary>By the group's steps.</summary>
        public int Reads { get; set; }

        /// <summary>Whether only the group uses it, so that it needs no memory in the arena.</summary>
        public bool IsInternal => uses == Reads + 1;

        public int? Array { get; set; }
    }
}
