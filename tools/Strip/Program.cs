// usage: Strip FOLDER OUTPUT NAME...
// Copies the named assemblies of FOLDER and their docs, without what describes NDNet's internal code to the compiler.
// They may use one another's internals, and no other assembly may.
using Mono.Cecil;
using NDNet.Tools;

string folder = args[0], output = args[1];
using var resolver = new DefaultAssemblyResolver();
resolver.AddSearchDirectory(folder);
ModuleDefinition[] modules = [.. args[2..].Select(name => resolver.Resolve(new AssemblyNameReference(name, null)).MainModule)];
TypeDefinition[] types = [.. modules.SelectMany(module => module.GetTypes())];

Array.ForEach(types, Metadata.Strip);
UnusedMethods.Remove(types);
HiddenFields.Rename(types);

Directory.CreateDirectory(output);
foreach (ModuleDefinition module in modules)
{
    module.Write(Path.Join(output, module.Name), new WriterParameters { DeterministicMvid = true });
    string docs = Path.ChangeExtension(module.Name, "xml");
    PublicDocs.Copy(module, Path.Join(folder, docs), Path.Join(output, docs));
}
