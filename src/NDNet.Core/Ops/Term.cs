using NDNet.Storage;

namespace NDNet.Ops;

/// <summary>An array as gradient rules see it. Whether applying an op computes or records is not their concern.</summary>
internal abstract class Term(Spec spec)
{
    public Spec Spec { get; } = spec;

    public DType DType => Spec.DType;

    public Shape Shape => Spec.Shape;

    public int Rank => Spec.Rank;

    public static Term operator -(Term x) => x.Apply(ArithmeticOps.Negative);

    public static Term operator +(Term a, Term b) => a.Apply(ArithmeticOps.Add, b);

    public static Term operator -(Term a, Term b) => a.Apply(ArithmeticOps.Subtract, b);

    public static Term operator *(Term a, Term b) => a.Apply(ArithmeticOps.Multiply, b);

    public static Term operator /(Term a, Term b) => a.Apply(ArithmeticOps.Divide, b);

    public static Term operator +(Term a, double b) => a + a.Constant(b);

    public static Term operator -(Term a, double b) => a - a.Constant(b);

    public static Term operator -(double a, Term b) => b.Constant(a) - b;

    public static Term operator *(Term a, double b) => a * a.Constant(b);

    public static Term operator /(Term a, double b) => a / a.Constant(b);

    /// <summary>All outputs of an op whose first input is this term.</summary>
    public abstract Term[] ApplyAll(Op op, Attributes attributes, params ReadOnlySpan<Term> others);

    /// <summary>A scalar of this term's dtype.</summary>
    public abstract Term Constant(double value);

    /// <summary>This on the device of another, so that what is made from a constant alone lies there too.</summary>
    public abstract Term Beside(Term other);

    public Term Apply(Op op, Attributes attributes, params ReadOnlySpan<Term> others) => ApplyAll(op, attributes, others)[0];

    public Term Apply(Op op, params ReadOnlySpan<Term> others) => Apply(op, Attributes.None, others);

    public Term Reshape(Shape shape) => shape == Shape ? this : Apply(ViewOps.Reshape, new Attributes(("shape", shape)));

    public Term BroadcastTo(Shape shape) => shape == Shape ? this : Apply(ViewOps.BroadcastTo, new Attributes(("shape", shape)));

    public Term Permute(int[] axes) => Apply(ViewOps.PermuteDims, new Attributes(("axes", axes)));

    /// <summary>Swaps the last two axes.</summary>
    public Term Transposed() => Permute([.. Axes.Range(Rank - 2), Rank - 1, Rank - 2]);

    public Term MatMul(Term other) => Apply(MatMulOps.MatMul, other);

    public Term Sum(int[] axes, bool keepDims = false) => Apply(ReductionOps.Sum, new Attributes(("axes", axes), ("keepdims", keepDims)));

    public Term AsType(DType dtype) => dtype == DType ? this : Apply(ConversionOps.AsType, new Attributes(("dtype", dtype)));

    /// <summary>This term where the condition holds, and zero elsewhere.</summary>
    public Term Where(Term condition) => condition.Apply(ConversionOps.Where, this, Constant(0));

    /// <summary>Undoes broadcasting from <paramref name="shape"/> to this term's shape.</summary>
    public Term SumTo(Shape shape)
    {
        if (shape == Shape)
        {
            return this;
        }

        int added = Rank - shape.Count;
        return Sum([.. Axes.Range(Rank).Where(axis => axis < added || shape[axis - added] != Shape[axis])]).Reshape(shape);
    }
}
