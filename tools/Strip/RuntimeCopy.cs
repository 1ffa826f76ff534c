using Mono.Cecil;
using Mono.Cecil.Cil;

namespace NDNet.Tools;

/// <summary>Gives an assembly its own <see cref="StrippedRuntime"/>.</summary>
internal static class RuntimeCopy
{
    public static TypeDefinition AddTo(ModuleDefinition module)
    {
        using var tool = ModuleDefinition.ReadModule(typeof(StrippedRuntime).Assembly.Location);
        TypeDefinition source = tool.GetType(typeof(StrippedRuntime).FullName);
        var copy = new TypeDefinition(source.Namespace, source.Name, source.Attributes, module.TypeSystem.Object);
        module.Types.Add(copy);
        foreach (FieldDefinition field in source.Fields.Where(field => !field.IsLiteral))
        {
            copy.Fields.Add(new(field.Name, field.Attributes, module.ImportReference(field.FieldType)));
        }

        foreach (MethodDefinition method in source.Methods)
        {
            copy.Methods.Add(new(method.Name, method.Attributes, module.ImportReference(method.ReturnType)));
        }

        foreach (MethodDefinition method in source.Methods)
        {
            Fill(copy.Method(method.Name), method);
        }

        return copy;
    }

    private static void Fill(MethodDefinition copy, MethodDefinition source)
    {
        copy.ImplAttributes = source.ImplAttributes;
        copy.Body.InitLocals = source.Body.InitLocals;
        foreach (GenericParameter parameter in source.GenericParameters)
        {
            copy.GenericParameters.Add(new(parameter.Name, copy));
        }

        foreach (ParameterDefinition parameter in source.Parameters)
        {
            copy.Parameters.Add(new(copy.Module.ImportReference(parameter.ParameterType, copy)));
        }

        foreach (VariableDefinition local in source.Body.Variables)
        {
            copy.Body.Variables.Add(new(copy.Module.ImportReference(local.VariableType, copy)));
        }

        foreach (Instruction instruction in source.Code())
        {
            instruction.Operand = instruction.Operand switch
            {
                TypeDefinition => copy.DeclaringType,
                FieldDefinition field => copy.DeclaringType.Fields.Single(other => other.Name == field.Name),
                MethodDefinition method => copy.DeclaringType.Method(method.Name),
                TypeReference type => copy.Module.ImportReference(type, copy),
                MethodReference method => copy.Module.ImportReference(method, copy),
                var other => other,
            };
            copy.Code().Add(instruction);
        }
    }
}
