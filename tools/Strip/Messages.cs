using System.IO.Compression;
using Mono.Cecil;
using Mono.Cecil.Cil;
using Mono.Cecil.Rocks;

namespace NDNet.Tools;

/// <summary>Moves the literals that only <see cref="ColdCode"/> reads, which take two bytes a letter, into a deflated resource.</summary>
internal static class Messages
{
    /// <summary>A shorter literal takes about as much room as the call that would fetch it.</summary>
    private const int LeastLength = 4;

    public static void Pack(TypeDefinition runtime)
    {
        MethodDefinition[] methods = [.. runtime.Module.Methods()];
        Instruction[] loads = LoadsOfMessages(methods);
        HashSet<Instruction> packed = [.. loads];

        // The commonest come first, since an index under 128 takes one byte.
        string[] messages = [.. loads.CountBy(TextOf).OrderByDescending(uses => uses.Value).Select(uses => uses.Key)];
        Dictionary<string, int> indices = messages.Index().ToDictionary(message => message.Item, message => message.Index);
        runtime.Module.Resources.Add(
            new EmbeddedResource(StrippedRuntime.MessageResource, ManifestResourceAttributes.Private, Deflate(messages)));

        var guards = new GuardText(runtime);
        MethodDefinition fetch = runtime.Method(nameof(StrippedRuntime.Message));
        foreach (MethodDefinition method in methods.Where(method => method.Code().Any(packed.Contains)))
        {
            // Short branches may no longer reach.
            method.Body.SimplifyMacros();
            foreach (Instruction load in method.Code().Where(packed.Contains).ToArray())
            {
                int index = indices[TextOf(load)];
                if (GuardText.IsLiteral(load))
                {
                    guards.Fetch(method, load, index);
                }
                else
                {
                    load.Become(OpCodes.Ldc_I4, index);
                    method.Body.GetILProcessor().InsertAfter(load, Instruction.Create(OpCodes.Call, fetch));
                }
            }

            method.Body.OptimizeMacros();
        }
    }

    private static Instruction[] LoadsOfMessages(MethodDefinition[] methods)
    {
        HashSet<Instruction> cold = [.. methods.SelectMany(ColdCode.In)];
        Instruction[] loads = [.. methods.SelectMany(Instructions.Code).Where(instruction => instruction.Operand is string)];
        HashSet<string> hot = [.. loads.Where(load => !cold.Contains(load)).Select(TextOf)];
        return [.. loads.Where(load => GuardText.IsLiteral(load) || (TextOf(load).Length >= LeastLength && !hot.Contains(TextOf(load))))];
    }

    private static string TextOf(Instruction load) => (string)load.Operand;

    private static byte[] Deflate(string[] messages)
    {
        var packed = new MemoryStream();
        using (var writer = new BinaryWriter(new DeflateStream(packed, CompressionLevel.SmallestSize)))
        {
            writer.Write(messages.Length);
            Array.ForEach(messages, writer.Write);
        }

        return packed.ToArray();
    }
}
