using System.Runtime.CompilerServices;
using NDNet.Autograd;
using NDNet.Storage;

namespace NDNet;

/// <summary>An n-dimensional array of bool, one of the eight integer types, float or double.</summary>
/// <typeparam name="T">The type of the elements.</typeparam>
public sealed unsafe class NDarray<T> : NDarray
    where T : unmanaged
{
    internal NDarray(Value value) => Value = value;

    internal override Value Value { get; }

    /// <summary>One element: <c>a[1, ^1]</c>. It takes an index for every axis.</summary>
    [IndexerName("Element")]
    public T this[params ReadOnlySpan<Index> indices]
    {
        get
        {
            long offset = Locate(indices);
            T item = Value.Region is { Device: null, Lazy: null } ? ((T*)Value.Address)[offset] : ElementAt(offset).Item();
            GC.KeepAlive(this);
            return item;
        }

        set
        {
            long offset = Locate(indices);
            using Region.WriteScope write = InPlace.RawWrite(Value);
            if (Value.Region.Device is { } device)
            {
                device.Upload(new(Value.Region, (Value.Layout.Offset + offset) * sizeof(T)), (byte*)&value, sizeof(T));
            }
            else
            {
                ((T*)Value.Address)[offset] = value;
            }

            GC.KeepAlive(this);
        }
    }

    /// <inheritdoc cref="NDarray.this[Subscript[]]"/>
    [IndexerName("Element")]
    public new NDarray<T> this[params Subscript[] subscripts]
    {
        get => this.At(subscripts);
        set => this.SetAt(subscripts, value);
    }

    /// <summary>The only element.</summary>
    public new T Item()
    {
        _ = Value.Item();
        return (Value.Narrow is null ? this : ElementAt(0)).ToArray()[0];
    }

    /// <summary>
    /// The elements themselves, in row-major order. The span stays valid for as long as it is held; for memory that NumPy
    /// lent, until the call from Python returns. Writes through it are not seen by the gradient's checks.
    /// </summary>
    /// <exception cref="InvalidOperationException">The array is not contiguous, is read-only, or is too long for a span.</exception>
    public Span<T> AsSpan() => Value.IsReadOnly
        ? throw Errors.State($"The array is read-only: use AsReadOnlySpan, or Copy it.")
        : Expose(writable: true);

    /// <summary>As <see cref="AsSpan"/>, for reading; the array may be read-only.</summary>
    public ReadOnlySpan<T> AsReadOnlySpan() => Expose(writable: false);

    /// <summary>A copy of the elements, in row-major order.</summary>
    public T[] ToArray()
    {
        int length = SpanLength();
        Pool.CheckFits(Value.Spec.Bytes);
        T[] result = Heap.Allocate<T>(length);
        CopyTo(result);
        return result;
    }

    /// <summary>Copies the elements, in row-major order, to the start of a span.</summary>
    public void CopyTo(Span<T> destination)
    {
        Require(destination.Length >= Size, $"The destination holds {destination.Length} elements, but the array has {Size}.");
        Value rows = Value.OnHost().Contiguous();
        new ReadOnlySpan<T>(rows.Address, (int)Size).CopyTo(destination);
        GC.KeepAlive(rows);
    }

    /// <summary>The elements in row-major order, whatever the strides, for LINQ. On the CPU, each is read when it is reached.</summary>
    public IEnumerable<T> Elements()
    {
        Shape shape = Shape;
        NDarray<T> host = Value.Narrow is not null ? new(Value.Clone()) : Placement.Of(Value) is null ? this : new(Value.OnHost());
        var position = new Index[shape.Count];
        for (long left = shape.Size; left > 0; left--)
        {
            yield return host[position.AsSpan()];
            for (int axis = position.Length - 1; axis >= 0; axis--)
            {
                position[axis] = (position[axis].Value + 1) % shape[axis];
                if (position[axis].Value > 0)
                {
                    break;
                }
            }
        }
    }

    /// <summary>Lets <c>foreach</c> go through <see cref="Elements"/>.</summary>
    /// <remarks>The array is no <see cref="IEnumerable{T}"/>, since LINQ's Sum, Max and Take would compete with its own.</remarks>
    public IEnumerator<T> GetEnumerator() => Elements().GetEnumerator();

    private int SpanLength() => Size <= Array.MaxLength
        ? (int)Size
        : throw Errors.State($"The array has {Size} elements, more than a span or a .NET array can hold. Take a slice of it first.");

    private Span<T> Expose(bool writable)
    {
        if (!IsContiguous)
        {
            throw Errors.State($"The array of shape {Shape} is not contiguous, so no span covers it. Use ToArray, or Copy it first.");
        }

        if (writable)
        {
            Value.Region.AllowOutsideWrites();
        }

        Value.Region.Expose();
        var span = new Span<T>(Value.Address, SpanLength());
        GC.KeepAlive(this);
        return span;
    }

    private NDarray<T> ElementAt(long offset) => new(Value.Narrow is null
        ? new(DType, Value.Region, new([], [], Value.Layout.Offset + offset))
        : NarrowDispatch.ElementAt(Value, offset));

    /// <summary>How many elements from the first.</summary>
    private long Locate(ReadOnlySpan<Index> indices)
    {
        Shape shape = Shape;
        if (indices.Length != shape.Count)
        {
            throw Errors.Index(
                $"An array of shape {shape} takes {shape.Count} indices, got {indices.Length}. For a view, write a[i, ..].");
        }

        long place = 0;
        for (int axis = 0; axis < indices.Length; axis++)
        {
            int index = indices[axis].GetOffset(shape[axis]);
            place += (uint)index < (uint)shape[axis]
                ? index * Value.Layout.Strides[axis]
                : throw Errors.Index($"Index {indices[axis]} is out of bounds for axis {axis} with size {shape[axis]}.");
        }

        return place;
    }
}
