using NDNet.Ops;

namespace NDNet.Gpu;

/// <summary>Elementwise work on arrays of one shape, as a generated kernel with a work-item for each element.</summary>
internal sealed class MapCommand(Assignment[] assignments) : Command
{
    public Assignment[] Assignments => assignments;

    /// <summary>Those that it writes, and then those that it reads.</summary>
    public IEnumerable<(Operand Array, bool IsWritten)> Arrays => assignments.Select(each => (each.To, true))
        .Concat(ElementCode.InOrder(assignments.Select(each => each.Value)).OfType<Load>().Select(load => (load.View, false)));

    public StepOperand[] Operands => [.. Arrays.Select(use => Place(use.Array, use.IsWritten))];

    public Step ToStep(Op? origin) => new(this, Operands, origin);

    public override Instruction Link(Linker linker, Step step) => ToLaunch(linker.Backend.Limits).Link(linker, step);

    public Launch ToLaunch(DeviceLimits limits)
    {
        Operand first = assignments[0].To;
        var code = new ElementCode("p", first, assignments, result: null, limits.HasFloat64);
        string text = $$"""
            {{FunctionLibrary.Instantiate(code.Libraries)}}
            KERNEL void map(idx count, {{string.Join(", ", code.Declarations)}})
            {
                const idx i = GLOBAL_ID;
                if (i >= count) return;
            {{code.Body}}}
            """;
        return new(
            new(KernelSource.Generated(text, "map")) { IsBatchable = true },
            WorkGrid.For(first.Shape.Size, limits),
            [first.Shape.Size, .. code.Parameters.Select(each => each.Argument)]);
    }
}
