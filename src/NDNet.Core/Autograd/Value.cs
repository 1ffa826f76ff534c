using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Autograd;

/// <summary>
/// An array inside the engine: a view of memory, or a stand-in within a trace; and its place in the gradient's history.
/// </summary>
internal sealed unsafe class Value : Term
{
    private readonly Region? _region;
    private readonly Layout? _layout;

    public Value(DType dtype, Region region, Layout layout, bool readOnly = false)
        : base(new(dtype, layout.Shape)) => (_region, _layout, IsReadOnly, Stamp) = (region, layout, readOnly, region.RewrittenAt);

    public Value(Spec spec, Recorder recorder, int id)
        : base(spec) => (Recorder, Id) = (recorder, id);

    public Region Region => _region ?? throw Unreadable();

    public Layout Layout => _layout ?? throw Unreadable();

    /// <summary>The first element. Keep this value alive while the address is in use.</summary>
    public byte* Address => Region.Address + Layout.Offset * DType.Size();

    public bool IsReadOnly { get; }

    /// <summary>The trace that this stand-in belongs to; null if it has data.</summary>
    public Recorder? Recorder { get; }

    /// <summary>A stand-in's number within its trace.</summary>
    public int Id { get; set; }

    /// <summary>Whether an array that no <see cref="Link"/> leads from would see a write to this stand-in, if it had data.</summary>
    public bool IsShared { get; set; }

    /// <summary>Set for a view whose writes can be followed to the array that it views.</summary>
    public ViewLink? Link { get; set; }

    /// <summary>Where the links end.</summary>
    public Value Root => Link?.Root ?? this;

    /// <summary>How many rewritings of the root this value's history accounts for.</summary>
    public int Edition { get; set; }

    /// <summary>If the code spelled this value out as a number: that number, before it was rounded to the dtype.</summary>
    public Scalar? Number { get; private init; }

    /// <summary>Whether this is a layer's parameter or buffer, which only a model that registered it may use.</summary>
    public bool IsLayerState { get; set; }

    /// <summary>Whether this was made as a view of another value.</summary>
    public bool IsView { get; init; }

    /// <summary>Whether this is a view, however indirect, of a layer's parameter or buffer.</summary>
    public bool ViewsLayerState { get; init; }

    /// <summary>The op that made this value, if gradients can flow through it.</summary>
    public TapeNode? Producer { get; set; }

    /// <summary>Which of the producer's outputs this is.</summary>
    public int Slot { get; set; }

    public bool RequiresGrad { get; set; }

    /// <summary>A value can be on the tape for <c>Layer.Backward</c> alone, and require no gradient.</summary>
    public bool IsTracked => RequiresGrad || Producer is not null;

    public Value? Grad { get; set; }

    /// <summary>The last rewriting of its region that this value's history accounts for.</summary>
    public int Stamp { get; set; }

    /// <summary>Row-major, with undefined contents.</summary>
    public static Value Allocate(Spec spec) => new(spec.DType, Region.Allocate(spec.Bytes), Layout.Dense(spec.Shape));

    public static Value Literal(DType dtype, Scalar number)
    {
        ulong bits = number.Bits(dtype);
        var value = new Value(dtype, Region.Allocate(sizeof(ulong)), Layout.Dense([]), readOnly: true) { Number = number };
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

    /// <summary>Takes over another value's history and, for a stand-in, its meaning.</summary>
    public void Become(Value other) => (Id, Producer, Slot, RequiresGrad) = (other.Id, other.Producer, other.Slot, other.RequiresGrad);

    /// <summary>The same memory, outside any trace or history.</summary>
    public Value Bare() => new(DType, Region, Layout, IsReadOnly);

    /// <summary>This value if it is row-major, else such a copy. Neither a trace nor the tape sees it.</summary>
    public Value Contiguous() => Layout.IsContiguous ? this : Clone();

    /// <summary>A row-major copy. Neither a trace nor the tape sees it.</summary>
    public Value Clone() => Eager.Run(ConversionOps.Copy, Attributes.None, [this], [Spec])[0];

    public Scalar Item()
    {
        Require(Shape.Size == 1, $"Only an array of one element converts to a number, but this one has shape {Shape}.");
        Scalar item = Scalar.Read(DType, Address);
        GC.KeepAlive(this);
        return item;
    }

    /// <summary>Whether the two could share an element. It goes by address, since NumPy may lend the same memory twice.</summary>
    public bool Overlaps(Value other)
    {
        var (start, end) = Layout.Extent();
        var (otherStart, otherEnd) = other.Layout.Extent();
        return Region.Address + start * DType.Size() < other.Region.Address + otherEnd * other.DType.Size()
            && other.Region.Address + otherStart * other.DType.Size() < Region.Address + end * DType.Size();
    }

    public Exception Unreadable() => Recorder == Recorder.Current
        ? Recorder!.Refuse("it reads the value of an array that depends on the computation, as item(), bool() and np.asarray do")
        : Errors.State(
            $"This array was made while a model was being traced, and has no data. Return arrays from forward; do not keep them.");
}
