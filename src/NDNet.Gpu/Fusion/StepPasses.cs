using NDNet.Ops;

namespace NDNet.Gpu;

/// <summary>Turns the steps that ops have lowered to into few launches. No pass changes a bit of any result.</summary>
internal static class StepPasses
{
    /// <param name="e">Has the slots.</param>
    /// <param name="steps">In the order in which they run.</param>
    /// <param name="isLocal">Whether a slot is a temporary that nothing reads after these steps.</param>
    public static List<Step> Apply(GpuEmitter e, List<Step> steps, Predicate<int> isLocal) =>
        e.Fuses ? DrawFirst(Batching.Apply(e, KernelFusion.Apply(e, steps, isLocal))) : steps;

    /// <summary>An upload waits for the device, and cannot be replayed. So draws move up, as far as any step that may draw too.</summary>
    private static List<Step> DrawFirst(List<Step> steps)
    {
        int end = steps.TakeWhile(step => step.Kernel is Command and not ControlCommand).Count();
        return [.. steps[..end].OrderBy(step => step.Kernel is not DrawCommand), .. steps[end..]];
    }
}
