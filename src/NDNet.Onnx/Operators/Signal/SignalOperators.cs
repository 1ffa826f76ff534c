using NDNet.Ops;

namespace NDNet.Onnx;

/// <summary>Fourier transforms, windows and the mel filter bank. All are computed in float64.</summary>
internal static class SignalOperators
{
    private const string OutputType = "output_datatype";

    public static void AddTo(OperatorTable table)
    {
        table.Add("DFT", 3, Dft);
        table.Add("STFT", 4, Stft);
        table.Add("HannWindow", 1, n => CosineWindow(n, 0.5, -0.5), ResultType.Lacks(OutputType));
        table.Add("HammingWindow", 1, n => CosineWindow(n, 25.0 / 46, -21.0 / 46), ResultType.Lacks(OutputType));
        table.Add("BlackmanWindow", 1, n => CosineWindow(n, 0.42, -0.5, 0.08), ResultType.Lacks(OutputType));
        table.Add("MelWeightMatrix", 5, MelWeightMatrix, ResultType.Lacks(OutputType));
    }

    private static Tensor Dft(Use n)
    {
        ComplexTensor signal = Unpack(n[0]);
        int rank = n[0].Rank;
        Expr axis = n[0].FromFront(n.Opset < 20 ? n.Int("axis", 1) : n.Integer(2) ?? -2);
        n.Builder.Check(Expr.Min(Expr.Less(-1, axis), Expr.Less(axis, rank - 1)), "the axis must come before the last.");
        signal = signal.Map(part => SwapWithLast(part, axis));

        bool isInverse = n.Flag("inverse"), isOneSided = n.Flag("onesided");
        Expr length = n.Integer(1) ?? (isInverse && isOneSided ? 2 * (signal.Length - 1) : signal.Length);
        n.Builder.Check(Expr.Less(0, length), "the length of the transform must be positive.");
        if (!isInverse)
        {
            return Pack(Spectrum(signal.Resize(length), isOneSided).Map(part => SwapWithLast(part, axis)), n[0].DType);
        }

        ComplexTensor spectrum = isOneSided ? Mirror(signal, length) : signal.Resize(length);
        ComplexTensor result = Fourier.Transform(spectrum.Conjugate, spectrum.Length).Conjugate
            .Map(part => SwapWithLast(part / part.LikeInteger(length), axis));
        return isOneSided ? result.Real.Cast(n[0].DType).ExpandDims(-1) : Pack(result, n[0].DType);
    }

    private static Tensor Stft(Use n)
    {
        ComplexTensor signal = Unpack(n[0].Rank == 2 ? n[0].ExpandDims(-1) : n[0]);
        Require(signal.Real.Rank == 2, $"expected a signal of shape (batch, time, 1 or 2), got {n[0].Rank} axes.");
        Tensor? window = n.Optional(2)?.Cast(DType.Float64);
        Require(window is null or { Rank: 1 }, $"the window must be a vector.");
        Expr step = n.Integer(1) ?? throw Errors.Value($"the frame step is required.");
        Expr length = window?.Shape[0] ?? n.Integer(3) ?? throw Errors.Value($"a window or a frame length is required.");

        n.Builder.Check(Expr.Min(Expr.Less(0, step), Expr.Less(0, length)), "a frame's step and its length must be positive.");
        n.Builder.CheckEqual(n.Integer(3) ?? length, length, "the window must have the length of a frame.");
        n.Builder.Check(Expr.Less(length, signal.Length + 1), "the signal is shorter than one frame.");

        Expr count = Expr.Max(Expr.FloorDiv(signal.Length - length, Expr.Max(step, 1)) + 1, 0);
        Tensor places = (n.Builder.Integer(step) * n.Builder.Positions(count, 0, 2)) + n.Builder.Range(length);
        ComplexTensor frames = signal.Map(part => window is null ? part.Take(1, places) : part.Take(1, places) * window);
        return Pack(Spectrum(frames, n.Flag("onesided", true)), n[0].DType);
    }

    private static ComplexTensor Spectrum(ComplexTensor signal, bool isOneSided) =>
        Fourier.Transform(signal, isOneSided ? Expr.FloorDiv(signal.Length, 2) + 1 : signal.Length);

    /// <summary>The whole spectrum of a real signal, from its first half.</summary>
    private static ComplexTensor Mirror(ComplexTensor half, Expr length)
    {
        Tensor bins = half.Real.Builder.Range(length), opposite = bins.LikeInteger(length) - bins;
        Tensor sources = bins.Map(ArithmeticOps.Minimum, opposite);
        ComplexTensor whole = half.Resize(Expr.FloorDiv(length, 2) + 1).Map(part => part.Take(-1, sources));
        return new(whole.Real, Tensor.Where(bins <= opposite, whole.Imaginary, -whole.Imaginary));
    }

    /// <summary>The last axis holds a real number, or a real and an imaginary part.</summary>
    private static ComplexTensor Unpack(Tensor x)
    {
        Require(
            x.Rank >= 2 && x.Shape[^1].Constant is 1 or 2,
            $"the signal needs a last axis of a fixed length: 1 if it is real, and 2 if complex.");
        Tensor wide = x.Cast(DType.Float64);
        return new(wide.Select(-1, 0), x.Shape[^1] == 2 ? wide.Select(-1, 1) : null);
    }

    private static Tensor Pack(ComplexTensor x, DType dtype) =>
        Tensor.Concat([x.Real.Cast(dtype).ExpandDims(-1), x.Imaginary.Cast(dtype).ExpandDims(-1)], -1);

    private static Tensor SwapWithLast(Tensor x, Expr axis)
    {
        if (axis.Constant is { } known)
        {
            return x.Swap((int)known, -1);
        }

        Expr[] order = [.. AxisSettings.First(x.Rank - 1).Select(own => Expr.Select(Expr.Equal(axis, own), x.Rank - 1, own)), axis];
        return x.Builder.Emit(ViewOps.PermuteDims, [x], x.DType, new Expr?[x.Rank], ("axes", order));
    }

    /// <summary>The sum of weights[k]·cos(2πk·i / period).</summary>
    private static Tensor CosineWindow(Use n, params double[] weights)
    {
        Expr size = n.Integer(0) ?? throw Errors.Value($"the size is required.");
        Tensor places = n.Builder.Range(size).Cast(DType.Float64);
        Tensor angles = places * Math.Tau / places.LikeInteger(n.Flag("periodic", true) ? size : size - 1);
        return weights.Select((weight, k) => (angles * k).Map(TrigonometricOps.Cos) * weight).Aggregate((sum, term) => sum + term)
            .Cast(ResultType.Of(n, OutputType) ?? DType.Float32);
    }

    /// <summary>Triangles whose corners are evenly spaced on the mel scale, and then moved down to whole bins.</summary>
    private static Tensor MelWeightMatrix(Use n)
    {
        Expr bands = n.Integer(0) ?? throw Errors.Value($"the number of mel bins is required.");
        Expr length = n.Integer(1) ?? throw Errors.Value($"the length of the transform is required.");
        Tensor lowest = Mel(Number(3)), step = (Mel(Number(4)) - lowest) / (Number(0) + 2);
        Tensor mels = (n.Builder.Range(bands + 2).Cast(DType.Float64) * step) + lowest;
        Tensor hertz = (mels.Like(10).Map(ArithmeticOps.Pow, mels / 2595) - 1) * 700;
        Tensor corners = (hertz * (Number(1) + 1) / Number(2)).Map(FloatOps.Floor);

        Tensor left = corners.Narrow(0, 0, bands), peak = corners.Narrow(0, 1, bands), right = corners.Narrow(0, 2, bands);
        Tensor bins = n.Builder.Positions(Expr.FloorDiv(length, 2) + 1, 0, 2).Cast(DType.Float64);
        Tensor slopes = Tensor.Where(bins < peak, (bins - left) / (peak - left), (right - bins) / (right - peak));
        Tensor weights = Tensor.Where((left < bins) & (bins < right), slopes, bins.Like(0));
        return Tensor.Where(bins.Map(ComparisonOps.Equal, peak), bins.Like(1), weights).Cast(ResultType.Of(n, OutputType) ?? DType.Float32);

        Tensor Number(int index) => n[index].Cast(DType.Float64).Reshape();

        static Tensor Mel(Tensor frequency) => ((frequency / 700) + 1).Map(ExponentialOps.Log10) * 2595;
    }
}
