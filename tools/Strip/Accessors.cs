using Mono.Cecil;
using Mono.Cecil.Cil;

namespace NDNet.Tools;

/// <summary>Uses the field itself where code calls an internal accessor that only reads or writes it, as the JIT would.</summary>
internal static class Accessors
{
    public static void Inline(ModuleDefinition module)
    {
        foreach (Instruction call in module.Methods().SelectMany(Instructions.Code).Where(IsPlainCall))
        {
            if (call.Operand is MethodReference callee && callee.IsOfNDNet() && OnlyAccessIn(callee.Resolve()) is { } access)
            {
                FieldDefinition field = ((FieldReference)access.Operand).Resolve();
                if (!field.IsVisible())
                {
                    field.IsAssembly = true;
                }

                field.IsInitOnly &= access.OpCode != OpCodes.Stfld;
                TypeReference type = module.ImportReference(field).FieldType;
                call.Become(access.OpCode, callee is MethodDefinition ? field : new FieldReference(field.Name, type, callee.DeclaringType));
            }
        }
    }

    /// <summary>A prefix, such as <c>constrained.</c>, is valid only before the call that it belongs to.</summary>
    private static bool IsPlainCall(Instruction instruction) =>
        instruction.OpCode.Code is Code.Call or Code.Callvirt && instruction.Previous?.OpCode.OpCodeType != OpCodeType.Prefix;

    private static Instruction? OnlyAccessIn(MethodDefinition method)
    {
        if (method.IsVisible() || !(method.IsGetter || method.IsSetter) || method.IsVirtual || method.IsStatic)
        {
            return null;
        }

        Instruction? access = (method.Parameters.Count, method.Code().Select(instruction => instruction.OpCode.Code).ToArray()) switch
        {
            (0, [Code.Ldarg_0, Code.Ldfld, Code.Ret]) => method.Code()[1],
            (1, [Code.Ldarg_0, Code.Ldarg_1, Code.Stfld, Code.Ret]) => method.Code()[2],
            _ => null,
        };
        return access?.Operand is FieldReference field && field.Resolve().DeclaringType == method.DeclaringType ? access : null;
    }
}
