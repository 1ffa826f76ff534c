namespace NDNet.Storage;

/// <summary>A single number of any dtype, held exactly: a bool, a whole number or a real one.</summary>
internal readonly unsafe struct Scalar
{
    private readonly double _real;
    private readonly Int128 _whole;

    private Scalar(int kind, double real, Int128 whole)
    {
        Kind = kind;
        _real = real;
        _whole = whole;
    }

    /// <summary>As <see cref="DTypes.Kind"/> numbers them.</summary>
    public int Kind { get; }

    /// <summary>The dtype that NumPy gives a Python number of this kind.</summary>
    public DType DType => Kind == 2 ? DType.Float64 : Kind == 0 ? DType.Bool : _whole > long.MaxValue ? DType.UInt64 : DType.Int64;

    public double Real => _real;

    public Int128 Whole => _whole;

    /// <summary>Whether <see cref="Real"/> says more than <see cref="Whole"/> does.</summary>
    private bool IsReal => Kind == 2 || _whole == Int128.MinValue || _whole == Int128.MaxValue;

    public static implicit operator Scalar(bool value) => new(0, value ? 1 : 0, value ? 1 : 0);

    public static implicit operator Scalar(long value) => new(1, value, value);

    public static implicit operator Scalar(double value) => new(2, value, default);

    public static Scalar FromWhole(Int128 value) => new(1, (double)value, value);

    /// <summary>A whole number too long to hold exactly. Only a float dtype can take it, so its nearest double is enough.</summary>
    public static Scalar FromHuge(double nearest) => new(1, nearest, nearest < 0 ? Int128.MinValue : Int128.MaxValue);

    /// <summary>The least and the greatest value of a dtype; for floats, the infinities.</summary>
    public static (Scalar Lowest, Scalar Highest) Range(DType dtype)
    {
        Int128 end = Int128.One << (dtype == DType.Bool ? 1 : 8 * dtype.Size() - (dtype.IsSigned() ? 1 : 0));
        return dtype.IsFloat()
            ? (double.NegativeInfinity, double.PositiveInfinity)
            : (FromWhole(dtype.IsSigned() ? -end : 0), FromWhole(end - 1));
    }

    /// <summary>Floats need no visitor, so that a training step reads its loss without allocating.</summary>
    public static Scalar Read(DType dtype, byte* address) =>
        dtype == DType.Float32 ? *(float*)address : dtype == DType.Float64 ? *(double*)address : dtype.Visit(new Reader(address));

    /// <summary>Whether the dtype's range holds this number. A float dtype holds any, if only as an infinity.</summary>
    public bool Fits(DType dtype)
    {
        if (!dtype.IsInteger())
        {
            return true;
        }

        var (lowest, highest) = Range(dtype);
        Int128 whole = Kind == 2 ? Int128.CreateSaturating(_real) : _whole;
        return !double.IsNaN(_real) && whole >= lowest._whole && whole <= highest._whole;
    }

    /// <summary>The bytes of this number in a dtype, in the low end of a word.</summary>
    public ulong Bits(DType dtype) => Fits(dtype)
        ? dtype.Visit(new Writer(this))
        : throw Errors.Overflow($"The number {this} is out of bounds for {dtype.Name()}.");

    public override string ToString() => FormattableString.Invariant($"{(IsReal ? _real : (object)_whole)}");

    private sealed class Reader(byte* address) : IDTypeVisitor<Scalar>
    {
        public Scalar Bool() => *address != 0;

        Scalar IDTypeVisitor<Scalar>.Integer<T>() => FromWhole(Int128.CreateTruncating(*(T*)address));

        Scalar IDTypeVisitor<Scalar>.Float<T>() => double.CreateTruncating(*(T*)address);
    }

    private sealed class Writer(Scalar scalar) : NumberVisitor<ulong>
    {
        public override ulong Bool() => scalar._real != 0 ? 1UL : 0;

        protected override ulong Number<T>()
        {
            ulong bits = 0;
            *(T*)&bits = scalar.IsReal ? T.CreateTruncating(scalar._real) : T.CreateTruncating(scalar._whole);
            return bits;
        }
    }
}
