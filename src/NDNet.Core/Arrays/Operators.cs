using System.Numerics;

namespace NDNet;

/// <summary>
/// The arithmetic, bitwise and ordering operators of arrays. They are extensions so that the result's static type can
/// follow the element type: <c>floats * 0.5</c> is an <c>NDarray&lt;float&gt;</c>, while <c>ints * 0.5</c> is an
/// <see cref="NDarray"/> of float64. <c>==</c> compares references, and warns; <see cref="ND.Equal"/> compares elements.
/// <c>%</c> takes the sign of the divisor, as in NumPy and unlike <c>%</c> on C# numbers.
/// </summary>
public static class Operators
{
    extension(NDarray)
    {
        /// <summary>See <see cref="ND.Add(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray operator +(NDarray a, NDarray b) => ND.Add(a, b);

        /// <summary>See <see cref="ND.Subtract(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray operator -(NDarray a, NDarray b) => ND.Subtract(a, b);

        /// <summary>See <see cref="ND.Multiply(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray operator *(NDarray a, NDarray b) => ND.Multiply(a, b);

        /// <summary>See <see cref="ND.Divide(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray operator /(NDarray a, NDarray b) => ND.Divide(a, b);

        /// <summary>See <see cref="ND.Less(NDarray, NDarray, NDarray{bool}?)"/>.</summary>
        public static NDarray<bool> operator <(NDarray a, NDarray b) => ND.Less(a, b);

        /// <summary>See <see cref="ND.Greater(NDarray, NDarray, NDarray{bool}?)"/>.</summary>
        public static NDarray<bool> operator >(NDarray a, NDarray b) => ND.Greater(a, b);

        /// <summary>See <see cref="ND.LessEqual(NDarray, NDarray, NDarray{bool}?)"/>.</summary>
        public static NDarray<bool> operator <=(NDarray a, NDarray b) => ND.LessEqual(a, b);

        /// <summary>See <see cref="ND.GreaterEqual(NDarray, NDarray, NDarray{bool}?)"/>.</summary>
        public static NDarray<bool> operator >=(NDarray a, NDarray b) => ND.GreaterEqual(a, b);

        /// <summary>The negative of each element.</summary>
        public static NDarray operator -(NDarray x) => ND.Negative(x);

        /// <summary>A copy.</summary>
        public static NDarray operator +(NDarray x) => ND.Positive(x);

        /// <summary>See <see cref="ND.Remainder(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray operator %(NDarray a, NDarray b) => ND.Remainder(a, b);

        /// <summary>See <see cref="ND.BitwiseAnd(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray operator &(NDarray a, NDarray b) => ND.BitwiseAnd(a, b);

        /// <summary>See <see cref="ND.BitwiseOr(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray operator |(NDarray a, NDarray b) => ND.BitwiseOr(a, b);

        /// <summary>See <see cref="ND.BitwiseXor(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray operator ^(NDarray a, NDarray b) => ND.BitwiseXor(a, b);

        /// <summary>See <see cref="ND.BitwiseLeftShift(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray operator <<(NDarray a, NDarray b) => ND.BitwiseLeftShift(a, b);

        /// <summary>See <see cref="ND.BitwiseRightShift(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray operator >>(NDarray a, NDarray b) => ND.BitwiseRightShift(a, b);

        /// <summary>Each bit flipped; for bools, their negation.</summary>
        public static NDarray operator ~(NDarray x) => ND.BitwiseInvert(x);

        /// <summary>Whether each element is false or zero.</summary>
        public static NDarray<bool> operator !(NDarray x) => ND.LogicalNot(x);
    }

    extension<T>(NDarray<T>)
        where T : unmanaged
    {
        /// <summary>See <see cref="ND.Add(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator +(NDarray<T> a, NDarray<T> b) => ND.Add(a, b);

        /// <summary>See <see cref="ND.Subtract(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator -(NDarray<T> a, NDarray<T> b) => ND.Subtract(a, b);

        /// <summary>See <see cref="ND.Multiply(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator *(NDarray<T> a, NDarray<T> b) => ND.Multiply(a, b);

        /// <summary>The negative of each element.</summary>
        public static NDarray<T> operator -(NDarray<T> x) => ND.Negative(x);

        /// <summary>A copy.</summary>
        public static NDarray<T> operator +(NDarray<T> x) => ND.Positive(x);

        /// <summary>See <see cref="ND.BitwiseAnd(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator &(NDarray<T> a, NDarray<T> b) => ND.BitwiseAnd(a, b);

        /// <summary>See <see cref="ND.BitwiseOr(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator |(NDarray<T> a, NDarray<T> b) => ND.BitwiseOr(a, b);

        /// <summary>See <see cref="ND.BitwiseXor(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator ^(NDarray<T> a, NDarray<T> b) => ND.BitwiseXor(a, b);

        /// <summary>Each bit flipped; for bools, their negation.</summary>
        public static NDarray<T> operator ~(NDarray<T> x) => ND.BitwiseInvert(x);
    }

    extension<T>(NDarray<T>)
        where T : unmanaged, IFloatingPoint<T>
    {
        /// <summary>See <see cref="ND.Divide(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator /(NDarray<T> a, NDarray<T> b) => ND.Divide(a, b);

        /// <summary>See <see cref="ND.Add(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator +(NDarray<T> a, double b) => ND.Add(a, b).As<T>();

        /// <summary>See <see cref="ND.Add(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator +(double a, NDarray<T> b) => ND.Add(a, b).As<T>();

        /// <summary>See <see cref="ND.Subtract(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator -(NDarray<T> a, double b) => ND.Subtract(a, b).As<T>();

        /// <summary>See <see cref="ND.Subtract(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator -(double a, NDarray<T> b) => ND.Subtract(a, b).As<T>();

        /// <summary>See <see cref="ND.Multiply(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator *(NDarray<T> a, double b) => ND.Multiply(a, b).As<T>();

        /// <summary>See <see cref="ND.Multiply(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator *(double a, NDarray<T> b) => ND.Multiply(a, b).As<T>();

        /// <summary>See <see cref="ND.Divide(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator /(NDarray<T> a, double b) => ND.Divide(a, b).As<T>();

        /// <summary>See <see cref="ND.Divide(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator /(double a, NDarray<T> b) => ND.Divide(a, b).As<T>();

        /// <summary>See <see cref="ND.Remainder(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator %(NDarray<T> a, double b) => ND.Remainder(a, b).As<T>();

        /// <summary>See <see cref="ND.Remainder(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator %(double a, NDarray<T> b) => ND.Remainder(a, b).As<T>();
    }

    extension<T>(NDarray<T>)
        where T : unmanaged, IBinaryInteger<T>
    {
        /// <summary>See <see cref="ND.Add(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator +(NDarray<T> a, long b) => ND.Add(a, b).As<T>();

        /// <summary>See <see cref="ND.Add(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator +(long a, NDarray<T> b) => ND.Add(a, b).As<T>();

        /// <summary>See <see cref="ND.Subtract(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator -(NDarray<T> a, long b) => ND.Subtract(a, b).As<T>();

        /// <summary>See <see cref="ND.Subtract(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator -(long a, NDarray<T> b) => ND.Subtract(a, b).As<T>();

        /// <summary>See <see cref="ND.Multiply(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator *(NDarray<T> a, long b) => ND.Multiply(a, b).As<T>();

        /// <summary>See <see cref="ND.Multiply(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator *(long a, NDarray<T> b) => ND.Multiply(a, b).As<T>();

        /// <summary>See <see cref="ND.Remainder(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator %(NDarray<T> a, long b) => ND.Remainder(a, b).As<T>();

        /// <summary>See <see cref="ND.Remainder(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator %(long a, NDarray<T> b) => ND.Remainder(a, b).As<T>();

        /// <summary>See <see cref="ND.BitwiseAnd(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator &(NDarray<T> a, long b) => ND.BitwiseAnd(a, b).As<T>();

        /// <summary>See <see cref="ND.BitwiseAnd(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator &(long a, NDarray<T> b) => ND.BitwiseAnd(a, b).As<T>();

        /// <summary>See <see cref="ND.BitwiseOr(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator |(NDarray<T> a, long b) => ND.BitwiseOr(a, b).As<T>();

        /// <summary>See <see cref="ND.BitwiseOr(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator |(long a, NDarray<T> b) => ND.BitwiseOr(a, b).As<T>();

        /// <summary>See <see cref="ND.BitwiseXor(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator ^(NDarray<T> a, long b) => ND.BitwiseXor(a, b).As<T>();

        /// <summary>See <see cref="ND.BitwiseXor(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator ^(long a, NDarray<T> b) => ND.BitwiseXor(a, b).As<T>();

        /// <summary>See <see cref="ND.BitwiseLeftShift(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator <<(NDarray<T> a, long b) => ND.BitwiseLeftShift(a, b).As<T>();

        /// <summary>See <see cref="ND.BitwiseRightShift(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator >>(NDarray<T> a, long b) => ND.BitwiseRightShift(a, b).As<T>();

        /// <summary>See <see cref="ND.BitwiseLeftShift(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator <<(NDarray<T> a, NDarray<T> b) => ND.BitwiseLeftShift(a, b);

        /// <summary>See <see cref="ND.BitwiseRightShift(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator >>(NDarray<T> a, NDarray<T> b) => ND.BitwiseRightShift(a, b);
    }

    extension<T>(NDarray<T>)
        where T : unmanaged, INumber<T>
    {
        /// <summary>See <see cref="ND.Remainder(NDarray, NDarray, NDarray?)"/>.</summary>
        public static NDarray<T> operator %(NDarray<T> a, NDarray<T> b) => ND.Remainder(a, b);
    }
}
