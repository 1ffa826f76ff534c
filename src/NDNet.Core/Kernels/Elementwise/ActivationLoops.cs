using System.Numerics;
using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>The contiguous loops of an <see cref="IActivation"/> whose settings are two scalar operands, after the others.</summary>
internal static unsafe class ActivationLoops<T, TFunction>
    where T : unmanaged, INumber<T>
    where TFunction : IActivation
{
    /// <summary>f(x), for the input x.</summary>
    public static RowFunction Values => new(&RunValues, TFunction.Cost);

    /// <summary>gradient · f′(x), for the inputs gradient and x, where the slope does not need f(x).</summary>
    public static RowFunction Gradients => new(&RunGradients, TFunction.Cost);

    /// <summary>y = f(x).</summary>
    [MethodImpl(Kernel.Inline)]
    public static void Map(T* y, T* x, T a, T b, long count)
    {
        if (GeluTable.Serves<T, TFunction>())
        {
            GeluTable.Values((float*)y, (float*)x, count);
            return;
        }

        Lanes.Each<T, ValueBody>(count, new(y, x, new(a), new(b)));
    }

    [MethodImpl(Kernel.Hot)]
    private static void RunValues(byte** x, long count) => Map((T*)x[0], (T*)x[1], *(T*)x[2], *(T*)x[3], count);

    [MethodImpl(Kernel.Hot)]
    private static void RunGradients(byte** x, long count)
    {
        if (GeluTable.Serves<T, TFunction>())
        {
            GeluTable.Gradients((float*)x[0], (float*)x[1], (float*)x[2], count);
            return;
        }

        Lanes.Each<T, GradientBody>(count, new((T*)x[0], (T*)x[1], (T*)x[2], new(*(T*)x[3]), new(*(T*)x[4])));
    }

    private readonly struct ValueBody(T* y, T* x, Vector<T> a, Vector<T> b) : IVectorBody
    {
        [MethodImpl(Kernel.Inline)]
        public void Step(long at, long count) => Lanes.Store(y + at, count, TFunction.Value(Lanes.Load(x + at, count), a, b));
    }

    private readonly struct GradientBody(T* result, T* gradient, T* x, Vector<T> a, Vector<T> b) : IVectorBody
    {
        [MethodImpl(Kernel.Inline)]
        public void Step(long at, long count)
        {
            // Nothing passes where the function is flat, not even an infinite gradient.
            Vector<T> slope = TFunction.Slope(Lanes.Load(x + at, count), default, a, b);
            Lanes.Store(result + at, count, Vector.AndNot(Lanes.Load(gradient + at, count) * slope, Vector.Equals(slope, default)));
        }
    }
}
