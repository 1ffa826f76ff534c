using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>One run of a kernel on the device.</summary>
internal sealed class Launch : Command
{
    /// <summary>For each parameter its items: operands, scalars or refusals. A null pointer has none.</summary>
    private readonly object[][] _items;

    public Launch(DeviceKernel kernel, WorkGrid grid, object?[] arguments)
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
        Operands =
        [
            .. parameters.Zip(_items).SelectMany(pair => pair.Second.OfType<Operand>().Select(x => Place(x, pair.First.IsWritten))),
        ];
    }

    public DeviceKernel Kernel { get; }

    public WorkGrid Grid { get; }

    public object?[] Arguments { get; }

    /// <summary>For its step.</summary>
    public StepOperand[] Operands { get; }

    /// <summary>At most what the arguments take.</summary>
    public int ArgumentBytes => _items.Sum(items => items.Sum(item => item switch { Operand => 16, Refusal => 24, _ => 8 }));

    public override Instruction Link(Linker linker, Step step)
    {
        DeviceLimits limits = linker.Backend.Limits;
        string name = Kernel.Source.Name;
        if (Grid.GroupSize > limits.GroupSize || Grid.Groups > int.MaxValue || ArgumentBytes > limits.ArgumentBytes)
        {
            throw Errors.State($"{name} does not fit {linker.Backend.Name}: it has {Grid}, and {ArgumentBytes} bytes of arguments.");
        }

        DType index = Reach() < limits.WideIndicesFrom ? DType.Int32 : DType.Int64;
        int[] counts = Array.ConvertAll(_items, items => items.Length);
        string program = ProgramText.Write(Kernel, counts, Grid.GroupSize, index, limits.HasFloat64);
        var linked = new LinkedLaunch(linker.Backend.Programs.Get(program, name), Grid);
        foreach (var (parameter, items) in Kernel.Source.Parameters.Zip(_items))
        {
            DType dtype = Kernel.DTypeOf(parameter.Type) ?? (parameter.Type == "idx" ? index : linker.Backend.Wide);
            foreach (object item in items)
            {
                switch (item)
                {
                    case Refusal refusal:
                        linked.AddCheck(linker.AddCheck(refusal.From(step.Origin)));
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

        return linked;
    }

    /// <summary>The largest number that an index must hold, as far as the grid and the arguments tell.</summary>
    private long Reach()
    {
        long reach = Grid.Groups * Grid.GroupSize;
        foreach (var (parameter, items) in Kernel.Source.Parameters.Zip(_items))
        {
            foreach (object item in items)
            {
                reach = Math.Max(reach, item switch
                {
                    Operand { Layout: var layout } => Math.Max(layout.Shape.Size, layout.Extent().End - layout.Extent().Start),
                    Scalar number when parameter.Type == "idx" => (long)Int128.Min(Int128.Abs(number.Whole), long.MaxValue),
                    _ => 0,
                });
            }
        }

        return reach;
    }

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
