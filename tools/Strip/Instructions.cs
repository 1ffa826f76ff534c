using Mono.Cecil;
using Mono.Cecil.Cil;

namespace NDNet.Tools;

/// <summary>The code of methods, and what it refers to.</summary>
internal static class Instructions
{
    public static IEnumerable<MethodDefinition> Methods(this ModuleDefinition module) => module.GetTypes().SelectMany(type => type.Methods);

    public static MethodDefinition Method(this TypeDefinition type, string name) => type.Methods.Single(method => method.Name == name);

    public static IList<Instruction> Code(this MethodDefinition method) => method.Body?.Instructions ?? [];

    public static IEnumerable<object> Operands(this MethodDefinition method) => method.Code().Select(instruction => instruction.Operand);

    public static IEnumerable<object> Operands(this TypeDefinition[] types) => types.SelectMany(type => type.Methods).SelectMany(Operands);

    public static bool IsOfNDNet(this MemberReference member) =>
        member.DeclaringType is { IsArray: false } owner && owner.Scope.Name.StartsWith("NDNet", StringComparison.Ordinal);

    public static bool Calls(this Instruction? instruction, string type, string name) =>
        instruction?.Operand is MethodReference method && method.Name == name && method.DeclaringType.GetElementType().FullName == type;

    public static GenericInstanceMethod Of(this MethodReference method, TypeReference type) => new(method) { GenericArguments = { type } };

    /// <summary>Changes an instruction in place, so that branches and handlers still lead to it.</summary>
    public static void Become(this Instruction instruction, OpCode code, object? operand = null)
    {
        instruction.OpCode = code;
        instruction.Operand = operand;
    }

    /// <summary>Removes the instructions that follow one. No branch may lead to them.</summary>
    public static void RemoveAfter(this MethodDefinition method, Instruction kept, int count)
    {
        for (int i = 0; i < count; i++)
        {
            if (method.LeadsTo(kept.Next))
            {
                throw new InvalidOperationException($"A branch of {method} leads to {kept.Next}, which was to be removed.");
            }

            method.Code().Remove(kept.Next);
        }
    }

    private static bool LeadsTo(this MethodDefinition method, Instruction target) =>
        method.Operands().Any(operand => operand == target || (operand is Instruction[] cases && cases.Contains(target)));
}
