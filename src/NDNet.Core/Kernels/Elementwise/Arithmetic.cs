using System.Numerics;
using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>Arithmetic and comparisons. Integers wrap, and NaN propagates.</summary>
internal static partial class Functions
{
    public struct Add : IReduction
    {
        public static Opcode Opcode => Opcode.Add;

        public static Vector<T> Apply<T>(Vector<T> a, Vector<T> b) where T : unmanaged, INumber<T> => a + b;

        public static T Identity<T>() where T : unmanaged, INumber<T>, IMinMaxValue<T> => T.Zero;
    }

    public struct Subtract : IBinary
    {
        public static Opcode Opcode => Opcode.Subtract;

        public static Vector<T> Apply<T>(Vector<T> a, Vector<T> b) where T : unmanaged, INumber<T> => a - b;
    }

    public struct Multiply : IReduction
    {
        public static Opcode Opcode => Opcode.Multiply;

        public static Vector<T> Apply<T>(Vector<T> a, Vector<T> b) where T : unmanaged, INumber<T> => a * b;

        public static T Identity<T>() where T : unmanaged, INumber<T>, IMinMaxValue<T> => T.One;
    }

    /// <summary>For floating-point lanes only.</summary>
    public struct Divide : IBinary
    {
        public static Opcode Opcode => Opcode.Divide;

        public static Vector<T> Apply<T>(Vector<T> a, Vector<T> b) where T : unmanaged, INumber<T> => a / b;
    }

    public struct Maximum : IReduction
    {
        [MethodImpl(Kernel.Inline)]
        public static Vector<T> Apply<T>(Vector<T> a, Vector<T> b) where T : unmanaged, INumber<T> => Vector.Max(a, b);

        public static T Identity<T>() where T : unmanaged, INumber<T>, IMinMaxValue<T> => T.CreateSaturating(double.NegativeInfinity);
    }

    public struct Minimum : IReduction
    {
        [MethodImpl(Kernel.Inline)]
        public static Vector<T> Apply<T>(Vector<T> a, Vector<T> b) where T : unmanaged, INumber<T> => Vector.Min(a, b);

        public static T Identity<T>() where T : unmanaged, INumber<T>, IMinMaxValue<T> => T.CreateSaturating(double.PositiveInfinity);
    }

    public struct Power : IScalarBinary, IIntegerBinary
    {
        // A cube is two products, as in PyTorch.
        static T IScalarBinary.Apply<T>(T a, T b) => double.CreateTruncating(b) switch
        {
            1 => a,
            2 => a * a,
            3 => a * a * a,
            _ => T.Pow(a, b),
        };

        static T IIntegerBinary.Apply<T>(T a, T b)
        {
            T result = T.One;
            for (; b > T.Zero; b >>= 1, a *= a)
            {
                result *= T.IsOddInteger(b) ? a : T.One;
            }

            return result;
        }
    }

    /// <summary>Lets through the exponents that an integer can be raised to.</summary>
    public struct WholeExponent : IUnary
    {
        public static bool MayFail => true;

        public static Vector<T> Apply<T>(Vector<T> x) where T : unmanaged, INumber<T> =>
            Vector.LessThanAny(x, default) ? throw Refusal() : x;

        public static ArgumentException Refusal() =>
            Errors.Value($"integers cannot be raised to negative integer powers. Convert one side to a float dtype.");
    }

    public struct Positive : IUnary
    {
        public static Vector<T> Apply<T>(Vector<T> x) where T : unmanaged, INumber<T> => x;
    }

    public struct Negative : IUnary
    {
        public static Opcode Opcode => Opcode.Negate;

        public static Vector<T> Apply<T>(Vector<T> x) where T : unmanaged, INumber<T> => -x;
    }

    public struct Square : IUnary
    {
        public static Opcode Opcode => Opcode.Square;

        public static Vector<T> Apply<T>(Vector<T> x) where T : unmanaged, INumber<T> => x * x;
    }

    public struct Cube : IUnary
    {
        public static Vector<T> Apply<T>(Vector<T> x) where T : unmanaged, INumber<T> => x * x * x;
    }

    public struct Abs : IUnary
    {
        public static Opcode Opcode => Opcode.Abs;

        public static Vector<T> Apply<T>(Vector<T> x) where T : unmanaged, INumber<T> => Vector.Abs(x);
    }

    public struct Sign : IUnary
    {
        [MethodImpl(Kernel.Inline)]
        public static Vector<T> Apply<T>(Vector<T> x) where T : unmanaged, INumber<T> => Vector.ConditionalSelect(
            Vector.Equals(x, x),
            (Vector.GreaterThan(x, default) & Vector<T>.One) - (Vector.LessThan(x, default) & Vector<T>.One),
            x);
    }

    public struct Equal : IBinary
    {
        public static Vector<T> Apply<T>(Vector<T> a, Vector<T> b) where T : unmanaged, INumber<T> => Vector.Equals(a, b);
    }

    public struct NotEqual : IBinary
    {
        public static Vector<T> Apply<T>(Vector<T> a, Vector<T> b) where T : unmanaged, INumber<T> => ~Vector.Equals(a, b);
    }

    public struct Less : IBinary
    {
        public static Vector<T> Apply<T>(Vector<T> a, Vector<T> b) where T : unmanaged, INumber<T> => Vector.LessThan(a, b);
    }

    public struct LessEqual : IBinary
    {
        public static Vector<T> Apply<T>(Vector<T> a, Vector<T> b) where T : unmanaged, INumber<T> => Vector.LessThanOrEqual(a, b);
    }
}
