using NDNet.Ops;

namespace NDNet.Layers;

/// <summary>All about an optimizer that is compiled into a plan. Its other options are read on each step.</summary>
internal sealed record UpdateForm(Optimizer Optimizer, Op Formula, int States, double? ClipNorm, bool Maximize);
