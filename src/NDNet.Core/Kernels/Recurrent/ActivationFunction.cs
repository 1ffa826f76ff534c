using System.Numerics;
using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>An <see cref="IActivation"/> with its settings, chosen at run time, over contiguous rows.</summary>
internal abstract unsafe class ActivationFunction<T>
    where T : unmanaged, INumber<T>
{
    public static ActivationFunction<T> Of<TFunction>(double a, double b)
        where TFunction : IActivation => new Typed<TFunction>(T.CreateTruncating(a), T.CreateTruncating(b));

    /// <inheritdoc cref="IActivation.ForgetsInput"/>
    public abstract bool ForgetsInput { get; }

    /// <summary>y = f(x).</summary>
    public abstract void Values(T* y, T* x, long count);

    /// <summary>gradient ·= f′(x), where y = f(x).</summary>
    public abstract void Chain(T* gradient, T* x, T* y, long count);

    private sealed class Typed<TFunction>(T a, T b) : ActivationFunction<T>
        where TFunction : IActivation
    {
        public override bool ForgetsInput => TFunction.ForgetsInput;

        [MethodImpl(Kernel.Hot)]
        public override void Values(T* y, T* x, long count) => ActivationLoops<T, TFunction>.Map(y, x, a, b, count);

        [MethodImpl(Kernel.Hot)]
        public override void Chain(T* gradient, T* x, T* y, long count) =>
            Lanes.Each<T, ChainBody>(count, new(gradient, x, y, new(a), new(b)));

        private readonly struct ChainBody(T* gradient, T* x, T* y, Vector<T> a, Vector<T> b) : IVectorBody
        {
            [MethodImpl(Kernel.Inline)]
            public void Step(long at, long count)
            {
                Vector<T> slope = TFunction.Slope(Lanes.Load(x + at, count), Lanes.Load(y + at, count), a, b);
                Lanes.Store(gradient + at, count, Lanes.Flush(Lanes.Load(gradient + at, count) * slope));
            }
        }
    }
}
