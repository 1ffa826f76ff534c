using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace NDNet.Gpu;

/// <summary>A native library whose functions start with one prefix. The rest of each name is that of the field which holds it.</summary>
internal readonly struct Exports(nint library, string prefix)
{
    /// <summary>Null if the library cannot be loaded, or lacks a function.</summary>
    public static T? TryBind<T>(string path, string prefix, Func<Exports, T> bind)
        where T : class
    {
        try
        {
            return NativeLibrary.TryLoad(path, out nint library) ? bind(new(library, prefix)) : null;
        }
        catch (EntryPointNotFoundException)
        {
            return null;
        }
    }

    public nint Find([CallerMemberName] string field = "") => NativeLibrary.GetExport(library, prefix + field);
}
