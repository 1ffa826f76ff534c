using Mono.Cecil;

namespace NDNet.Tools;

/// <summary>What the code refers to.</summary>
internal static class Instructions
{
    public static IEnumerable<object> Operands(this MethodDefinition method) =>
        method.Body?.Instructions.Select(instruction => instruction.Operand) ?? [];

    public static IEnumerable<object> Operands(this TypeDefinition[] types) => types.SelectMany(type => type.Methods).SelectMany(Operands);
}
