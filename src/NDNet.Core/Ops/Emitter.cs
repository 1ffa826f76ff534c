using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

/// <summary>
/// Collects the kernel runs that ops lower to. An op asks for the temporaries and layouts it wants and returns operands;
/// an eager call then takes their memory from the pool and runs the steps once, and a plan keeps both for replay.
/// </summary>
/// <param name="rowMajor">Whether the results will be wanted in row-major order, so that ops with a free choice should use it.</param>
internal sealed class Emitter(bool rowMajor)
{
    /// <summary>Marks a slot whose memory the caller brings.</summary>
    public const long External = -1;

    private Op? _op;
    private HashSet<int>? _fixed;
    private bool _preparing;

    /// <summary>The size of each slot in bytes, or <see cref="External"/>.</summary>
    public List<long> Slots { get; } = [];

    public List<Step> Steps { get; } = [];

    /// <summary>The steps that depend on fixed sources alone. A plan runs them once, when it is made.</summary>
    public List<Step> Preparation { get; } = [];

    /// <summary>The fixed sources, and the slots that the preparation fills.</summary>
    public IEnumerable<int> FixedSlots => _fixed ?? [];

    public bool IsPlan => !rowMajor;

    /// <summary>Promises that a source holds the same values in every run.</summary>
    public void Fix(Operand source) => (_fixed ??= []).Add(source.Slot);

    public bool IsFixed(Operand x) => _fixed?.Contains(x.Slot) == true;

    /// <summary>Emits steps that read only these inputs, whose results nothing writes to later. They may join the preparation.</summary>
    public TResult Once<TResult>(ReadOnlySpan<Operand> inputs, Func<TResult> emit)
    {
        bool outer = _preparing, allFixed = _fixed is not null;
        foreach (Operand input in inputs)
        {
            allFixed &= IsFixed(input);
        }

        _preparing |= allFixed;
        TResult result = emit();
        _preparing = outer;
        return result;
    }

    public Operand Source(DType dtype, Layout layout) => AddSlot(External, dtype, layout);

    public Operand Temp(Spec spec, int[]? order = null) => AddSlot(spec.Bytes, spec.DType, Layout.Dense(spec.Shape, order));

    public Operand Temp(DType dtype, params ReadOnlySpan<long> lengths) => Temp(new Spec(dtype, Shape.From(lengths)));

    /// <summary>
    /// Lowers a use of an op that <see cref="Op.Check"/> has passed. Ops never see a call whose outputs are all empty.
    /// </summary>
    public Operand[] Lower(Op op, Operand[] x, Spec[] y, Attributes a)
    {
        _op = op;
        return !op.IsView && Array.TrueForAll(y, spec => spec.Shape.Size == 0)
            ? Array.ConvertAll(y, spec => Temp(spec))
            : op.Lower(this, x, y, a);
    }

    /// <summary>The first result of another op, for an op that is built from it.</summary>
    public Operand Apply(Op op, Attributes a, params Operand[] x)
    {
        Op? outer = _op;
        Operand result = Lower(op, x, op.Check(Array.ConvertAll(x, operand => operand.Spec), a), a)[0];
        _op = outer;
        return result;
    }

    public Operand Apply(Op op, params Operand[] x) => Apply(op, Attributes.None, x);

    public Operand Sum(Operand x, int axis) => Apply(ReductionOps.Sum, new Attributes(("axes", new[] { axis })), x);

    public void Run(Kernel kernel, params ReadOnlySpan<Operand> operands)
    {
        var places = new (int, long)[operands.Length];
        for (int i = 0; i < places.Length; i++)
        {
            places[i] = (operands[i].Slot, operands[i].ByteOffset);
        }

        (_preparing ? Preparation : Steps).Add(new(kernel, places, _op));
    }

    public void Copy(Operand to, Operand from)
    {
        if (to.Shape.Size > 0)
        {
            Run(CopyKernel.Create(to.DType.Size(), to.Shape, to.Strides(), from.BroadcastTo(to.Shape).Strides()), to, from);
        }
    }

    public Operand Fill(Operand to, Scalar value)
    {
        if (to.Shape.Size > 0)
        {
            Run(new FillKernel(to.DType.Size(), new StridedLoop(to.Shape, [to.Strides()]), value.Bits(to.DType)), to);
        }

        return to;
    }

    public Operand Constant(DType dtype, Scalar value) => Fill(Temp(dtype), value);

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
        : Once([x], () => Clone(x, order));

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

    /// <summary>An elementwise function of broadcast inputs. In a plan, the result keeps an input's unusual memory order.</summary>
    public Operand Map(RowFunction function, Spec result, params ReadOnlySpan<Operand> inputs)
    {
        int[]? order = null;
        foreach (Operand input in inputs)
        {
            if (!rowMajor && order is null && input.Shape == result.Shape && !input.Layout.IsContiguous
                && input.Layout.IsDense(input.Layout.Order()))
            {
                order = input.Layout.Order();
            }
        }

        return MapInto(Temp(result, order), function, inputs);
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
            Run(new MapKernel(loop, Array.ConvertAll(operands, operand => operand.DType.Size()), function), operands);
        }

        return to;
    }

    private Operand AddSlot(long bytes, DType dtype, Layout layout)
    {
        if (_preparing)
        {
            _fixed!.Add(Slots.Count);
        }

        Slots.Add(bytes);
        return new(Slots.Count - 1, dtype, layout);
    }
}
