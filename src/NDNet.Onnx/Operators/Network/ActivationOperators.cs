using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Onnx;

/// <summary>Activations, the softmaxes and Dropout.</summary>
internal static class ActivationOperators
{
    public static void AddTo(OperatorTable table)
    {
        string[] named = ["Relu", "Sigmoid", "Tanh", "Softplus", "Softsign", "Elu", "LeakyRelu", "HardSigmoid", "ThresholdedRelu"];
        foreach (string name in named)
        {
            table.Add(name, 1, n => Named(name, n.Float)!(n[0]));
        }

        table.Add("HardSwish", 1, n => n[0].Map(ActivationOps.HardSwish));
        table.Add("Mish", 1, n => n[0] * Softplus(n[0]).Map(TrigonometricOps.Tanh));
        table.Add("Celu", 1, n => (n[0] / n.Float("alpha", 1)).Map(ActivationOps.Elu, ("alpha", 1.0)) * n.Float("alpha", 1));
        table.Add("Swish", 1, n => n[0] * (n.Float("alpha", 1) is var slope and not 1 ? n[0] * slope : n[0]).Map(ActivationOps.Sigmoid));
        table.Add("Selu", 1, n => n[0].Map(
            ActivationOps.Selu,
            ("alpha", n.Float("alpha", (float)ActivationOps.SeluAlpha)), ("gamma", n.Float("gamma", (float)ActivationOps.SeluGamma))));
        table.Add("Gelu", 1, n => n[0].Map(
            n.Choice("approximate", "none", "tanh") == "none" ? ActivationOps.Gelu : ActivationOps.GeluTanh));
        table.Add("PRelu", 2, PRelu);
        table.Add("Shrink", 1, Shrink);
        table.Add("Softmax", 1, n => AlongAxis(n, (x, axis) => x.Map(ActivationOps.Softmax, ("axis", axis))));
        table.Add("LogSoftmax", 1, n => AlongAxis(n, (x, axis) => x.Map(ActivationOps.LogSoftmax, ("axis", axis))));
        table.Add("Hardmax", 1, n => AlongAxis(n, Hardmax));
        table.AddSeveral("Dropout", 3, Dropout);
    }

    /// <summary>An activation that a recurrent operator may name, in any case of letters. Null for any other name.</summary>
    /// <param name="name">Its name.</param>
    /// <param name="setting">Gives alpha or beta, or else their default. It is asked at once, and only for those that count.</param>
    public static Func<Tensor, Tensor>? Named(string name, Func<string, float, double> setting) => name.ToUpperInvariant() switch
    {
        "RELU" => x => x.Map(ActivationOps.Relu),
        "TANH" => x => x.Map(TrigonometricOps.Tanh),
        "SIGMOID" => x => x.Map(ActivationOps.Sigmoid),
        "SOFTPLUS" => Softplus,
        "SOFTSIGN" => x => x / (x.Map(ArithmeticOps.Abs) + 1),
        "ELU" when setting("alpha", 1) is var alpha => x => x.Map(ActivationOps.Elu, ("alpha", alpha)),
        "LEAKYRELU" when setting("alpha", 0.01f) is var alpha => x => x.Map(ActivationOps.LeakyRelu, ("negative_slope", alpha)),
        "THRESHOLDEDRELU" when setting("alpha", 1) is var alpha => x => Tensor.Where(x > x.Like(alpha), x, x.Like(0)),
        "HARDSIGMOID" when (setting("alpha", 0.2f), setting("beta", 0.5f)) is var (alpha, beta) =>
            x => x.Map(ActivationOps.HardSigmoid, ("alpha", alpha), ("beta", beta)),
        "AFFINE" when (setting("alpha", 1), setting("beta", 0)) is var (alpha, beta) => x => (x * alpha) + beta,
        "SCALEDTANH" when (setting("alpha", 1), setting("beta", 1)) is var (alpha, beta) =>
            x => (x * beta).Map(TrigonometricOps.Tanh) * alpha,
        _ => null,
    };

    private static Tensor Softplus(Tensor x) =>
        x.Map(ActivationOps.Softplus, ("beta", 1.0), ("threshold", x.DType == DType.Float32 ? 20.0 : 40.0));

    /// <summary>Before opset 7, a vector of slopes has one for each channel.</summary>
    private static Tensor PRelu(Use n)
    {
        Tensor x = n[0], slope = n.Opset < 7 && n[1].Rank == 1 ? NormalizationOperators.PerChannel(n[1], x) : n[1];
        return Tensor.Where(x > x.Like(0), x, x * slope);
    }

    private static Tensor Shrink(Use n)
    {
        Tensor x = n[0].DType.IsFloat() ? n[0] : n[0].Cast(DType.Float64);
        double bound = n.Float("lambd", 0.5f), bias = n.Float("bias", 0);
        return Tensor.Where(x < x.Like(-bound), x + bias, Tensor.Where(x > x.Like(bound), x - bias, x.Like(0))).Cast(n[0].DType);
    }

    /// <summary>Before opset 13, these work on all the axes from the given one on, together.</summary>
    private static Tensor AlongAxis(Use n, Func<Tensor, int, Tensor> function)
    {
        Tensor x = n[0];
        int axis = n.Axis(x, n.Opset >= 13 ? -1 : 1);
        return n.Opset >= 13 ? function(x, axis) : function(x.Flatten(axis, x.Rank - 1), axis).Reshape(x.Shape);
    }

    private static Tensor Hardmax(Tensor x, int axis)
    {
        Tensor positions = x.Builder.Positions(x.Shape[axis], axis, x.Rank);
        return x.Reduce(ReductionOps.ArgMax, [axis], keepDims: true, DType.Int64).Map(ComparisonOps.Equal, positions).Cast(x.DType);
    }

    /// <summary>Follows its layer's mode, unless an input of the model says whether to drop.</summary>
    private static GraphValue[] Dropout(Use n)
    {
        n.Ignore("seed", "is_test");
        Tensor x = n[0];
        double missing = n.Float("ratio", 0.5f);
        object training = n.Integer(2) is { ReadsData: true } drops ? new Condition(drops) : Use.Training;
        (string, object?)[] settings = [("p", n.Optional(1)?.Real() ?? missing), ("training", training)];
        if (!n.Wants(1))
        {
            return [x.Map(DropoutOps.Dropout, settings)];
        }

        Tensor factors = n.Builder.Full(x.Shape, x.DType, 1.0).Map(DropoutOps.Dropout, settings);
        return [x * factors, factors.Cast(DType.Bool).Cast(n.Opset < 10 ? x.DType : DType.Bool)];
    }
}
