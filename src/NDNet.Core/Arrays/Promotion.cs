using NDNet.Autograd;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet;

/// <summary>Brings the arguments of a function to one dtype, by NumPy 2's rules, since an op takes only one.</summary>
internal static class Promotion
{
    /// <summary>A plain number widens the dtype only if it is of a higher kind than every array.</summary>
    /// <remarks>Floats go first: float32 holds an int16 and a uint16, but not the int32 that those two make.</remarks>
    public static DType Common(params ReadOnlySpan<NDarray> arrays)
    {
        DType? strong = null;
        DType weak = DType.Bool;
        foreach (NDarray array in arrays)
        {
            strong = Given(array).Number is null && array.DType.IsFloat() ? DType.Float32 : strong;
        }

        foreach (NDarray array in arrays)
        {
            if (array.Number is { } number)
            {
                weak = number.Kind >= weak.Kind() ? number.DType : weak;
            }
            else
            {
                strong = DTypes.Promote(strong ?? DType.Bool, array.DType);
            }
        }

        return strong is { } dtype && dtype.Kind() >= weak.Kind() ? dtype : weak;
    }

    /// <summary>The smallest float dtype that holds the values of another.</summary>
    public static DType Float(DType dtype) => DTypes.Promote(dtype, DType.Float32);

    /// <summary>The array itself if it holds floats, and else converted to the smallest float dtype that holds its values.</summary>
    public static NDarray AsFloat(NDarray x) => x.AsType(Float(x.DType));

    /// <summary>The dtype of a quotient or a mean.</summary>
    public static DType Mean(DType dtype) => dtype.IsFloat() ? dtype : DType.Float64;

    /// <summary>The dtype of a sum or a product of many.</summary>
    public static DType Sum(DType dtype) => dtype.IsFloat() ? dtype : dtype.IsUnsigned() ? DType.UInt64 : DType.Int64;

    public static Value To(DType dtype, NDarray array) =>
        Given(array).Number is { } number ? Value.Literal(dtype, number) : (Value)array.Value.AsType(dtype);

    /// <summary>Converts the arrays, leaving out a null at the end: an optional input that was not given.</summary>
    public static Value[] To(DType dtype, params ReadOnlySpan<NDarray?> arrays)
    {
        var values = new Value[arrays.Length > 1 && arrays[^1] is null ? arrays.Length - 1 : arrays.Length];
        for (int i = 0; i < values.Length; i++)
        {
            values[i] = To(dtype, arrays[i]!);
        }

        return values;
    }

    /// <summary>Applies an elementwise op in the common dtype, or in a float one if the op takes no other.</summary>
    public static NDarray Elementwise(ElementwiseOp op, NDarray? destination, params ReadOnlySpan<NDarray> arrays)
    {
        DType dtype = Common(arrays);
        if (op.Domain == Domain.Float && !dtype.IsFloat())
        {
            dtype = arrays is [{ Number: null } a, { Number: null } b] ? DTypes.Promote(Float(a.DType), b.DType) : Float(dtype);
        }

        return Apply(op, Attributes.None, destination, To(dtype, arrays!));
    }

    /// <summary>As <see cref="Elementwise"/>, for an op that computes on two bools as int8.</summary>
    public static NDarray Numeric(ElementwiseOp op, NDarray? destination, NDarray a, NDarray b) =>
        Apply(op, Attributes.None, destination, To(Common(a, b) is not DType.Bool and var dtype ? dtype : DType.Int8, a, b));

    /// <summary>Applies an op, into the destination if there is one.</summary>
    public static NDarray Apply(Op op, Attributes attributes, NDarray? destination, params Value[] inputs)
    {
        if (destination is null)
        {
            return NDarray.Apply(op, attributes, inputs);
        }

        InPlace.ApplyInto(op, attributes, inputs, destination.Value);
        return destination;
    }

    /// <summary>Every array argument passes through here, since a null dereference can be fatal under Python.</summary>
    public static NDarray Given(NDarray? array) => array ?? throw new ArgumentNullException(nameof(array), "An array is required.");
}
