namespace NDNet.Ops;

/// <summary>
/// Steps that read only fixed operands, so that a plan can run them in advance. Equal recipes and settings, on the same
/// inputs, fill their slots with the same contents; so plans for other shapes can share those.
/// </summary>
/// <param name="Recipe">An op, or the name of some other way to rework the inputs.</param>
/// <param name="Settings">All else that the steps depend on.</param>
/// <param name="Inputs">The fixed operands that they read.</param>
/// <param name="FirstSlot">The first of the slots that they fill.</param>
/// <param name="EndSlot">One past the last.</param>
/// <param name="Steps">The steps.</param>
internal sealed record Derivation(object Recipe, Attributes Settings, Operand[] Inputs, int FirstSlot, int EndSlot, List<Step> Steps);
