using System.Numerics;
using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>An elementwise function is a tiny struct, and the JIT specializes a loop of <see cref="RowLoops"/> for it.</summary>
internal interface IElementwise
{
    /// <summary>Roughly what one element costs next to an addition; dearer functions are threaded sooner.</summary>
    static virtual int Cost => 1;

    /// <summary>What a fused loop's accumulator computes it by, in floating point, if it can.</summary>
    static virtual Opcode Opcode => Opcode.None;

    /// <summary>Whether it refuses some inputs. It then runs by itself, so that the error names its op.</summary>
    static virtual bool MayFail => false;
}

internal interface IUnary : IElementwise
{
    static abstract Vector<T> Apply<T>(Vector<T> x)
        where T : unmanaged, INumber<T>;
}

internal interface IBinary : IElementwise
{
    static abstract Vector<T> Apply<T>(Vector<T> a, Vector<T> b)
        where T : unmanaged, INumber<T>;
}

/// <summary>A function of a floating-point number that has no vector form.</summary>
internal interface IScalarUnary
{
    static abstract T Apply<T>(T x)
        where T : unmanaged, IFloatingPointIeee754<T>;
}

/// <summary>A function of two integers that has no vector form.</summary>
internal interface IIntegerBinary
{
    static abstract T Apply<T>(T a, T b)
        where T : unmanaged, IBinaryInteger<T>;
}

/// <summary>A function of two floating-point numbers that has no vector form.</summary>
internal interface IScalarBinary
{
    static abstract T Apply<T>(T a, T b)
        where T : unmanaged, IFloatingPointIeee754<T>;
}

/// <summary>The contiguous loops that all elementwise functions share. Operand 0 is the result.</summary>
internal static unsafe class RowLoops
{
    private const int ScalarCost = 32;

    private interface IPair<T>
    {
        static abstract T Apply(T a, T b);
    }

    public static RowFunction Unary<T, TFunction>()
        where T : unmanaged, INumber<T>
        where TFunction : IUnary
    {
        return Describe<T, TFunction>(&Run);

        [MethodImpl(Kernel.Hot)]
        static void Run(byte** x, long count) => Lanes.Each<T, UnaryBody<T, TFunction>>(count, new((T*)x[0], (T*)x[1]));
    }

    public static RowFunction Binary<T, TFunction>()
        where T : unmanaged, INumber<T>
        where TFunction : IBinary
    {
        return Describe<T, TFunction>(&Run);

        [MethodImpl(Kernel.Hot)]
        static void Run(byte** x, long count) => Lanes.Each<T, BinaryBody<T, TFunction>>(count, new((T*)x[0], (T*)x[1], (T*)x[2]));
    }

    public static RowFunction ScalarUnary<T, TFunction>()
        where T : unmanaged, IFloatingPointIeee754<T>
        where TFunction : IScalarUnary
    {
        return new(&Run, ScalarCost);

        [MethodImpl(Kernel.Hot)]
        static void Run(byte** operands, long count)
        {
            T* result = (T*)operands[0], x = (T*)operands[1];
            for (long i = 0; i < count; i++)
            {
                result[i] = TFunction.Apply(x[i]);
            }
        }
    }

    public static RowFunction ScalarBinary<T, TFunction>()
        where T : unmanaged, IFloatingPointIeee754<T>
        where TFunction : IScalarBinary => Pairs<T, FloatPair<T, TFunction>>();

    public static RowFunction IntegerBinary<T, TFunction>()
        where T : unmanaged, IBinaryInteger<T>
        where TFunction : IIntegerBinary => Pairs<T, IntegerPair<T, TFunction>>();

    /// <summary>min(max(x, low), high), for the inputs x, low and high.</summary>
    public static RowFunction Clip<T>()
        where T : unmanaged, INumber<T>
    {
        return new(&Run, 2);

        [MethodImpl(Kernel.Hot)]
        static void Run(byte** x, long count) => Lanes.Each<T, ClipBody<T>>(count, new((T*)x[0], (T*)x[1], (T*)x[2], (T*)x[3]));
    }

    /// <summary>As <see cref="Compare"/>, for one input.</summary>
    public static RowFunction Test<T, TFunction>()
        where T : unmanaged, INumber<T>
        where TFunction : IUnary
    {
        return new(&Run, 2);

        [MethodImpl(Kernel.Hot)]
        static void Run(byte** x, long count) => Lanes.Each<T, TestBody<T, TFunction>>(count, new(x[0], (T*)x[1]));
    }

    /// <summary>f(ca·a, cb·b), for the inputs a, b, ca and cb.</summary>
    public static RowFunction Scaled<T, TFunction>()
        where T : unmanaged, INumber<T>
        where TFunction : IBinary
    {
        return new(&Run);

        [MethodImpl(Kernel.Hot)]
        static void Run(byte** x, long count) =>
            Lanes.Each<T, ScaledBody<T, TFunction>>(count, new((T*)x[0], (T*)x[1], (T*)x[2], new(*(T*)x[3]), new(*(T*)x[4])));
    }

    /// <summary>Stores as bools the lane masks that <typeparamref name="TFunction"/> gives.</summary>
    public static RowFunction Compare<T, TFunction>()
        where T : unmanaged, INumber<T>
        where TFunction : IBinary
    {
        return new(&Run, 2);

        [MethodImpl(Kernel.Hot)]
        static void Run(byte** x, long count) => Lanes.Each<T, CompareBody<T, TFunction>>(count, new(x[0], (T*)x[1], (T*)x[2]));
    }

    /// <summary>condition ? a : b, for the inputs condition (bool), a and b.</summary>
    public static RowFunction Select<T>()
        where T : unmanaged, INumber<T>
    {
        return new(&Run, 2);

        [MethodImpl(Kernel.Hot)]
        static void Run(byte** x, long count) => Lanes.Each<T, SelectBody<T>>(count, new((T*)x[0], x[1], (T*)x[2], (T*)x[3], count));
    }

    /// <summary>
    /// a to the power b. Squares and cubes, which are most uses, take a vector at a time and give just what
    /// <see cref="Functions.Power"/> does.
    /// </summary>
    public static RowFunction Power<T>()
        where T : unmanaged, IFloatingPointIeee754<T>
    {
        return new(&Run, ScalarCost);

        [MethodImpl(Kernel.Hot)]
        static void Run(byte** operands, long count)
        {
            T* result = (T*)operands[0], a = (T*)operands[1], b = (T*)operands[2];
            bool isOneExponent = IsUniform(b, count);
            if (isOneExponent && *b == T.CreateTruncating(2))
            {
                Lanes.Each<T, UnaryBody<T, Functions.Square>>(count, new(result, a));
            }
            else if (isOneExponent && *b == T.CreateTruncating(3))
            {
                Lanes.Each<T, UnaryBody<T, Functions.Cube>>(count, new(result, a));
            }
            else
            {
                Pairs<T, FloatPair<T, Functions.Power>>().Run(operands, count);
            }
        }

        // Each element equals the next.
        static bool IsUniform(T* x, long count)
        {
            long bytes = (count - 1) * sizeof(T);
            return bytes <= int.MaxValue && new ReadOnlySpan<byte>(x, (int)bytes).SequenceEqual(new(x + 1, (int)bytes));
        }
    }

    private static RowFunction Describe<T, TFunction>(delegate*<byte**, long, void> run)
        where TFunction : IElementwise => new(run, TFunction.Cost)
        {
            Opcode = typeof(T) == typeof(float) || typeof(T) == typeof(double) ? TFunction.Opcode : Opcode.None,
            MayFail = TFunction.MayFail,
        };

    private static RowFunction Pairs<T, TPair>()
        where T : unmanaged
        where TPair : IPair<T>
    {
        return new(&Run, ScalarCost);

        [MethodImpl(Kernel.Hot)]
        static void Run(byte** operands, long count)
        {
            T* result = (T*)operands[0], a = (T*)operands[1], b = (T*)operands[2];
            for (long i = 0; i < count; i++)
            {
                result[i] = TPair.Apply(a[i], b[i]);
            }
        }
    }

    private readonly struct FloatPair<T, TFunction> : IPair<T>
        where T : unmanaged, IFloatingPointIeee754<T>
        where TFunction : IScalarBinary
    {
        public static T Apply(T a, T b) => TFunction.Apply(a, b);
    }

    private readonly struct IntegerPair<T, TFunction> : IPair<T>
        where T : unmanaged, IBinaryInteger<T>
        where TFunction : IIntegerBinary
    {
        public static T Apply(T a, T b) => TFunction.Apply(a, b);
    }

    private readonly struct ClipBody<T>(T* result, T* x, T* low, T* high) : IVectorBody
        where T : unmanaged, INumber<T>
    {
        [MethodImpl(Kernel.Inline)]
        public void Step(long at, long n) => Lanes.Store(
            result + at, n, Vector.Min(Vector.Max(Lanes.Load(x + at, n), Lanes.Load(low + at, n)), Lanes.Load(high + at, n)));
    }

    private readonly struct TestBody<T, TFunction>(byte* result, T* x) : IVectorBody
        where T : unmanaged, INumber<T>
        where TFunction : IUnary
    {
        [MethodImpl(Kernel.Inline)]
        public void Step(long at, long n) => Masks.Store(result + at, n, TFunction.Apply(Lanes.Load(x + at, n)));
    }

    private readonly struct UnaryBody<T, TFunction>(T* result, T* x) : IVectorBody
        where T : unmanaged, INumber<T>
        where TFunction : IUnary
    {
        [MethodImpl(Kernel.Inline)]
        public void Step(long at, long n) => Lanes.Store(result + at, n, TFunction.Apply(Lanes.Load(x + at, n)));
    }

    private readonly struct BinaryBody<T, TFunction>(T* result, T* a, T* b) : IVectorBody
        where T : unmanaged, INumber<T>
        where TFunction : IBinary
    {
        [MethodImpl(Kernel.Inline)]
        public void Step(long at, long n) =>
            Lanes.Store(result + at, n, TFunction.Apply(Lanes.Load(a + at, n), Lanes.Load(b + at, n)));
    }

    private readonly struct ScaledBody<T, TFunction>(T* result, T* a, T* b, Vector<T> ca, Vector<T> cb) : IVectorBody
        where T : unmanaged, INumber<T>
        where TFunction : IBinary
    {
        [MethodImpl(Kernel.Inline)]
        public void Step(long at, long n) =>
            Lanes.Store(result + at, n, TFunction.Apply(ca * Lanes.Load(a + at, n), cb * Lanes.Load(b + at, n)));
    }

    private readonly struct CompareBody<T, TFunction>(byte* result, T* a, T* b) : IVectorBody
        where T : unmanaged, INumber<T>
        where TFunction : IBinary
    {
        [MethodImpl(Kernel.Inline)]
        public void Step(long at, long n) =>
            Masks.Store(result + at, n, TFunction.Apply(Lanes.Load(a + at, n), Lanes.Load(b + at, n)));
    }

    private readonly struct SelectBody<T>(T* result, byte* condition, T* a, T* b, long count) : IVectorBody
        where T : unmanaged, INumber<T>
    {
        [MethodImpl(Kernel.Inline)]
        public void Step(long at, long n) => Lanes.Store(
            result + at, n,
            Vector.ConditionalSelect(Masks.Load<T>(condition + at, count - at), Lanes.Load(a + at, n), Lanes.Load(b + at, n)));
    }
}
