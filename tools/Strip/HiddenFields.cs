using Mono.Cecil;

namespace NDNet.Tools;

/// <summary>
/// Names the field behind a property, or behind a primary constructor's parameter, as the source does: Size for
/// &lt;Size&gt;k__BackingField. With under 64 kB of names in an assembly, each use of one takes two bytes and not four.
/// </summary>
internal static class HiddenFields
{
    public static void Rename(TypeDefinition[] types)
    {
        // A generic type's code refers to its fields by name, so those references are renamed too.
        Dictionary<FieldReference, string> names = types.SelectMany(type => type.Fields)
            .Union(types.Operands().OfType<FieldReference>())
            .Where(field => field.Name.StartsWith('<'))
            .ToDictionary(field => field, field => PlainName(field.Resolve()));
        foreach (var (field, name) in names)
        {
            field.Name = name;
        }
    }

    private static string PlainName(FieldDefinition field) =>
        field.Name.Split('<', '>') is ["", var name, "k__BackingField" or "P"]
            && !field.DeclaringType.Fields.Any(other => other.Name == name)
            ? name
            : field.Name;
}
