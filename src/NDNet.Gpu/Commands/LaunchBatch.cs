using NDNet.Ops;

namespace NDNet.Gpu;

/// <summary>Launches of one program that the device gets as one. Each has its own arguments, and a range of the groups.</summary>
/// <param name="steps">Each has a <see cref="Launch"/>, and none depends on another.</param>
internal sealed class LaunchBatch(Step[] steps) : Command
{
    private readonly Launch[] _launches = Array.ConvertAll(steps, step => (Launch)step.Kernel);

    private WorkGrid Grid => _launches[0].Grid with { Groups = _launches.Sum(launch => launch.Grid.Groups) };

    /// <summary>Each launch but the first is also told where its groups start.</summary>
    private int ArgumentBytes => _launches.Sum(launch => launch.ArgumentBytes) + sizeof(long) * (_launches.Length - 1);

    public bool Fits(DeviceLimits limits) =>
        Grid.GroupSize <= limits.GroupSize && Grid.Groups <= int.MaxValue && ArgumentBytes <= limits.ArgumentBytes;

    public Step ToStep() => new(this, [.. steps.SelectMany(step => step.Operands)], Origin: null);

    public override Instruction Link(Linker linker, Step step)
    {
        DeviceLimits limits = linker.Backend.Limits;
        string name = _launches[0].Kernel.Source.Name;
        if (!Fits(limits))
        {
            throw Errors.State($"{name} does not fit {linker.Backend.Name}: it has {Grid}, and {ArgumentBytes} bytes of arguments.");
        }

        DType index = _launches.Max(launch => launch.Reach) < limits.WideIndicesFrom ? DType.Int32 : DType.Int64;
        var linked = new LinkedLaunch(linker.Backend.Programs.Get(_launches[0].Program(index, limits, _launches.Length), name), Grid);
        long firstGroup = 0;
        foreach (var (launch, own) in _launches.Zip(steps))
        {
            if (firstGroup > 0)
            {
                linked.AddNumber((ulong)firstGroup, sizeof(int));
            }

            launch.AddArguments(linked, linker, index, own.Origin);
            firstGroup += launch.Grid.Groups;
        }

        return linked;
    }
}
