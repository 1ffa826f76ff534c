using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

/// <summary>The optimizers' updates, one for each of the <see cref="UpdateRules"/>.</summary>
internal static class OptimizerOps
{
    public static readonly Op Momentum = new OptimizerOp<UpdateRules.Momentum>("momentum_update");
    public static readonly Op Adam = new OptimizerOp<UpdateRules.Adam>("adam_update");
    public static readonly Op AmsGrad = new OptimizerOp<UpdateRules.AmsGrad>("amsgrad_update");
    public static readonly Op Adamax = new OptimizerOp<UpdateRules.Adamax>("adamax_update");
    public static readonly Op Adagrad = new OptimizerOp<UpdateRules.Adagrad>("adagrad_update");
    public static readonly Op Adadelta = new OptimizerOp<UpdateRules.Adadelta>("adadelta_update");
    public static readonly Op RmsProp = new OptimizerOp<UpdateRules.RmsProp>("rmsprop_update");
}

/// <summary>
/// Overwrites a parameter and its state with their next values, and has no outputs. Inputs: a float64 factor on the gradient,
/// the <see cref="UpdateSettings"/> as a float64 vector, the parameter, its gradient, and its state. Attribute: states, the
/// number of state arrays.
/// </summary>
internal sealed class OptimizerOp<TRule>(string name) : Op(name, new Arity(FirstState, FirstState + MostStates), stored: false)
    where TRule : IUpdateRule
{
    private const int Scale = 0, Settings = 1, Parameter = 2, Grad = 3, FirstState = 4, MostStates = 3;

    private static readonly int[][] OverwrittenByStates =
        [.. Enumerable.Range(0, MostStates + 1).Select(states => Enumerable.Range(FirstState, states).Prepend(Parameter).ToArray())];

    public override int Results => 0;

    public override bool IsDifferentiable => false;

    public override int[] Overwrites(Attributes a) => OverwrittenByStates[a.Whole("states")];

    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        // Only a plan tells the arrays' other users of the write.
        Require(
            e.IsPlan && Array.TrueForAll(Overwrites(a), input => x[input].Layout.IsContiguous),
            $"{Title} overwrites only the row-major sources of a plan.");
        long count = x[Parameter].Shape.Size;
        int states = x.Length - FirstState;
        if (count > 0)
        {
            Kernel kernel = x[Parameter].DType == DType.Float32
                ? new UpdateKernel<float, TRule>(count, states)
                : new UpdateKernel<double, TRule>(count, states);
            e.Run(kernel, [x[Parameter], .. x.AsSpan(FirstState), e.Arrange(x[Grad]), x[Scale], e.Arrange(x[Settings])]);
        }

        return [];
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Require(a.Whole("states") == x.Length - FirstState, $"expected {a.Whole("states")} state arrays, got {x.Length - FirstState}.");
        Require(
            x[Scale] == new Spec(DType.Float64, []) && x[Settings] == new Spec(DType.Float64, [UpdateSettings.Count]),
            $"expected a float64 factor and {UpdateSettings.Count} float64 settings, got {x[Scale]} and {x[Settings]}.");
        _ = Common(x.AsSpan(Parameter), Domain.Float);
        foreach (Spec other in x.AsSpan(Grad))
        {
            Require(other == x[Parameter], $"the gradient and the state must be {x[Parameter]} as the parameter is, got {other}.");
        }

        return [];
    }
}
