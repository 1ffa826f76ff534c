using System.Numerics;
using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>Losses that other ops cannot make up.</summary>
internal static partial class Functions
{
    /// <summary>−b·log a − (1 − b)·log(1 − a), for a prediction a and a target b. NaN passes, for a trainer to report.</summary>
    public struct BinaryCrossEntropy : IBinary
    {
        /// <summary>PyTorch's floor for the logarithms, which keeps the loss finite at 0 and 1.</summary>
        public const double LeastLog = -100;

        public static int Cost => 20;

        public static bool MayFail => true;

        [MethodImpl(Kernel.Hot | MethodImplOptions.NoInlining)]
        public static Vector<T> Apply<T>(Vector<T> a, Vector<T> b) where T : unmanaged, INumber<T>
        {
            Check(a, isTarget: false);
            Check(b, isTarget: true);
            Vector<T> floor = Lanes.Of<T>(LeastLog);
            return (b - Vector<T>.One) * Vector.Max(Log1P.Apply(-a), floor) - b * Vector.Max(Log.Apply(a), floor);
        }

        public static ArgumentException Refusal<T>(T wrong, bool isTarget) => isTarget
            ? Errors.Value($"the targets must be probabilities, from 0 to 1, got {wrong}.")
            : Errors.Value(
                $"the predictions must be probabilities, from 0 to 1, got {wrong}. For logits, use binary_cross_entropy_with_logits.");

        [MethodImpl(Kernel.Inline)]
        private static void Check<T>(Vector<T> x, bool isTarget)
            where T : unmanaged, INumber<T>
        {
            if (Vector.LessThanAny(x, default) || Vector.GreaterThanAny(x, Vector<T>.One))
            {
                throw Refusal(FirstWrong(x), isTarget);
            }
        }

        private static T FirstWrong<T>(Vector<T> x)
            where T : unmanaged, INumber<T> =>
            Enumerable.Range(0, Vector<T>.Count).Select(lane => x[lane]).First(value => value < T.Zero || value > T.One);
    }
}
