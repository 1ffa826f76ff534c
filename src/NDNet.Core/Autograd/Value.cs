using System.Runtime.CompilerServices;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Autograd;

/// <summary>
/// An array inside the engine. It has <see cref="Memory"/> or, as a stand-in within a trace, a <see cref="Symbol"/>. Either
/// kind has a place on the <see cref="Tape"/>, and knows its <see cref="Aliasing"/>.
/// </summary>
internal sealed unsafe class Value : Term
{
    /// <summary>Every run of a plan pins the shared memory that it reads, which would slow a tiny model down.</summary>
    private const long WorthSharing = 16 << 10;

    private readonly MemoryView _memory;

    /// <summary>Boxed, since a scalar is large and few arrays have one.</summary>
    private StrongBox<Scalar>? _number;

    private Aliasing _aliasing;

    public Value(DType dtype, Region region, Layout layout, bool readOnly = false)
        : base(new(dtype, layout.Shape))
    {
        _memory = new(dtype, region, layout, readOnly);
        _aliasing.HistoryVersion = region.HistoryVersion;
    }

    public Value(Spec spec, Symbol symbol)
        : base(spec) => Symbol = symbol;

    public ref readonly MemoryView Memory => ref Symbol is null ? ref _memory : ref ThrowUnreadable();

    public Region Region => Memory.Region;

    public Layout Layout => Memory.Layout;

    /// <summary>The first element. Keep this value alive while the address is in use.</summary>
    public byte* Address => Memory.Address;

    public bool IsReadOnly => _memory.IsReadOnly;

    /// <summary>Null if the array has data.</summary>
    public Symbol? Symbol { get; private set; }

    public TapePosition Tape { get; set; }

    public bool RequiresGrad
    {
        get => Tape.RequiresGrad;
        set => Tape = Tape with { RequiresGrad = value };
    }

    /// <summary>For a leaf that was made of a watched array: where that stood, so that its gradient goes on to there as well.</summary>
    public StrongBox<Edge>? Watcher { get; set; }

    /// <summary>What backward passes have added up for a leaf.</summary>
    public Value? Grad { get; set; }

    public ref Aliasing Aliasing => ref _aliasing;

    public IValueOwner? Owner { get; set; }

    /// <summary>Whether it is a stream's state, which no layer owns and which is still no constant.</summary>
    public bool IsCarriedState { get; set; }

    /// <summary>Null unless this is a weight that is held narrow, or a view of one.</summary>
    public NarrowMemory? Narrow => _memory.Region?.Lazy as NarrowMemory;

    public bool IsBuffer => Owner is { HoldsBuffers: true } && !RequiresGrad;

    /// <summary>If the code spelled this value out as a number: that number, before it was rounded to the dtype.</summary>
    public Scalar? Number => _number?.Value;

    /// <summary>Row-major, with undefined contents.</summary>
    public static Value Allocate(Spec spec) => new(spec.DType, Region.Allocate(spec.Bytes), Layout.Dense(spec.Shape));

    /// <summary>The same, in memory of just its size, for what is kept for long.</summary>
    public static Value AllocateUnpooled(Spec spec) => new(spec.DType, Region.AllocateUnpooled(spec.Bytes), Layout.Dense(spec.Shape));

    public static Value Literal(DType dtype, Scalar number)
    {
        ulong bits = number.Bits(dtype);
        var value = new Value(dtype, Region.Allocate(sizeof(ulong)), Layout.Dense([]), readOnly: true) { _number = new(number) };
        *(ulong*)value.Address = bits;
        GC.KeepAlive(value);
        return value;
    }

    public override Term[] ApplyAll(Op op, Attributes attributes, params ReadOnlySpan<Term> others)
    {
        var inputs = new Value[others.Length + 1];
        inputs[0] = this;
        for (int i = 0; i < others.Length; i++)
        {
            inputs[i + 1] = (Value)others[i];
        }

        return Engine.Apply(op, attributes, inputs);
    }

    public override Term Constant(double value) => Literal(DType, value);

    public override Term Beside(Term other) => Placement.Move(this, Placement.Of((Value)other));

    /// <summary>Takes over the place on the tape, and a stand-in's symbol, of another value of the same kind.</summary>
    public void Become(Value other)
    {
        Symbol = other.Symbol;
        Tape = other.Tape;
    }

    /// <summary>The same memory, outside any trace or history.</summary>
    public Value Bare() => new(DType, Region, Layout, IsReadOnly);

    /// <summary>This value if it is row-major, else such a copy. Neither a trace nor the tape sees it.</summary>
    public Value Contiguous() => Layout.IsContiguous ? this : Clone();

    /// <summary>A row-major copy. Neither a trace nor the tape sees it.</summary>
    public Value Clone() => Eager.Run(ConversionOps.Copy, Attributes.None, [Narrow?.Twin(this) ?? this], [Spec])[0];

    /// <summary>As <see cref="Clone"/>, but a narrow weight stays narrow, and so read-only.</summary>
    public Value CloneAsStored() => Narrow?.Twin(this) ?? Clone();

    /// <summary>As <see cref="Clone"/>, but a large array is copied only once either side needs that.</summary>
    public Value Snapshot() =>
        Spec.Bytes >= WorthSharing && Narrow is null && Layout is { IsContiguous: true, Offset: 0 }
        && Region.Snapshot(Spec.Bytes) is { } shared
            ? new(DType, shared, Layout.Dense(Shape))
            : CloneAsStored();

    public Scalar Item()
    {
        Require(Shape.Size == 1, $"Only an array of one element converts to a number, but this one has shape {Shape}.");
        return Item(0);
    }

    /// <summary>The element at a position in row-major order, which must lie within the array.</summary>
    public Scalar Item(long index)
    {
        long offset = 0;
        for (int axis = Rank - 1; index > 0; axis--)
        {
            offset += index % Shape[axis] * Layout.Strides[axis];
            index /= Shape[axis];
        }

        if (Narrow is not null)
        {
            return NarrowDispatch.ElementAt(this, offset).Item();
        }

        ulong bits = 0;
        IDeviceMemory? device = Region.Device;
        device?.Download((byte*)&bits, new(Region, (Layout.Offset + offset) * DType.Size()), DType.Size());
        Scalar item = Scalar.Read(DType, device is null ? Address + offset * DType.Size() : (byte*)&bits);
        GC.KeepAlive(this);
        return item;
    }

    /// <summary>The error for asking a stand-in for its data.</summary>
    public Exception Unreadable() => Symbol?.Recorder switch
    {
        { IsOpen: true } recorder => recorder.Refuse(
            "it reads the value of an array that depends on the computation, as item(), bool() and np.asarray do, cutting its gradient "
            + "(nd.cond and nd.while_loop branch and loop without that)"),
        { Outermost.IsOpen: true } recorder => recorder.Refuse("it uses an array from inside a branch or a loop that did not return it"),
        { Outermost.IsRunning: true } recorder => recorder.RefuseThread(),
        _ => Errors.State(
            $"This array was made while a model was being traced, and has no data. Return arrays from forward; do not keep them."),
    };

    private ref readonly MemoryView ThrowUnreadable() => throw Unreadable();
}
