using System.Numerics;
using System.Numerics.Tensors;
using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>Rows that change the element type. Integers wrap; floats are cut towards zero and saturate, and NaN gives 0.</summary>
internal static unsafe class Conversion
{
    private const int Block = 1 << 20;

    public static RowFunction Between<TFrom, TTo>()
        where TFrom : unmanaged, INumber<TFrom>
        where TTo : unmanaged, INumber<TTo>
    {
        return new(&Run);

        static void Run(byte** operands, long count)
        {
            for (long done = 0; done < count; done += Block)
            {
                int length = (int)Math.Min(Block, count - done);
                TensorPrimitives.ConvertTruncating(
                    new ReadOnlySpan<TFrom>((TFrom*)operands[1] + done, length), new Span<TTo>((TTo*)operands[0] + done, length));
            }
        }
    }

    public static RowFunction ToBool<TFrom>()
        where TFrom : unmanaged, INumber<TFrom> => RowLoops.Test<TFrom, NonZero>();

    /// <summary>1 for any byte but 0.</summary>
    public static RowFunction FromBool<TTo>()
        where TTo : unmanaged, INumber<TTo>
    {
        return new(&Run, 2);

        [MethodImpl(Kernel.Hot)]
        static void Run(byte** x, long count) => Lanes.Each<TTo, FromBoolBody<TTo>>(count, new((TTo*)x[0], x[1], count));
    }

    private struct NonZero : IUnary
    {
        public static Vector<T> Apply<T>(Vector<T> x) where T : unmanaged, INumber<T> => ~Vector.Equals(x, default);
    }

    private readonly struct FromBoolBody<T>(T* result, byte* x, long count) : IVectorBody
        where T : unmanaged, INumber<T>
    {
        [MethodImpl(Kernel.Inline)]
        public void Step(long at, long n) => Lanes.Store(result + at, n, Masks.Load<T>(x + at, count - at) & Vector<T>.One);
    }
}
