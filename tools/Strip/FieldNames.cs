using System.Globalization;
using Mono.Cecil;

namespace NDNet.Tools;

/// <summary>
/// Numbers the fields of internal types. In a public type, which a debugger shows, the field behind a property or a primary
/// constructor's parameter is named as in the source. With under 64 kB of names in an assembly, each use takes two bytes and not four.
/// </summary>
internal static class FieldNames
{
    public static void Shorten(TypeDefinition[] types)
    {
        // Code refers by name to the fields of a generic type, and of another assembly, so those references are renamed too.
        Dictionary<FieldReference, string> names = types.SelectMany(type => type.Fields)
            .Union(types.Operands().OfType<FieldReference>().Where(Instructions.IsOfNDNet))
            .ToDictionary(field => field, field => ShortName(field.Resolve()));
        foreach (var (field, name) in names)
        {
            field.Name = name;
        }
    }

    private static string ShortName(FieldDefinition field) => field.DeclaringType switch
    {
        { IsEnum: true } => field.Name,
        var type when type.IsVisible() => PlainName(field),
        var type => string.Create(CultureInfo.InvariantCulture, $"f{type.Fields.IndexOf(field)}"),
    };

    private static string PlainName(FieldDefinition field) =>
        field.Name.Split('<', '>') is ["", var name, "k__BackingField" or "P"]
            && !field.DeclaringType.Fields.Any(other => other.Name == name)
            ? name
            : field.Name;
}
