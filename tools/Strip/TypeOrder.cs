using Mono.Cecil;
using Mono.Cecil.Cil;

namespace NDNet.Tools;

/// <summary>Puts first the types that signatures name most. Those in the first 31 rows of a table take one byte, and others two.</summary>
internal static class TypeOrder
{
    private const int ShortRows = 31;

    public static void Sort(ModuleDefinition module)
    {
        TypeReference[] named = [.. Signatures(module).DistinctBy(signature => string.Join(',', signature.Select(type => type.FullName)))
            .SelectMany(signature => signature.SelectMany(NamedIn))];
        Dictionary<string, int> uses = named.CountBy(type => type.FullName).ToDictionary();

        // The rows of nested types follow that of their owner. The first type is the module's own.
        TypeDefinition[] sorted = [.. module.Types.Skip(1).OrderByDescending(type => uses.GetValueOrDefault(type.FullName) / Rows(type))];
        module.Types.RemoveAll(sorted.Contains);

        // Cecil numbers other assemblies' types as it meets them, so it meets these first, in a method that nothing calls.
        var list = new MethodDefinition("List", MethodAttributes.Private | MethodAttributes.Static, module.TypeSystem.Void);
        ILProcessor il = list.Body.GetILProcessor();
        foreach (TypeReference type in named.Where(type => !type.IsDefinition).DistinctBy(type => type.FullName)
            .OrderByDescending(type => uses[type.FullName]).Take(ShortRows))
        {
            il.Emit(OpCodes.Ldtoken, type);
            il.Emit(OpCodes.Pop);
        }

        il.Emit(OpCodes.Ret);
        module.Types.Add(new("", "CommonTypes", TypeAttributes.Abstract | TypeAttributes.Sealed, module.TypeSystem.Object)
        {
            Methods = { list },
        });
        Array.ForEach(sorted, module.Types.Add);
    }

    private static int Rows(TypeDefinition type) => 1 + type.NestedTypes.Sum(Rows);

    private static IEnumerable<TypeReference[]> Signatures(ModuleDefinition module)
    {
        TypeDefinition[] types = [.. module.GetTypes()];
        MethodDefinition[] methods = [.. module.Methods()];
        object[] owners =
            [.. types.SelectMany(type => type.Fields), .. methods, .. methods.Select(method => method.Body), .. types.Operands()];
        return owners.SelectMany(SignaturesOf);
    }

    private static TypeReference[][] SignaturesOf(object owner) => owner switch
    {
        MethodBody body => [[.. body.Variables.Select(local => local.VariableType)]],
        GenericInstanceMethod method => [[.. method.GenericArguments], .. SignaturesOf(method.ElementMethod)],
        MethodReference method =>
            [[method.ReturnType, .. method.Parameters.Select(parameter => parameter.ParameterType)], .. SignaturesOf(method.DeclaringType)],
        FieldReference field => [[field.FieldType], .. SignaturesOf(field.DeclaringType)],
        TypeSpecification type => [[type]],
        _ => [],
    };

    private static IEnumerable<TypeReference> NamedIn(TypeReference type) => type switch
    {
        GenericInstanceType generic => [generic.ElementType, .. generic.GenericArguments.SelectMany(NamedIn)],
        FunctionPointerType => [],
        TypeSpecification part => NamedIn(part.ElementType),
        { MetadataType: MetadataType.Class or MetadataType.ValueType } => [type],
        _ => [],
    };
}
