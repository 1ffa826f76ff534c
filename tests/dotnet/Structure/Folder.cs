using System.Reflection;
using System.Runtime.CompilerServices;
using System.Text.RegularExpressions;

namespace NDNet.Tests.Structure;

/// <summary>A folder of the product, with its code and the types that its files declare. Several folders share a namespace.</summary>
internal sealed partial class Folder
{
    public Folder(string path, Assembly assembly)
    {
        Name = path;
        string[] files = [.. Directory.GetFiles(Path.Join(Root(), path), "*.cs", SearchOption.AllDirectories).Select(File.ReadAllText)];
        Code = Comment().Replace(string.Concat(files), "");
        HashSet<string> names = [.. files.SelectMany(NamesIn)];
        Types = [.. assembly.GetTypes().Where(type => !type.IsNested && names.Contains(type.FullName!.Split('`')[0]))];
        TypeUses = [.. Types.SelectMany(type => Uses.Of(type).OfType<Type>().Select(used => (type, used)))];
    }

    public string Name { get; }

    /// <summary>Without its comments.</summary>
    public string Code { get; }

    public HashSet<Type> Types { get; }

    public HashSet<(Type User, Type Used)> TypeUses { get; }

    public static string Root([CallerFilePath] string here = "") => Path.GetFullPath(Path.Join(here, "../../../.."));

    /// <summary>Whether the type is one of these, or lies inside one.</summary>
    public bool Holds(Type type) =>
        type.DeclaringType is { } outer ? Holds(outer) : Types.Contains(type.IsGenericType ? type.GetGenericTypeDefinition() : type);

    private static IEnumerable<string> NamesIn(string file) =>
        Declaration().Matches(file).Select(type => $"{Namespace().Match(file).Groups[1]}.{type.Groups[1]}");

    [GeneratedRegex(@"(?m)^(?:public|internal) (?:\w+ )*?(?:class|struct|interface|enum|record(?: struct)?|delegate \S+) (\w+)")]
    private static partial Regex Declaration();

    [GeneratedRegex(@"(?m)^namespace (\S+);")]
    private static partial Regex Namespace();

    [GeneratedRegex("//.*")]
    private static partial Regex Comment();
}
