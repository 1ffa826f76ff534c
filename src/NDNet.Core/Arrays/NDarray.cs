using NDNet.Autograd;
using NDNet.Devices;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet;

// Like ==, Equals and GetHashCode go by reference, so there is nothing to override.
#pragma warning disable CS0660, CS0661

/// <summary>
/// An n-dimensional array whose element type is known at run time. It is a strided view of memory that other arrays may
/// share, and needs no disposing. Its functions are those of <see cref="ND"/>, most of which can be called as methods.
/// </summary>
public abstract partial class NDarray
{
    private protected NDarray()
    {
    }

    /// <summary>The type of the elements.</summary>
    public DType DType => Value.DType;

    /// <summary>The length of each axis.</summary>
    public Shape Shape => Value.Shape;

    /// <summary>The number of axes.</summary>
    public int Rank => Value.Rank;

    /// <summary>The number of elements.</summary>
    public long Size => Shape.Size;

    /// <summary>Where the elements lie. <see cref="ND.ToDevice"/> copies them elsewhere.</summary>
    public Device Device => (Placement.Of(Value) as DeviceBackend)?.Device ?? Device.Cpu;

    /// <summary>How far apart neighbours lie along each axis, in elements. A stride may be zero or negative.</summary>
    public ReadOnlySpan<long> Strides => Value.Layout.Strides;

    /// <summary>Whether the elements lie in row-major order without gaps.</summary>
    public bool IsContiguous => Value.Layout.IsContiguous;

    /// <summary>Whether writing is refused, as it is for a broadcast view or a read-only NumPy array.</summary>
    public bool IsReadOnly => Value.IsReadOnly;

    /// <summary>Whether <see cref="Backward"/> collects this array's gradient, or passes through it to arrays that do.</summary>
    public bool RequiresGrad
    {
        get => Value.RequiresGrad;
        set
        {
            Value array = Value;
            if (array.RequiresGrad == value)
            {
                return;
            }

            Require(array.DType.IsFloat(), $"Only float arrays have gradients, but this one is {array.DType.Name()}.");
            Require(array.Narrow is null, $"A quantized weight is frozen. Give it a LoRA adapter, or skip it when you quantize.");
            if (array.Symbol is not null && value && Recorder.Current is Graphs.Trace trace)
            {
                trace.RequireGradient(array);
                return;
            }

            if (array.Symbol is not null)
            {
                throw array.Unreadable();
            }

            if (!value && !array.Tape.IsLeaf)
            {
                throw Errors.State($"A computed array cannot stop requiring a gradient. Detach it instead.");
            }

            array.Watcher = array.Tape.Producer is null ? null : new(Edge.Of(array));
            array.Tape = new(null, 0, RequiresGrad: value);
        }
    }

    /// <summary>The sum of the gradients that backward passes have left here, or null. Set it to null to start afresh.</summary>
    public NDarray? Grad
    {
        get => Value.Grad is { } gradient ? Of(gradient) : null;
        set
        {
            Value array = Value;
            Value? gradient = value?.Value;
            Require(
                gradient is null || gradient.Shape == array.Shape,
                $"A gradient must have its array's shape {array.Shape}, got {gradient!.Shape}.");
            if (gradient is not null)
            {
                Placement.RequireOn(Placement.Of(array), "grad", gradient);
                gradient = Placement.Move((Value)gradient.Bare().AsType(array.DType), Placement.Of(array));
            }

            array.Grad = gradient;
        }
    }

    internal abstract Value Value { get; }

    /// <summary>Set for a plain number, which takes the dtype of the array that it meets, as a Python number does in NumPy.</summary>
    internal virtual Scalar? Number => null;

    /// <summary>
    /// Some of the elements: <c>a[1.., 0]</c> is a view, and <c>a[mask]</c> and <c>a[rows, columns]</c> are copies. Setting it
    /// overwrites them, as <see cref="ND.SetAt"/> does.
    /// </summary>
    [System.Runtime.CompilerServices.IndexerName("Element")]
    public NDarray this[params Subscript[] subscripts]
    {
        get => this.At(subscripts);
        set => this.SetAt(subscripts, value);
    }

    /// <summary>A number as an operand. It takes the dtype of the float array that it meets.</summary>
    public static implicit operator NDarray(double value) => Of(value);

    /// <summary>A whole number as an operand. It takes the dtype of the integer or float array that it meets.</summary>
    public static implicit operator NDarray(long value) => Of(value);

    /// <summary>A whole number as an operand, exact past the range of <see cref="long"/> too.</summary>
    public static implicit operator NDarray(ulong value) => Of(Scalar.FromWhole(value));

    // These four would each convert to long and to ulong equally well, and so to neither.

    /// <summary>A whole number as an operand.</summary>
    public static implicit operator NDarray(int value) => (long)value;

    /// <summary>A whole number as an operand.</summary>
    public static implicit operator NDarray(uint value) => (long)value;

    /// <summary>A whole number as an operand.</summary>
    public static implicit operator NDarray(ushort value) => (long)value;

    /// <summary>A whole number as an operand.</summary>
    public static implicit operator NDarray(byte value) => (long)value;

    /// <summary>A bool as an operand. It takes the dtype of the array that it meets.</summary>
    public static implicit operator NDarray(bool value) => Of(value);

    /// <summary>This same array under its element type. To convert, use <see cref="ND.AsType{T}(NDarray)"/>.</summary>
    /// <exception cref="ArgumentException">The elements are of another type.</exception>
    public NDarray<T> As<T>()
        where T : unmanaged
    {
        Value array = Value;
        return array.DType == DTypes.Of<T>()
            ? this as NDarray<T> ?? new(array)
            : throw Errors.Type($"The array holds {array.DType.Name()}, not {DTypes.Of<T>().Name()}. AsType converts it.");
    }

    /// <summary>The only element, as a double.</summary>
    public double Item() => Value.Item().Real;

    /// <summary>
    /// Adds this array's gradient with respect to each array that requires one into that array's <see cref="Grad"/>.
    /// </summary>
    /// <param name="grad">The gradient arriving at this array. A single number needs none.</param>
    /// <param name="retainGraph">Keeps the saved values, so that a second pass can go through the same computation.</param>
    /// <param name="createGraph">Makes the gradients differentiable in their turn.</param>
    public void Backward(NDarray? grad = null, bool retainGraph = false, bool createGraph = false) =>
        BackwardPass.Run(Value, grad?.Value, retainGraph, createGraph);

    /// <summary>The elements as NumPy shows them, the same in every culture. Of more than 1000, only the edges show.</summary>
    public override string ToString() => ArrayText.Full(Value);

    internal static NDarray Of(Value value) => value.DType.Visit(new Wrapper(value));

    internal static NDarray Of(Scalar number) => new PlainNumber(number);

    internal static NDarray Apply(Op op, Attributes attributes, params Value[] inputs) => Of(Engine.Apply(op, attributes, inputs)[0]);

    private sealed class Wrapper(Value value) : NumberVisitor<NDarray>
    {
        public override NDarray Bool() => new NDarray<bool>(value);

        protected override NDarray Number<T>() => new NDarray<T>(value);
    }

    private sealed class PlainNumber(Scalar number) : NDarray
    {
        private Value? _value;

        internal override Value Value => _value ??= Value.Literal(number.DType, number);

        internal override Scalar? Number => number;
    }
}
