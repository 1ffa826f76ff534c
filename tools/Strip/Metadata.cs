using Mono.Cecil;

namespace NDNet.Tools;

/// <summary>Drops the metadata of internal code that the runtime never reads. Stack traces keep the names of types and methods.</summary>
internal static class Metadata
{
    private static readonly HashSet<string> CompileTimeAttributes =
    [
        "NullableAttribute", "NullableContextAttribute", "TupleElementNamesAttribute", "IsUnmanagedAttribute", "IsReadOnlyAttribute",
        "ExtensionAttribute", "ParamCollectionAttribute", "ScopedRefAttribute", "DebuggerBrowsableAttribute", "DebuggerHiddenAttribute",
    ];

    public static void Strip(TypeDefinition type)
    {
        if (!type.IsVisible())
        {
            StripAttributes([type, .. type.Interfaces, .. GenericPartsOf(type)]);
        }

        foreach (MethodDefinition method in type.Methods)
        {
            method.CustomAttributes.RemoveAll(IsGeneratedMark);
            if (!method.IsVisible())
            {
                Strip(method);
            }
        }

        foreach (FieldDefinition field in type.Fields.Where(field => !field.IsVisible()))
        {
            StripAttributes([field]);
        }

        // Code calls a property's accessors, and holds a copy of a constant. An enum's constants give its ToString.
        type.Properties.RemoveAll(property => !property.IsVisible());
        type.Fields.RemoveAll(field => field.IsLiteral && !field.IsVisible() && !type.IsEnum);
    }

    public static void RemoveAll<T>(this ICollection<T> items, Func<T, bool> isUnwanted)
    {
        foreach (T item in items.Where(isUnwanted).ToArray())
        {
            items.Remove(item);
        }
    }

    private static void Strip(MethodDefinition method)
    {
        StripAttributes([method, method.MethodReturnType, .. method.Parameters, .. GenericPartsOf(method)]);
        foreach (ParameterDefinition parameter in method.Parameters)
        {
            parameter.Name = null;
            parameter.HasConstant = false;
            parameter.HasDefault = false;
            parameter.IsOptional = false;
        }
    }

    private static bool IsGeneratedMark(CustomAttribute attribute) => attribute.AttributeType.Name == "CompilerGeneratedAttribute";

    private static IEnumerable<ICustomAttributeProvider> GenericPartsOf(IGenericParameterProvider owner) =>
        [.. owner.GenericParameters, .. owner.GenericParameters.SelectMany(parameter => parameter.Constraints)];

    private static void StripAttributes(ICustomAttributeProvider[] owners)
    {
        foreach (ICustomAttributeProvider owner in owners)
        {
            // A stack trace names an iterator after its method only if the iterator's type is marked as generated.
            bool mayBeIterator = owner is TypeDefinition { HasInterfaces: true };
            owner.CustomAttributes.RemoveAll(attribute => CompileTimeAttributes.Contains(attribute.AttributeType.Name)
                || (IsGeneratedMark(attribute) && !mayBeIterator));
        }
    }
}
