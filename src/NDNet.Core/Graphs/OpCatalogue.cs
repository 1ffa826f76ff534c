using NDNet.Ops;

namespace NDNet.Graphs;

/// <summary>The ops that a file can hold, by name.</summary>
internal static class OpCatalogue
{
    private static readonly Op[] Listed =
    [
        ArithmeticOps.Add, ArithmeticOps.Subtract, ArithmeticOps.Multiply, ArithmeticOps.Divide, ArithmeticOps.Pow,
        ArithmeticOps.Maximum, ArithmeticOps.Minimum, ArithmeticOps.Clip, ArithmeticOps.FloorDivide, ArithmeticOps.Remainder,
        ArithmeticOps.Positive, ArithmeticOps.Negative, ArithmeticOps.Square, ArithmeticOps.Sign, ArithmeticOps.Abs, ArithmeticOps.Sqrt,
        ArithmeticOps.ScaledAdd, ArithmeticOps.ScaledSubtract, ArithmeticOps.ScaledMultiply,
        ComparisonOps.Equal, ComparisonOps.NotEqual, ComparisonOps.Less, ComparisonOps.LessEqual,
        ExponentialOps.Exp, ExponentialOps.Log, ExponentialOps.ExpM1, ExponentialOps.Log1P, ExponentialOps.Log2, ExponentialOps.Log10,
        ExponentialOps.LogAddExp,
        BitwiseOps.BitwiseAnd, BitwiseOps.BitwiseOr, BitwiseOps.BitwiseXor, BitwiseOps.BitwiseInvert, BitwiseOps.BitwiseLeftShift,
        BitwiseOps.BitwiseRightShift,
        ConversionOps.Copy, ConversionOps.AsType, ConversionOps.Where, ConversionOps.Full,
        CountingOps.Count, CountingOps.OneHot,
        FloatOps.Ceil, FloatOps.Floor, FloatOps.Trunc, FloatOps.Round, FloatOps.IsNaN, FloatOps.IsInf, FloatOps.IsFinite,
        FloatOps.SignBit, FloatOps.CopySign, FloatOps.NextAfter,
        TakeOps.TakeAlongAxis, TakeOps.ScatterAdd,
        MatMulOps.MatMul, MatMulOps.Gemm, EinsumOps.Einsum, NormOps.L2Norm,
        LinalgOps.Solve, LinalgOps.Det, LinalgOps.SlogDet, LinalgOps.Cholesky, LinalgOps.Qr, LinalgOps.Eigh, LinalgOps.EigValsh,
        LinalgOps.Svd, LinalgOps.SvdVals, LinalgOps.PInv,
        IndexingOps.Gather, IndexingOps.Scatter,
        ReductionOps.Sum, ReductionOps.Prod, ReductionOps.All, ReductionOps.Any, ReductionOps.Max, ReductionOps.Min, ReductionOps.Mean,
        ReductionOps.ArgMax, ReductionOps.ArgMin,
        RandomOps.RandomUniform, RandomOps.RandomNormal, RandomOps.RandomIntegers, RandomOps.RandomPermutation,
        ScanOps.CumulativeSum, ScanOps.CumulativeProd,
        SlicingOps.Slice, SlicingOps.Select, SlicingOps.Concat,
        SortingOps.ArgSort, SortingOps.ArgTopK, SortingOps.SearchSorted,
        StateOps.NextState,
        StatisticsOps.Var, StatisticsOps.Std, StatisticsOps.LogSumExp,
        TrigonometricOps.Sin, TrigonometricOps.Cos, TrigonometricOps.Tan, TrigonometricOps.Asin, TrigonometricOps.Acos,
        TrigonometricOps.Atan, TrigonometricOps.Sinh, TrigonometricOps.Cosh, TrigonometricOps.Tanh, TrigonometricOps.Asinh,
        TrigonometricOps.Acosh, TrigonometricOps.Atanh, TrigonometricOps.Atan2, TrigonometricOps.Hypot,
        UpdateOps.UpdateSlice, UpdateOps.UpdateSelect, UpdateOps.Roll,
        ViewOps.Reshape, ViewOps.Flatten, ViewOps.Squeeze, ViewOps.ExpandDims, ViewOps.PermuteDims, ViewOps.BroadcastTo, ViewOps.Alias,
        ViewOps.Detach,
        ActivationOps.Relu, ActivationOps.Sigmoid, ActivationOps.Erf, ActivationOps.ClippedRelu, ActivationOps.LeakyRelu,
        ActivationOps.Elu, ActivationOps.Selu, ActivationOps.Gelu, ActivationOps.GeluTanh, ActivationOps.Silu,
        ActivationOps.HardSigmoid, ActivationOps.HardSwish, ActivationOps.Softplus, ActivationOps.Softmax, ActivationOps.LogSoftmax,
        AttentionOps.Attention,
        BatchNormOps.BatchNorm,
        CacheOps.TokenPositions, CacheOps.KvCache,
        Img2ColOps.Img2Col, Img2ColOps.Col2Img,
        ConvolutionOps.Conv1D, ConvolutionOps.Conv2D, ConvolutionOps.ConvTranspose2D,
        CtcOps.CtcLoss,
        DropoutOps.Dropout,
        EmbeddingOps.Embedding,
        LabelOps.ClassLabels,
        LayerNormOps.LayerNorm,
        LikelihoodOps.BinaryCrossEntropy,
        LinearOps.Linear, IntegerProductOps.Linear, IntegerProductOps.Conv,
        PoolingOps.MaxPool1D, PoolingOps.MaxPool2D,
        ResamplingOps.AdaptiveAvgPool2D, ResamplingOps.AvgPool2D, ResamplingOps.Resize2D,
        SamplingOps.GridSample, SamplingOps.WeightedTake,
        RecurrentOps.Rnn, RecurrentOps.Lstm, RecurrentOps.Gru,
        SequenceOps.SequenceMask, SequenceOps.CarryIn, SequenceOps.CarryOut,
        ControlOps.Cond, ControlOps.WhileLoop,
        DynamicOps.Branch, DynamicOps.Loop, DynamicOps.Check, DynamicOps.Nonzero, DynamicOps.NonMaxSuppression,
        DerivativeOps.Grad, DerivativeOps.CustomGradient,
    ];

    public static IReadOnlyDictionary<string, Op> Stored { get; } = Listed.ToDictionary(op => op.Name);

    public static Op? Find(string name) => Stored.GetValueOrDefault(name);
}
