using System.Runtime.InteropServices;
using System.Security.Cryptography;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>
/// Collects a plan's steps for a device. An op without a lowering here is left to its own, whose views, copies and fills are
/// then the device's. Any kernel of the processor that it emits becomes a <see cref="HostStep"/>.
/// </summary>
internal sealed class GpuEmitter(GpuBackend backend) : Emitter(isPlan: true)
{
    public DeviceLimits Limits => backend.Limits;

    /// <summary>The dtype of the dialect's wide: float64 where the device has it, and else float32.</summary>
    public DType Wide => backend.Wide;

    public bool HasVendorProduct => backend.Host.HasVendorProduct;

    public bool Fuses => backend.Fuses;

    public bool ComputesIn(DType dtype) => dtype != DType.Float64 || Limits.HasFloat64;

    /// <summary>Runs a kernel with at least one work-item for each of some items. It must leave those past the last alone.</summary>
    public void Launch(DeviceKernel kernel, long items, params object?[] arguments) =>
        Launch(kernel, WorkGrid.For(items, Limits), arguments);

    /// <param name="kernel">What to run. With no groups, it does not run.</param>
    /// <param name="grid">Its work-items.</param>
    /// <param name="arguments">
    /// An operand or null for a pointer, a number for a number, a <see cref="Refusal"/> for a Check, and an array of those for a
    /// list. A pointer is to the operand's first element, and the kernel must be told any strides.
    /// </param>
    public void Launch(DeviceKernel kernel, WorkGrid grid, params object?[] arguments)
    {
        if (grid.Groups > 0)
        {
            Steps.Add(new Launch(kernel, grid, arguments).ToStep(Origin));
        }
    }

    /// <summary>An elementwise function of broadcast inputs, in any layouts.</summary>
    public Operand Map(Formula formula, Spec result, params Operand[] inputs) => MapInto(TempLike(result, inputs), formula, inputs);

    /// <summary>The target may be an input too, but may not overlap one in any other way.</summary>
    public Operand MapInto(Operand to, Formula formula, params Operand[] inputs) =>
        Assign(to, new Call(formula, to.DType, Array.ConvertAll(inputs, input => Read(input, to.Shape)), Origin));

    /// <summary>Each element's place in row-major order, as int64. Elementwise work that reads it takes no memory for it.</summary>
    public Operand Positions(Shape shape) => Assign(Temp(new Spec(DType.Int64, shape)), new Position(Layout.Dense(shape)));

    /// <summary>An array as elementwise work of some shape reads it.</summary>
    public Expression Read(Operand x, Shape shape) =>
        NumberIn(x) is { } number ? new Immediate(x.DType, number) : new Load(x.BroadcastTo(shape));

    /// <summary>Writes several arrays of one shape in one step.</summary>
    public void Assign(Assignment[] assignments)
    {
        if (assignments[0].To.Shape.Size > 0)
        {
            Steps.Add(new MapCommand(assignments).ToStep(Origin));
        }
    }

    public override void Copy(Operand to, Operand from) => Assign(to, Read(from, to.Shape));

    public override Operand Fill(Operand to, Scalar value) => Assign(to, new Immediate(to.DType, value));

    /// <summary>Elementwise work takes it as an argument. Only another kernel makes it take memory.</summary>
    public override Operand Constant(DType dtype, Scalar value)
    {
        Operand constant = base.Constant(dtype, value);
        Fix(constant, value);
        return constant;
    }

    /// <summary>A vector that the host has worked out. It is uploaded once, and only read.</summary>
    public Operand Table<T>(T[] items)
        where T : unmanaged
    {
        byte[] bytes = MemoryMarshal.AsBytes(items.AsSpan()).ToArray();
        return Once("table", new(("hash", Convert.ToHexString(SHA256.HashData(bytes)))), [], () =>
        {
            Operand table = Temp(DTypes.Of<T>(), items.Length);
            Run(new TableCommand(bytes), table);
            return table;
        });
    }

    /// <summary>The next random draw, as three uint64: seed, number and stream.</summary>
    public Operand Draw()
    {
        Operand draw = Temp(DType.UInt64, Kernels.Draw.Words);
        Run(new DrawCommand(), draw);
        return draw;
    }

    protected override Operand[] LowerOp(Op op, Operand[] x, Spec[] y, Attributes a)
    {
        bool isComputable = Array.TrueForAll(x, input => ComputesIn(input.DType)) && Array.TrueForAll(y, spec => ComputesIn(spec.DType));
        return backend.Lowerings.Find(op, withoutFloat64: !isComputable) is { } lowering
            ? lowering(this, x, y, a)
            : base.LowerOp(op, x, y, a);
    }

    private Operand Assign(Operand to, Expression value)
    {
        Assign([new(to, value)]);
        return to;
    }
}
