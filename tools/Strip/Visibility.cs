using Mono.Cecil;

namespace NDNet.Tools;

/// <summary>What a user's program can name.</summary>
internal static class Visibility
{
    public static bool IsVisible(this TypeDefinition type) =>
        type.IsPublic || ((type.IsNestedPublic || type.IsNestedFamily || type.IsNestedFamilyOrAssembly) && type.DeclaringType.IsVisible());

    /// <summary>A type with a special name describes a C# extension block, and the compiler reads all its methods.</summary>
    public static bool IsVisible(this MethodDefinition method) => method.DeclaringType.IsVisible()
        && (method.IsPublic || method.IsFamily || method.IsFamilyOrAssembly || method.DeclaringType.IsSpecialName);

    public static bool IsVisible(this PropertyDefinition property) =>
        property.GetMethod?.IsVisible() == true || property.SetMethod?.IsVisible() == true;

    public static bool IsVisible(this FieldDefinition field) =>
        field.DeclaringType.IsVisible() && (field.IsPublic || field.IsFamily || field.IsFamilyOrAssembly);
}
