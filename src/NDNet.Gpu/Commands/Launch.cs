using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>One run of a kernel on the device.</summary>
internal sealed class Launch : Command
{
    /// <summary>What an argument takes at most, if it is no number.</summary>
    public const int ArrayBytes = 16, CheckBytes = 24;

    /// <summary>For each parameter its items: operands, scalars or refusals. A null pointer has none.</summary>
    private readonly object[][] _items;

    /// <param name="kernel">What runs.</param>
    /// <param name="grid">Its work-items.</param>
    /// <param name="arguments">As <see cref="GpuEmitter"/> takes them.</param>
    /// <param name="reach">A number that its indices must hold, whatever the arguments.</param>
    public Launch(DeviceKernel kernel, WorkGrid grid, object?[] arguments, long reach = 0)
    {
        Kernel = kernel;
        Grid = grid;
        Arguments = arguments;
        Parameter[] parameters = kernel.Source.Parameters;
        if (arguments.Length != parameters.Length)
        {
            throw Errors.State($"The kernel {kernel.Source.Name} takes {parameters.Length} arguments, got {arguments.Length}.");
        }

        _items = [.. parameters.Zip(arguments, ItemsOf)];
        Operands = [.. Arrays.Select(use => Place(use.Array, use.IsWritten))];
        Reach = Items.Select(each => ReachOf(each.Parameter, each.Item)).Append(grid.Groups * grid.GroupSize).Append(reach).Max();
        ArgumentBytes = Items.Sum(each => each.Item switch { Operand => ArrayBytes, Refusal => CheckBytes, _ => sizeof(long) });
    }

    public DeviceKernel Kernel { get; }

    public WorkGrid Grid { get; }

    public object?[] Arguments { get; }

    public IEnumerable<(Operand Array, bool IsWritten)> Arrays =>
        Items.Where(each => each.Item is Operand).Select(each => ((Operand)each.Item, each.Parameter.IsWritten));

    /// <summary>For its step.</summary>
    public StepOperand[] Operands { get; }

    /// <summary>The largest number that an index must hold, as far as the grid and the arguments tell.</summary>
    public long Reach { get; }

    /// <summary>At most what the arguments take.</summary>
    public int ArgumentBytes { get; }

    private IEnumerable<(Parameter Parameter, object Item)> Items =>
        Kernel.Source.Parameters.Zip(_items).SelectMany(pair => pair.Second.Select(item => (pair.First, item)));

    public Step ToStep(Op? origin) => new(this, Operands, origin);

    public bool Loads(int parameter) => Kernel.Source.Loads(NameOf(parameter));

    public bool LoadsOnce(int parameter) => Kernel.Source.LoadsOnce(NameOf(parameter));

    public bool Stores(int parameter) => Kernel.Source.Stores(NameOf(parameter));

    /// <summary>An argument that elementwise work can stand in for. A kernel that only moves bits does not know their dtype.</summary>
    public Operand? JoinableArray(int parameter) =>
        Arguments[parameter] is Operand array && Kernel.Source.CanJoin(NameOf(parameter))
        && Kernel.DTypeOf(Kernel.Source.Parameters[parameter].Type) is { } dtype
        && DeviceKernel.NameOf(dtype) == DeviceKernel.NameOf(array.DType) && Operands.Count(operand => operand.Slot == array.Slot) == 1
            ? array
            : null;

    /// <summary>The program that runs some launches like this one as one.</summary>
    public string Program(DType index, DeviceLimits limits, int launches = 1) =>
        ProgramText.Write(Kernel, Array.ConvertAll(_items, items => items.Length), Grid.GroupSize, index, limits.HasFloat64, launches);

    public override Instruction Link(Linker linker, Step step) => new LaunchBatch([ToStep(step.Origin)]).Link(linker, step);

    public void AddArguments(LinkedLaunch linked, Linker linker, DType index, Op? origin)
    {
        foreach (var (parameter, item) in Items)
        {
            DType dtype = Kernel.DTypeOf(parameter.Type) ?? (parameter.Type == "idx" ? index : linker.Backend.Wide);
            switch (item)
            {
                case Refusal refusal:
                    linked.AddCheck(linker.AddCheck(refusal.From(origin)));
                    break;
                case Operand array when array.DType.Size() == dtype.Size() && parameter.Type != "idx":
                    linked.AddArray(array.Slot, array.Layout.Offset, dtype.Size());
                    break;
                default:
                    linked.AddNumber(item is Scalar number ? number.Bits(dtype) : throw Mismatch(parameter, item), dtype.Size());
                    break;
            }
        }
    }

    private static long ReachOf(Parameter parameter, object item) => item switch
    {
        Operand { Layout: var layout } => Math.Max(layout.Shape.Size, layout.Extent().End - layout.Extent().Start),
        Scalar number when parameter.Type == "idx" => (long)Int128.Min(Int128.Abs(number.Whole), long.MaxValue),
        _ => 0,
    };

    private string NameOf(int parameter) => Kernel.Source.Parameters[parameter].Name;

    private object[] ItemsOf(Parameter parameter, object? argument) => (parameter.IsList, argument) switch
    {
        (false, null) when parameter.IsPointer => [],
        (false, not null) => [ItemOf(parameter, argument)],
        (true, Array { Length: > 0 } list) => [.. list.Cast<object>().Select(item => ItemOf(parameter, item))],
        _ => throw Mismatch(parameter, argument),
    };

    private object ItemOf(Parameter parameter, object item) => item switch
    {
        Operand when parameter.IsPointer => item,
        Refusal when parameter.IsCheck => item,
        _ when parameter.IsPointer || parameter.IsCheck => throw Mismatch(parameter, item),
        Scalar => item,
        bool flag => (Scalar)flag,
        int whole => (Scalar)(long)whole,
        long whole => (Scalar)whole,
        ulong whole => Scalar.FromWhole(whole),
        double real when parameter.Type != "idx" => (Scalar)real,
        _ => throw Mismatch(parameter, item),
    };

    private InvalidOperationException Mismatch(Parameter parameter, object? argument) => Errors.State(
        $"The kernel {Kernel.Source.Name} cannot take {(argument as Operand?)?.Spec ?? argument ?? "null"} for {parameter.Name}.");
}
