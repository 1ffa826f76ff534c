using System.Diagnostics;

namespace NDNet.Diagnostics;

/// <summary>Finds the line of the user's code that is running, for a message. It is slow.</summary>
internal static class SourceLine
{
    private static readonly string[] Libraries = ["NDNet.Core,", "NDNet.Layers,", "NDNet.Gpu,", "System."];

    /// <summary>Set by a host whose users write in another language.</summary>
    public static Func<string?>? Host { get; set; }

    /// <summary>As "model.py:12". Null if the code has no debug symbols.</summary>
    public static string? Find()
    {
        if (Host is { } host)
        {
            return host();
        }

        StackFrame? frame = Array.Find(new StackTrace(fNeedFileInfo: true).GetFrames(), IsUsers);
        return frame?.GetFileName() is { } file ? FormattableString.Invariant($"{file}:{frame.GetFileLineNumber()}") : null;
    }

    /// <summary>A clause, followed by where to look, as far as that is known.</summary>
    public static string Cite(string clause, string? line, string? layer) => (line, layer) switch
    {
        (null, null) => clause,
        (null, _) or (_, null) => $"{clause}. See {line ?? layer}",
        _ => $"{clause}. See {line}, in {layer}",
    };

    private static bool IsUsers(StackFrame frame) => DiagnosticMethodInfo.Create(frame)?.DeclaringAssemblyName is { } assembly
        && !Array.Exists(Libraries, library => assembly.StartsWith(library, StringComparison.Ordinal));
}
