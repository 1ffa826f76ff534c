// usage: Strip FOLDER OUTPUT NAME...
// Copies the named assemblies of FOLDER and their docs, in fewer bytes and with the same behaviour.
// They may use one another's internals, and no other assembly may.
using System.Reflection;
using Mono.Cecil;
using NDNet.Tools;

string folder = args[0], output = args[1];
using var resolver = new DefaultAssemblyResolver();
resolver.AddSearchDirectory(folder);

// Under its full name, the resolver gives each assembly as the same object that the others' references lead to.
ModuleDefinition[] modules = [.. args[2..]
    .Select(name => AssemblyName.GetAssemblyName(Path.Join(folder, $"{name}.dll")).FullName)
    .Select(name => resolver.Resolve(AssemblyNameReference.Parse(name)).MainModule)];
TypeDefinition[] types = [.. modules.SelectMany(module => module.GetTypes())];

// Messages are packed once the unused methods have gone, and records are known by the compiler's marks until then.
TypeDefinition[] runtimes = Array.ConvertAll(modules, RuntimeCopy.AddTo);
Array.ForEach(types, Metadata.Strip);
Array.ForEach(types, RecordText.Shorten);
Array.ForEach(runtimes, RecordEquality.Shorten);
Array.ForEach(modules, Accessors.Inline);
UnusedMethods.Remove(types);
Array.ForEach(runtimes, Messages.Pack);
Array.ForEach(types, Metadata.StripGeneratedMarks);
Array.ForEach(modules, Locals.Renumber);
FieldNames.Shorten(types);
Array.ForEach(modules, TypeOrder.Sort);

// A member that has gone would otherwise be missed only when a user's program calls it.
foreach (MemberReference member in types.Operands().OfType<MemberReference>())
{
    if (member is not TypeReference && member.IsOfNDNet())
    {
        _ = member.Resolve() ?? throw new MissingMemberException(member.FullName);
    }
}

Directory.CreateDirectory(output);
foreach (ModuleDefinition module in modules)
{
    module.Write(Path.Join(output, module.Name), new WriterParameters { DeterministicMvid = true });
    string docs = Path.ChangeExtension(module.Name, "xml");
    if (File.Exists(Path.Join(folder, docs)))
    {
        PublicDocs.Copy(module, Path.Join(folder, docs), Path.Join(output, docs));
    }
}
