using NDNet.Kernels;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Autograd;

/// <summary>
/// What a narrow weight has in place of memory. To all other code the weight is a read-only float array of its usual shape.
/// <see cref="NarrowDispatch"/> hands ops its parts, and whatever else asks for its address gets the floats that they stand for.
/// It never changes, so copies of a weight share it.
/// </summary>
internal sealed class NarrowMemory : ILazyContents, IValueOwner
{
    private readonly DType _dtype;

    /// <param name="weight">Its parts are taken over.</param>
    /// <param name="dtype">What it reads as.</param>
    /// <param name="roundsInput">Whether products with integer codes may round their other input to 8 bits.</param>
    public NarrowMemory(NarrowWeight weight, DType dtype, bool roundsInput = true)
    {
        _dtype = dtype;
        Weight = weight;
        RoundsInput = roundsInput && weight.Format.Form is NarrowForm.Int8 or NarrowForm.Int4;
        Array.ForEach(Parts, part => part.Owner = this);
    }

    public NarrowWeight Weight { get; }

    public bool RoundsInput { get; }

    public Value[] Parts => Array.ConvertAll(Weight.Parts, part => (Value)part);

    public string FormName => NarrowFormat.NameOf(Weight.Format.Form);

    public long Bytes => Weight.Parts.Sum(part => part.Spec.Bytes);

    public bool HoldsBuffers => false;

    /// <summary>A weight in narrow form, with its shape and dtype.</summary>
    /// <param name="weight">Of floats.</param>
    /// <param name="form">How to hold it.</param>
    /// <param name="isTransposed">Whether it is a matrix of shape (in, out), whose columns therefore become the narrow rows.</param>
    /// <param name="name">For messages.</param>
    /// <param name="roundsInput">As for the constructor.</param>
    public static Value Quantize(Value weight, NarrowForm form, bool isTransposed, string name, bool roundsInput = true)
    {
        using OpContext.Scope eager = new OpContext().Enter();
        Value plain = weight.OnHost().Bare();
        Value rows = isTransposed ? new(plain.DType, plain.Region, plain.Layout.Permute([1, 0])) : plain;
        return new NarrowMemory(Unpooled(NarrowWeight.Quantize(rows, form, name)), weight.DType, roundsInput).ToValue(isTransposed);
    }

    /// <summary>A copy in memory of just its size, to be kept for long.</summary>
    public static NarrowWeight Unpooled(NarrowWeight weight) => new(weight.Format, [.. weight.Parts.Select(Unpooled)]);

    /// <summary>The whole weight as an array, or the transpose of a matrix.</summary>
    public Value ToValue(bool isTransposed)
    {
        var layout = Layout.Dense(Weight.Format.Shape);
        return new(_dtype, new(this), isTransposed ? layout.Permute([1, 0]) : layout, readOnly: true);
    }

    /// <summary>The same view over a region of its own, so that floats which are made for it go when it does.</summary>
    public Value Twin(Value view, DType? dtype = null) => new(
        dtype ?? _dtype, new(dtype is { } other ? new NarrowMemory(Weight, other, RoundsInput) : this), view.Layout, readOnly: true);

    /// <summary>Whether a view is what <see cref="ToValue"/> gives.</summary>
    public bool IsWhole(Value view, bool isTransposed) => (!isTransposed || view.Rank == 2)
        && (isTransposed ? view.Layout.Permute([1, 0]) : view.Layout) is { IsContiguous: true } rows && rows.Shape == Weight.Format.Shape;

    /// <summary>New values for a weight that is held here, in the same form. Those that are held so already stay as they are.</summary>
    public Value Encode(Value values, Value weight, string name)
    {
        bool isTransposed = !IsWhole(weight, isTransposed: false);
        if (values.Narrow is { } given && given.FormName == FormName && given.IsWhole(values, isTransposed))
        {
            return values;
        }

        // Rounding a weight's own floats would not give them back, least of all if it came with zero points.
        using OpContext.Scope eager = new OpContext().Enter();
        DType common = DTypes.Promote(values.DType, weight.DType);
        Term areOwn = values.AsType(common).Apply(ComparisonOps.Equal, Twin(weight).AsType(common)).Apply(ReductionOps.All);
        return ((Value)areOwn).Item().Real != 0
            ? Twin(weight)
            : Quantize(values, Weight.Format.Form, isTransposed, name, RoundsInput);
    }

    /// <summary>The whole weight as row-major floats. Neither a trace nor the tape sees it.</summary>
    public Value Dequantize()
    {
        using OpContext.Scope eager = new OpContext().Enter();
        return (Value)Weight.Dequantize().AsType(_dtype);
    }

    public Region Expand() => Unpooled(Dequantize()).Region;

    public void CheckUse(Value value)
    {
    }

    private static Value Unpooled(Term array)
    {
        var copy = Value.AllocateUnpooled(array.Spec);
        Eager.Write(copy, (Value)array);
        return copy;
    }
}
