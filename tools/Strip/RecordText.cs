using System.Text;
using Mono.Cecil;
using Mono.Cecil.Cil;
using Mono.Cecil.Rocks;

namespace NDNet.Tools;

/// <summary>Makes the ToString that the compiler gives a sealed record one call of string.Format, with the same result.</summary>
internal static class RecordText
{
    public static void Shorten(TypeDefinition type)
    {
        if (Generated(type, "ToString") is not { } toString || Generated(type, "PrintMembers") is not { IsPrivate: true } printMembers)
        {
            return;
        }

        var format = new StringBuilder($"{type.Name.Split('`')[0]} {{{{ ");
        List<MemberReference> members = [];
        foreach (object operand in printMembers.Operands())
        {
            if (operand is string label)
            {
                format.Append(label);
            }
            else if (operand is MemberReference member and not TypeReference && member.DeclaringType.GetElementType() == type)
            {
                format.Append('{').Append(members.Count).Append('}');
                members.Add(member);
            }
        }

        if (members.Count > 0 && members.Select(TypeOf).All(CanBeObject))
        {
            Emit(toString, format.Append(" }}").ToString(), members, StackCheckOf(printMembers));
        }
    }

    public static bool IsGeneratedPrinter(MethodDefinition method) => method.Name is "ToString" or "PrintMembers" && method.IsGenerated();

    private static void Emit(MethodDefinition toString, string format, List<MemberReference> members, MethodReference? stackCheck)
    {
        TypeSystem system = toString.Module.TypeSystem;
        toString.Body = new MethodBody(toString);
        ILProcessor il = toString.Body.GetILProcessor();
        if (stackCheck is not null)
        {
            il.Emit(OpCodes.Call, stackCheck);
        }

        il.Emit(OpCodes.Ldstr, format);
        il.Emit(OpCodes.Ldc_I4, members.Count);
        il.Emit(OpCodes.Newarr, system.Object);
        foreach (var (index, member) in members.Index())
        {
            il.Emit(OpCodes.Dup);
            il.Emit(OpCodes.Ldc_I4, index);
            il.Emit(OpCodes.Ldarg_0);
            il.Append(member is FieldReference field ? il.Create(OpCodes.Ldfld, field) : il.Create(OpCodes.Call, (MethodReference)member));
            if (TypeOf(member) is { IsValueType: true } or { IsGenericParameter: true })
            {
                il.Emit(OpCodes.Box, TypeOf(member));
            }

            il.Emit(OpCodes.Stelem_Ref);
        }

        il.Emit(OpCodes.Call, new MethodReference(nameof(string.Format), system.String, system.String)
        {
            Parameters = { new(system.String), new(system.Object.MakeArrayType()) },
        });
        il.Emit(OpCodes.Ret);
        toString.Body.OptimizeMacros();
    }

    private static MethodDefinition? Generated(TypeDefinition type, string name) =>
        type.Methods.FirstOrDefault(method => method.Name == name && IsGeneratedPrinter(method));

    /// <summary>The call with which a class guards against printing a cycle.</summary>
    private static MethodReference? StackCheckOf(MethodDefinition printMembers) => printMembers.Code()[0].Operand as MethodReference;

    private static TypeReference TypeOf(MemberReference member) =>
        member is FieldReference field ? field.FieldType : ((MethodReference)member).ReturnType;

    private static bool CanBeObject(TypeReference type) =>
        type is not (ByReferenceType or PointerType or FunctionPointerType or IModifierType)
        && type.Resolve()?.CustomAttributes.Any(attribute => attribute.AttributeType.Name == "IsByRefLikeAttribute") != true;
}
