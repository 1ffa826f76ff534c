using System.Runtime.CompilerServices;
using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

/// <summary>
/// Collects the kernel runs that ops lower to. An op asks for the temporaries and layouts it wants and returns operands;
/// an eager call then takes their memory from the pool and runs the steps once, and a plan keeps both for replay.
/// A device's emitter has its own copies, fills and lowerings, and so shares the ops that are made only of those.
/// </summary>
internal class Emitter
{
    /// <summary>Marks a slot whose memory the caller brings.</summary>
    public const long External = -1;

    /// <summary>Null in an eager call.</summary>
    private readonly HashSet<int>? _fixed;
    private readonly List<Derivation>? _derivations;
    private Dictionary<int, StrongBox<Scalar>>? _numbers;
    private Op? _op;
    private bool _deriving;

    /// <summary>The first slot that the op being lowered has made. It only reads those before it.</summary>
    private int _firstOwnSlot;

    protected Emitter(bool isPlan)
    {
        _fixed = isPlan ? [] : null;
        _derivations = isPlan ? [] : null;
    }

    /// <summary>The size of each slot in bytes, or <see cref="External"/>.</summary>
    public List<long> Slots { get; } = [];

    public List<Step> Steps { get; private set; } = [];

    /// <summary>The work on fixed operands alone, each part after those whose results it reads.</summary>
    public IReadOnlyList<Derivation> Derivations => _derivations ?? [];

    /// <summary>Whether the steps are for replay. Results may then lie in any order, and set-up is worth more.</summary>
    public bool IsPlan => _fixed is not null;

    /// <summary>The memory order that would save the result's readers a copy, for an op with a free choice; null for row-major.</summary>
    public int[]? WantedOrder { get; private set; }

    /// <summary>The op that is being lowered.</summary>
    protected Op? Origin => _op;

    public static Emitter ForEagerCall() => new(isPlan: false);

    public static Emitter ForPlan() => new(isPlan: true);

    /// <summary>Promises that a source holds the same values in every run.</summary>
    /// <param name="source">The source.</param>
    /// <param name="number">Its value, if it is a scalar.</param>
    public void Fix(Operand source, Scalar? number)
    {
        _fixed!.Add(source.Slot);
        if (number is not null)
        {
            (_numbers ??= [])[source.Slot] = new(number.Value);
        }
    }

    /// <summary>The value of a scalar, if that is known already.</summary>
    public Scalar? NumberIn(Operand x) => x.Rank == 0 ? _numbers?.GetValueOrDefault(x.Slot)?.Value : null;

    public bool IsFixed(int slot) => _fixed?.Contains(slot) == true;

    /// <summary>Whether a slot needs memory only while the steps run.</summary>
    public bool IsTemporary(int slot) => Slots[slot] != External && !IsFixed(slot);

    public bool AreFixed(ReadOnlySpan<Operand> operands)
    {
        foreach (Operand operand in operands)
        {
            if (!IsFixed(operand.Slot))
            {
                return false;
            }
        }

        return IsPlan;
    }

    /// <summary>
    /// Emits steps that read only these inputs, and whose results nothing writes to later. If the inputs are fixed, the steps
    /// become a <see cref="Derivation"/>, which says what the recipe and the settings are for.
    /// </summary>
    public TResult Once<TResult>(object recipe, Attributes settings, ReadOnlySpan<Operand> inputs, Func<TResult> emit)
    {
        if (_deriving || !AreFixed(inputs))
        {
            return emit();
        }

        int firstSlot = Slots.Count;
        TResult result = default!;
        _deriving = true;
        List<Step> steps = Capture(() => result = emit());
        _deriving = false;
        if (Slots.Count > firstSlot)
        {
            _derivations!.Add(new(recipe, settings, inputs.ToArray(), firstSlot, Slots.Count, steps));
        }

        return result;
    }

    /// <summary>The steps that some code emits, which are left out of <see cref="Steps"/>.</summary>
    public List<Step> Capture(Action emit)
    {
        List<Step> outer = Steps, captured = [];
        Steps = captured;
        emit();
        Steps = outer;
        return captured;
    }

    public Operand Source(DType dtype, Layout layout) => AddSlot(External, dtype, layout);

    public Operand Temp(Spec spec, int[]? order = null) => AddSlot(spec.Bytes, spec.DType, Layout.Dense(spec.Shape, order));

    public Operand Temp(DType dtype, params ReadOnlySpan<long> lengths) => Temp(new Spec(dtype, Shape.From(lengths)));

    /// <summary>
    /// Lowers a use of an op that <see cref="Op.Check"/> has passed. Ops never see a call whose outputs are all empty.
    /// </summary>
    public Operand[] Lower(Op op, Operand[] x, Spec[] y, Attributes a, int[]? wantedOrder = null)
    {
        _op = op;
        _firstOwnSlot = op.Overwrites(a).Length > 0 ? 0 : Slots.Count;
        WantedOrder = wantedOrder;
        return LowerUnlessEmpty(op, x, y, a);
    }

    /// <summary>The first result of another op, for an op that is built from it.</summary>
    public Operand Apply(Op op, Attributes a, params Operand[] x)
    {
        Op? outer = _op;
        _op = op;
        WantedOrder = null;
        Operand result = LowerUnlessEmpty(op, x, op.Check(Array.ConvertAll(x, operand => operand.Spec), a), a)[0];
        _op = outer;
        return result;
    }

    public Operand Apply(Op op, params Operand[] x) => Apply(op, Attributes.None, x);

    public Operand Sum(Operand x, int axis) => Apply(ReductionOps.Sum, new Attributes(("axes", new[] { axis })), x);

    public void Run(Kernel kernel, params ReadOnlySpan<Operand> operands) => Steps.Add(new(kernel, Place(kernel, operands), _op));

    public virtual void Copy(Operand to, Operand from)
    {
        if (to.Shape.Size > 0)
        {
            Run(CopyKernel.Create(to.DType.Size(), to.Shape, to.Strides(), from.BroadcastTo(to.Shape).Strides()), to, from);
        }
    }

    public virtual Operand Fill(Operand to, Scalar value)
    {
        if (to.Shape.Size > 0)
        {
            Run(new FillKernel(to.DType.Size(), new StridedLoop(to.Shape, [to.Strides()]), value.Bits(to.DType)), to);
        }

        return to;
    }

    /// <summary>A scalar that is only read.</summary>
    public virtual Operand Constant(DType dtype, Scalar value) => IsPlan ? FixedConstant(dtype, value) : Fill(Temp(dtype), value);

    /// <summary>A copy without gaps, its axes in the given memory order; row-major if that is null.</summary>
    public Operand Clone(Operand x, int[]? order = null)
    {
        Operand result = Temp(x.Spec, order);
        Copy(result, x);
        return result;
    }

    /// <summary>As <see cref="Clone"/>, but copies only if the operand does not lie that way already.</summary>
    public Operand Arrange(Operand x, int[]? order = null) => x.Layout.IsDense(order)
        ? x with { Layout = new Layout(x.Shape, Layout.Dense(x.Shape, order).Strides, x.Layout.Offset) }
        : AreFixed([x]) ? ArrangeOnce(x, order) : Clone(x, order);

    public Operand Reshape(Operand x, Shape shape) =>
        x.Layout.Reshape(shape) is { } view ? x with { Layout = view } : Clone(x).View(shape);

    /// <summary>As <see cref="Arrange"/>, with zeros added before and after along each axis.</summary>
    public Operand Pad(Operand x, long[] before, long[] after, int[]? order = null)
    {
        if (!before.Concat(after).Any(count => count != 0))
        {
            return Arrange(x, order);
        }

        Operand result = Temp(
            new Spec(x.DType, Shape.From([.. x.Shape.Select((length, axis) => before[axis] + length + after[axis])])), order);
        Operand inside = result;
        for (int axis = 0; axis < x.Rank; axis++)
        {
            Fill(inside.Slice(axis, 0, before[axis]), 0);
            Fill(inside.Slice(axis, before[axis] + x.Shape[axis], after[axis]), 0);
            inside = inside.Slice(axis, before[axis], x.Shape[axis]);
        }

        Copy(inside, x);
        return result;
    }

    /// <summary>An elementwise function of broadcast inputs.</summary>
    public Operand Map(RowFunction function, Spec result, params ReadOnlySpan<Operand> inputs) =>
        MapInto(TempLike(result, inputs), function, inputs);

    /// <summary>A temporary for an elementwise result. In a plan, it keeps an input's unusual memory order.</summary>
    public Operand TempLike(Spec result, params ReadOnlySpan<Operand> inputs)
    {
        int[]? order = null;
        foreach (Operand input in inputs)
        {
            if (IsPlan && order is null && input.Shape == result.Shape && !input.Layout.IsContiguous
                && input.Layout.IsDense(input.Layout.Order()))
            {
                order = input.Layout.Order();
            }
        }

        return Temp(result, order);
    }

    public Operand MapInto(Operand to, RowFunction function, params ReadOnlySpan<Operand> inputs)
    {
        Operand[] operands = [to, .. inputs];
        for (int i = 1; i < operands.Length; i++)
        {
            // Transposing tile by tile first is faster than gathering one element from each cache line.
            Operand input = operands[i];
            if (input.Shape == to.Shape && to.Shape.Size >= 1024 && input.Layout.Innermost() != to.Layout.Innermost()
                && input.Layout.IsDense(input.Layout.Order()))
            {
                operands[i] = Clone(input, to.Layout.Order());
            }
        }

        if (to.Shape.Size > 0)
        {
            var loop = new StridedLoop(to.Shape, Array.ConvertAll(operands, operand => operand.BroadcastTo(to.Shape).Strides()));
            var kernel = new MapKernel(loop, Array.ConvertAll(operands, operand => operand.DType.Size()), function);
            Steps.Add(new(kernel, Place(kernel, operands), _op) { Views = IsPlan ? operands : null });
        }

        return to;
    }

    protected virtual Operand[] LowerOp(Op op, Operand[] x, Spec[] y, Attributes a) => op.Lower(this, x, y, a);

    private Operand[] LowerUnlessEmpty(Op op, Operand[] x, Spec[] y, Attributes a) =>
        !op.IsView && y.Length > 0 && Array.TrueForAll(y, spec => spec.Shape.Size == 0)
            ? Array.ConvertAll(y, spec => Temp(spec))
            : LowerOp(op, x, y, a);

    private Operand FixedConstant(DType dtype, Scalar value) =>
        Once("constant", new(("dtype", dtype), ("bits", (long)value.Bits(dtype))), [], () => Fill(Temp(dtype), value));

    private Operand ArrangeOnce(Operand x, int[]? order) => Once("arrange", new(("order", order)), [x], () => Clone(x, order));

    /// <summary>A kernel that does not say which operands it writes may write any that its op has made.</summary>
    private StepOperand[] Place(Kernel kernel, ReadOnlySpan<Operand> operands)
    {
        int? outputs = kernel.Outputs;
        var places = new StepOperand[operands.Length];
        for (int i = 0; i < places.Length; i++)
        {
            int slot = operands[i].Slot;
            bool isWritten = outputs is null ? slot >= _firstOwnSlot && IsFixed(slot) == _deriving : i < outputs;
            places[i] = new(slot, operands[i].ByteOffset, isWritten);
        }

        return places;
    }

    private Operand AddSlot(long bytes, DType dtype, Layout layout)
    {
        if (_deriving)
        {
            _fixed!.Add(Slots.Count);
        }

        Slots.Add(bytes);
        return new(Slots.Count - 1, dtype, layout);
    }
}
