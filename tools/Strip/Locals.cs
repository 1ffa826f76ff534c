using Mono.Cecil;
using Mono.Cecil.Cil;
using Mono.Cecil.Rocks;

namespace NDNet.Tools;

/// <summary>Numbers first the four locals that a method uses most, since each use of those takes one byte and not two.</summary>
internal static class Locals
{
    private const int ShortLocals = 4;

    public static void Renumber(ModuleDefinition module)
    {
        foreach (MethodDefinition method in module.Methods().Where(method => method.HasBody))
        {
            if (method.Body.Variables.Count > ShortLocals)
            {
                Renumber(method.Body);
            }

            // With nothing to clear, a short method takes a header of one byte and not twelve.
            method.Body.InitLocals &= method.Body.HasVariables || method.Code().Any(instruction => instruction.OpCode == OpCodes.Localloc);
        }
    }

    private static void Renumber(MethodBody body)
    {
        body.SimplifyMacros();
        Dictionary<object, int> uses = body.Instructions.Where(instruction => instruction.OpCode.Code is Code.Ldloc or Code.Stloc)
            .CountBy(instruction => instruction.Operand).ToDictionary();
        IEnumerable<VariableDefinition> busiest = body.Variables.OrderByDescending(uses.GetValueOrDefault).Take(ShortLocals);
        VariableDefinition[] sorted = [.. busiest.Union(body.Variables)];
        body.Variables.Clear();
        Array.ForEach(sorted, body.Variables.Add);

        // Each branch that is shortened may let another be.
        body.OptimizeMacros();
        body.OptimizeMacros();
    }
}
