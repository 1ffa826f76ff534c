using Mono.Cecil;
using Mono.Cecil.Cil;

namespace NDNet.Tools;

/// <summary>Finds the code that runs only to report an error, or to print a record.</summary>
internal static class ColdCode
{
    public static HashSet<Instruction> In(MethodDefinition method)
    {
        IList<Instruction> code = method.Code();
        if (method.ReturnType.Name.EndsWith("Exception", StringComparison.Ordinal) || RecordText.IsGeneratedPrinter(method))
        {
            return [.. code];
        }

        HashSet<Instruction> cold = [];
        foreach (Instruction instruction in code.Reverse())
        {
            if (IsFailure(instruction) || (Successors(instruction) is [_, ..] next && next.All(cold.Contains)))
            {
                cold.Add(instruction);
            }
        }

        return cold;
    }

    private static bool IsFailure(Instruction instruction) => instruction.OpCode == OpCodes.Throw
        || instruction.Calls(GuardText.Handler, "AppendLiteral") || instruction.Calls(GuardText.Handler, "AppendFormatted");

    private static Instruction[] Successors(Instruction instruction) => (instruction.OpCode.FlowControl, instruction.Operand) switch
    {
        (FlowControl.Return or FlowControl.Throw, _) => [],
        (FlowControl.Branch, Instruction target) => [target],
        (_, Instruction target) => [target, instruction.Next],
        (_, Instruction[] targets) => [.. targets, instruction.Next],
        _ => [instruction.Next],
    };
}
