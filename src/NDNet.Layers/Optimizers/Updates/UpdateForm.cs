using NDNet.Ops;

namespace NDNet.Layers;

/// <summary>All about an optimizer that is compiled into a plan. Its other options are read on each step.</summary>
internal sealed record UpdateForm(Optimizer Optimizer, Op Formula, int States, double? ClipNorm, bool ClipsValues, bool Maximize)
{
    /// <summary>Whether a finite gradient could make the state infinite, which would stop the parameter for good.</summary>
    public bool SquaresUnclipped => ClipNorm is null && !ClipsValues && Formula != OptimizerOps.Momentum && Formula != OptimizerOps.Adamax;
}
