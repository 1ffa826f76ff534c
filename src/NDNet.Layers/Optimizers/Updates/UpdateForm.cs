using NDNet.Autograd;
using NDNet.Ops;

namespace NDNet.Layers;

/// <summary>All about a group's update that is compiled into a plan. Its other options are read on each step.</summary>
internal sealed record UpdateForm(Optimizer Optimizer, Op Formula, int States, double? ClipNorm, bool ClipsValues, bool Maximize)
{
    /// <summary>Whether a finite gradient could make the state infinite, which would stop the parameter for good.</summary>
    public bool SquaresUnclipped => ClipNorm is null && !ClipsValues && Formula != OptimizerOps.Momentum && Formula != OptimizerOps.Adamax;

    /// <summary>Records the factor on all gradients, which clips their norm, and turns them round to maximize.</summary>
    /// <param name="squareSum">Σg² over all the optimizer's gradients, which is needed if it clips their norm.</param>
    public Value GradientScale(Value? squareSum)
    {
        double sign = Maximize ? -1 : 1;
        return ClipNorm is { } limit
            ? Engine.Apply(StepOps.ClipFactor, new(("limit", limit), ("sign", sign)), squareSum!)[0]
            : Value.Literal(DType.Float64, sign);
    }
}
