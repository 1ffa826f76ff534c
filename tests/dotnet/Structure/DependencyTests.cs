using System.Reflection;
using System.Runtime.InteropServices;
using System.Text.RegularExpressions;
using NDNet.Layers;

namespace NDNet.Tests.Structure;

/// <summary>The layout that docs/architecture.md gives. Between the projects, the compiler keeps the order.</summary>
public class DependencyTests
{
    private static readonly Assembly[] Assemblies = [typeof(ND).Assembly, typeof(Layer).Assembly];

    private static readonly Type[] Types = [.. Assemblies.SelectMany(assembly => assembly.GetTypes()).Where(type => !type.IsNested)];

    private static readonly Folder[] Folders = FoldersOf(Assemblies);

    [Fact]
    public void EveryTypeBelongsToOneFolder() => Assert.All(
        Types.Where(type => type.Namespace?.StartsWith("NDNet", StringComparison.Ordinal) == true),
        type => Assert.Single(Folders, folder => folder.Holds(type)));

    [Fact]
    public void NoFolderUsesALaterOne() => AssertOrdered(Folders);

    [Fact]
    public void NoStageOfTheImporterUsesALaterOne() => AssertOrdered(FoldersOf(typeof(NDNet.Onnx.OnnxFile).Assembly));

    [Fact]
    public void UsesOfTypesAndOfConstantsAreFound()
    {
        Folder ops = Named("Ops"), storage = Named("Storage");
        Assert.Contains("Emitter uses Layout", Dependencies(ops, storage));
        Assert.Contains("src/NDNet.Core/Ops uses Shape.MaxRank", Dependencies(ops, storage));

        static Folder Named(string name) => Folders.Single(folder => Path.GetFileName(folder.Name) == name);
    }

    [Fact]
    public void CoreAndLayersUseNoReflectionAndNoNativeCode()
    {
        string[] faults = [.. Types.SelectMany(type => Forbidden(type).Select(used => $"{type.Name} uses {used}"))];
        Assert.True(faults.Length == 0, string.Join('\n', faults));
    }

    [Fact]
    public void ReflectionAndNativeCodeAreFound() => Assert.Superset(
        new HashSet<string> { "Activator.CreateInstance", "Type.GetMethods", "Offender.Native", "NativeLibrary.Load" },
        Forbidden(typeof(Offender)).ToHashSet());

    private static Folder[] FoldersOf(params Assembly[] assemblies) =>
    [
        .. from assembly in assemblies
           let table = File.ReadAllText(Path.Join(Folder.Root(), "docs/architecture.md"))
           from row in Regex.Matches(table, $@"(?m)^\| `(src/{assembly.GetName().Name}/\w+)` \|")
           select new Folder(row.Groups[1].Value, assembly),
    ];

    private static void AssertOrdered(Folder[] folders)
    {
        Assert.NotEmpty(folders);
        string[] faults = [.. folders.SelectMany((folder, i) => folders[(i + 1)..].SelectMany(later => Dependencies(folder, later)))];
        Assert.True(faults.Length == 0, string.Join('\n', faults));
    }

    /// <summary>The compiler leaves no trace of a constant's type, so those are looked for in the text.</summary>
    private static IEnumerable<string> Dependencies(Folder user, Folder used) =>
        user.TypeUses.Where(use => used.Holds(use.Used)).Select(use => $"{use.User.Name} uses {use.Used.Name}")
            .Concat(used.Types.SelectMany(type => type.GetFields(Uses.Declared)).Where(field => field.IsLiteral)
                .Select(field => $"{field.DeclaringType!.Name}.{field.Name}")
                .Where(name => user.Code.Contains(name, StringComparison.Ordinal) && Regex.IsMatch(user.Code, $@"\b{name}\b"))
                .Select(name => $"{user.Name} uses {name}"))
            .Distinct();

    private static IEnumerable<string> Forbidden(Type type) =>
        Uses.Of(type).Where(IsForbidden).Select(used => used is Type ? $"{used}" : $"{used.DeclaringType!.Name}.{used.Name}").Distinct();

    private static bool IsForbidden(MemberInfo used) => used switch
    {
        Type type => type.IsUnmanagedFunctionPointer,
        MethodBase method when method.Attributes.HasFlag(MethodAttributes.PinvokeImpl) => true,

        // Comparing types and naming them needs no metadata that trimming would remove.
        { Name: "GetTypeFromHandle" or "op_Equality" or "op_Inequality" or "get_Name" } => false,

        // These work on any pointer, as a span's methods would.
        { Name: "Clear" or "Copy", DeclaringType.Name: nameof(NativeMemory) } => false,
        _ => Regex.IsMatch(
            $"{used.DeclaringType}",
            @"^System\.(Type$|Activator|Reflection\.|Linq\.Expressions\.|Runtime\.(Loader\.|InteropServices\.(Native|Marshal$)))"),
    };

    private static class Offender
    {
        public static Func<object?> Hidden => () => (Activator.CreateInstance<object>().GetType().GetMethods(), NativeLibrary.Load("none"));

        [DllImport("none")]
        public static extern void Native();
    }
}
