using System.Text.RegularExpressions;
using System.Xml.Linq;
using Mono.Cecil;

namespace NDNet.Tools;

/// <summary>Keeps the XML docs of what users can name. Those of internal code are most of the file.</summary>
internal static partial class PublicDocs
{
    public static void Copy(ModuleDefinition module, string source, string destination)
    {
        HashSet<string> visible = [.. module.GetTypes().Where(type => type.IsVisible()).SelectMany(NamesIn)];
        XDocument docs = XDocument.Load(source, LoadOptions.PreserveWhitespace);
        docs.Descendants("member").Where(member => !visible.Contains(NameOf(member))).Remove();

        // The compiler indents every line. Outside code, a run of spaces means one.
        docs.Descendants("members").Concat(docs.Descendants("member")).Nodes().OfType<XText>().Where(IsBlank).Remove();
        foreach (XText text in docs.DescendantNodes().OfType<XText>().Where(text => !text.Ancestors("code").Any()))
        {
            text.Value = Spaces().Replace(text.Value, " ");
        }

        docs.Save(destination, SaveOptions.DisableFormatting);
    }

    private static bool IsBlank(XText text) => string.IsNullOrWhiteSpace(text.Value);

    private static IEnumerable<string> NamesIn(TypeDefinition type)
    {
        string owner = type.FullName.Replace('/', '.');
        IEnumerable<IMemberDefinition> members =
        [
            .. type.Methods.Where(method => method.IsVisible()),
            .. type.Fields.Where(field => field.IsVisible()),
            .. type.Properties.Where(property => property.IsVisible()),
            .. type.Events.Where(each => each.AddMethod.IsVisible()),
        ];
        return [owner, .. members.Select(member => $"{owner}.{member.Name.Replace('.', '#')}")];
    }

    /// <summary>NDNet.ND.Sum, from M:NDNet.ND.Sum``1(NDNet.NDarray{``0}).</summary>
    private static string NameOf(XElement member) => member.Attribute("name")!.Value[2..].Split(["(", "``"], StringSplitOptions.None)[0];

    [GeneratedRegex(@"\s+")]
    private static partial Regex Spaces();
}
