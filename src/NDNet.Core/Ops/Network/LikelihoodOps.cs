using NDNet.Kernels;

namespace NDNet.Ops;

internal static class LikelihoodOps
{
    // As in PyTorch, a prediction of exactly 0 or 1 gets a large but finite gradient, though the loss is flat there.
    public static readonly ElementwiseOp BinaryCrossEntropy = new BinaryOp<Functions.BinaryCrossEntropy>(
        "binary_cross_entropy",
        Domain.Float,
        [
            b => b.Grad * (b.X - b.Input(1)) / AtLeast(b.X * (1 - b.X), 1e-12f),
            b => b.Grad * (AtLeast((-b.X).Apply(ExponentialOps.Log1P), Functions.BinaryCrossEntropy.LeastLog)
                - AtLeast(b.X.Apply(ExponentialOps.Log), Functions.BinaryCrossEntropy.LeastLog)),
        ]);

    private static Term AtLeast(Term x, double least) => x.Apply(ArithmeticOps.Maximum, x.Constant(least));
}
