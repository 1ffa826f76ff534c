using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

/// <summary>The arrays that hold a narrow weight, and the ops that read them.</summary>
internal sealed class NarrowWeight(NarrowFormat format, Term[] parts)
{
    public NarrowFormat Format => format;

    /// <summary>As <see cref="NarrowFormat.Parts"/> describes them.</summary>
    public Term[] Parts => parts;

    /// <summary>
    /// Rounds a weight, or refuses one that is not finite by its name. int8 gets a scale for each row, and int4 the best of several for
    /// each block of 32.
    /// </summary>
    public static NarrowWeight Quantize(Term weight, NarrowForm form, string name)
    {
        var format = new NarrowFormat(form, weight.Shape, form == NarrowForm.Int4 ? QuantizeKernel.Int4Block : 0);
        return new(format, weight.AsType(DType.Float32).ApplyAll(NarrowOps.Quantize, format.Attributes.With("name", name)));
    }

    /// <summary>Stores what is narrow already, and changes no value.</summary>
    /// <param name="form">What a code is.</param>
    /// <param name="codes">In the weight's shape: int8 or uint8, which for int4 must fit four bits, or the uint16 bits of floats.</param>
    /// <param name="scales">They broadcast to (rows, blocks). Null for floats, and for an exact product.</param>
    /// <param name="zeroPoints">The same, with the codes' dtype. Null stands for 0.</param>
    /// <param name="block">How many elements of a row share a scale, or 0 for all.</param>
    public static NarrowWeight FromCodes(NarrowForm form, Term codes, Term? scales, Term? zeroPoints, int block = 0)
    {
        bool isInteger = form is NarrowForm.Int8 or NarrowForm.Int4;
        Require(
            (isInteger ? codes.DType is DType.Int8 or DType.UInt8 : codes.DType == DType.UInt16 && scales is null)
                && (zeroPoints ?? codes).DType == codes.DType,
            $"{codes.Spec} cannot be the codes of {NarrowFormat.NameOf(form)} with these scales and zero points.");
        zeroPoints ??= codes.DType == DType.UInt8 ? codes.Constant(0).Beside(codes) : null;
        var format = new NarrowFormat(form, codes.Shape, block, zeroPoints is not null, isScaled: !isInteger || scales is not null);
        NarrowMatrix matrix = format.Matrix;

        Term rows = Unsigned(codes).Permute(format.StoredOrder).Reshape(Shape.From([matrix.Rows, matrix.Depth]));
        rows = PadEnd(rows, 1, matrix.PaddedDepth);
        if (form == NarrowForm.Int4)
        {
            Term halves = rows.Reshape(Shape.From([matrix.Rows, matrix.PaddedDepth / 8, 2, 4]));
            rows = (Half(halves, 0) + Half(halves, 1) * 16).Reshape(Shape.From([matrix.Rows, matrix.PaddedDepth / 2]));
        }

        Term?[] given = [rows, scales?.AsType(DType.Float32), zeroPoints is null ? null : Unsigned(zeroPoints)];
        return new(format, [.. given.OfType<Term>().Zip(format.Parts, (part, spec) => Interleave(part, spec.Shape))]);

        Term Unsigned(Term x) => x.DType == DType.Int8 ? (x.AsType(DType.Int16) + matrix.MiddleCode).AsType(DType.UInt8) : x;

        Term Interleave(Term part, Shape stored)
        {
            Term padded = PadEnd(part.BroadcastTo([codes.Shape[0], (int)stored[1..].Size / 16]), 0, 16L * stored[0]);
            Term panels = padded.Reshape([stored[0], 16, stored[1], .. stored[3..]]);
            return panels.Permute([0, 2, 1, .. Axes.Range(stored.Count)[3..]]).Apply(ConversionOps.Copy);
        }
    }

    public Term Dequantize() => parts[0].Apply(NarrowOps.Dequantize, format.Attributes, [.. parts.Skip(1)]);

    public Term Linear(Term x, Term? bias, bool roundInput = true) => Product(NarrowOps.Linear, x, bias, Attributes.None, roundInput);

    /// <summary>With the attributes of conv1d or conv2d.</summary>
    public Term Conv(Term x, Term? bias, Attributes conv, bool roundInput = true) => Product(NarrowOps.Conv, x, bias, conv, roundInput);

    public Term Embed(Term ids) => ids.Apply(NarrowOps.Embedding, format.Attributes, parts);

    public Term IntegerLinear(Term x, Term zeroPoint) => x.Apply(IntegerProductOps.Linear, format.Attributes, [zeroPoint, .. parts]);

    public Term IntegerConv(Term x, Term zeroPoint, Attributes conv) =>
        x.Apply(IntegerProductOps.Conv, format.AddTo(conv), [zeroPoint, .. parts]);

    private static Term Half(Term halves, int index) => halves.Apply(SlicingOps.Select, new Attributes(("axis", 2), ("index", index)));

    private static Term PadEnd(Term x, int axis, long length)
    {
        Shape padding = x.Shape.With(axis, length - x.Shape[axis]);
        return padding[axis] == 0
            ? x
            : x.Apply(SlicingOps.Concat, new Attributes(("axis", axis)), x.Constant(0).Beside(x).BroadcastTo(padding));
    }

    private Term Product(Op op, Term x, Term? bias, Attributes a, bool roundInput) =>
        x.Apply(op, format.AddTo(a).With("round_input", roundInput), bias is null ? parts : [.. parts, bias]);
}
