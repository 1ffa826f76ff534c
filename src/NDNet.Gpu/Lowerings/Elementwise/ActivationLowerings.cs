using NDNet.Kernels;
using NDNet.Ops;

namespace NDNet.Gpu;

/// <summary>The activations of activations.cl, and their backward ops.</summary>
internal static class ActivationLowerings
{
    private const string File = "activations.cl";

    public static void AddTo(LoweringTable table)
    {
        table.Add(ActivationOps.Sigmoid, (e, x, y, _) => [e.Map(new Formula("logistic($0)", File), y[0], x)]);
        Add(table, ActivationOps.ClippedRelu);
        Add(table, ActivationOps.LeakyRelu);
        Add(table, ActivationOps.Elu);
        Add(table, ActivationOps.Selu);
        Add(table, ActivationOps.Gelu);
        Add(table, ActivationOps.GeluTanh);
        Add(table, ActivationOps.Silu);
        Add(table, ActivationOps.HardSigmoid);
        Add(table, ActivationOps.HardSwish);
        Add(table, ActivationOps.Softplus);
    }

    private static void Add<TFunction>(LoweringTable table, ActivationOp<TFunction> op)
        where TFunction : IActivation
    {
        table.Add(op, WithSettings(new($"{op.Name}_value($0, $1, $2)", File)));
        table.Add(op.BackwardOp!, WithSettings(new($"through_slope($0, {op.Name}_slope($1, 0, $2, $3))", File)));

        Lowering WithSettings(Formula formula) => (e, x, y, a) =>
            [e.Map(formula, y[0], [.. x, e.Constant(y[0].DType, op.A.Read(a)), e.Constant(y[0].DType, op.B.Read(a))])];
    }
}
