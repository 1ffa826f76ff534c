using Mono.Cecil;

namespace NDNet.Tools;

/// <summary>Drops the metadata of internal code that the runtime never reads. Stack traces keep the names of types and methods.</summary>
internal static class Metadata
{
    private static readonly HashSet<string> CompileTimeAttributes =
    [
        "NullableAttribute", "NullableContextAttribute", "TupleElementNamesAttribute", "IsUnmanagedAttribute", "IsReadOnlyAttribute",
        "ExtensionAttribute", "ParamCollectionAttribute", "ScopedRefAttribute", "DebuggerBrowsableAttribute", "DebuggerHiddenAttribute",
        "DebuggerDisplayAttribute", "ParamArrayAttribute", "RequiredMemberAttribute", "CompilerFeatureRequiredAttribute",
        "ObsoleteAttribute", "NotNullWhenAttribute", "GeneratedCodeAttribute", "NativeIntegerAttribute",
    ];

    public static void Strip(TypeDefinition type)
    {
        if (!type.IsVisible())
        {
            StripAttributes([type, .. type.Interfaces, .. GenericPartsOf(type)]);
        }

        foreach (MethodDefinition method in type.Methods.Where(method => !method.IsVisible()))
        {
            Strip(method);
        }

        foreach (FieldDefinition field in type.Fields.Where(field => !field.IsVisible()))
        {
            StripAttributes([field]);
        }

        // An empty struct takes one byte without being told to.
        if (type is { IsValueType: true, ClassSize: 1 } && type.Fields.All(field => field.IsStatic) && !type.IsExplicitLayout)
        {
            type.ClassSize = -1;
            type.PackingSize = -1;
        }

        // Code calls a property's accessors, and holds a copy of a constant. An enum's constants give its ToString.
        type.Properties.RemoveAll(property => !property.IsVisible());
        type.Fields.RemoveAll(field => field.IsLiteral && !field.IsVisible() && !type.IsEnum);
    }

    /// <summary>Those of methods, which the other steps read.</summary>
    public static void StripGeneratedMarks(TypeDefinition type)
    {
        foreach (MethodDefinition method in type.Methods)
        {
            method.CustomAttributes.RemoveAll(IsGeneratedMark);
        }
    }

    public static bool IsGenerated(this MethodDefinition method) =>
        method.CustomAttributes.Any(IsGeneratedMark) || method.DeclaringType.Name.StartsWith("<>f__Anonymous", StringComparison.Ordinal);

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

            // Only a call to native code reads these.
            if (method.HasBody)
            {
                parameter.IsIn = false;
                parameter.IsOut = false;
            }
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
            // The marks of methods go later.
            bool keepsMark = owner is TypeDefinition { HasInterfaces: true } or MethodDefinition;
            owner.CustomAttributes.RemoveAll(attribute => CompileTimeAttributes.Contains(attribute.AttributeType.Name)
                || (IsGeneratedMark(attribute) && !keepsMark));
        }
    }
}
