using System.Collections.Concurrent;
using System.Text.RegularExpressions;

namespace NDNet.Gpu;

/// <summary>One kernel in the dialect, taken apart: what it needs from its file, its parameters, and its body.</summary>
internal sealed partial class KernelSource
{
    private static readonly ConcurrentDictionary<(string File, string Name), KernelSource> Files = new();
    private static readonly ConcurrentDictionary<string, KernelSource> Texts = new();

    private readonly HashSet<string> _loaded, _stored;

    private KernelSource(string name, string context, string parameters, string body)
    {
        Name = name;
        Context = context;
        Parameters = [.. parameters.Split(',', StringSplitOptions.TrimEntries).Select(Parameter.Parse)];
        Body = body;
        _loaded = [.. Load().Matches(context + body).Select(use => use.Groups[1].Value)];
        _stored = [.. Store().Matches(context + body).Select(use => use.Groups[1].Value)];
    }

    public string Name { get; }

    /// <summary>The file's macros and functions, without its kernels.</summary>
    public string Context { get; }

    public Parameter[] Parameters { get; }

    public string Body { get; }

    public static KernelSource Of(string file, string name) =>
        Files.GetOrAdd((file, name), static key => Parse(KernelFiles.Read(key.File), key.Name));

    /// <summary>The only kernel of a text that was generated.</summary>
    public static KernelSource Generated(string text, string name) => Texts.GetOrAdd(text, Parse, name);

    /// <summary>Whether it reads a parameter through LOAD, and so lets elementwise work before it join.</summary>
    public bool Loads(string parameter) => _loaded.Contains(parameter);

    /// <summary>Whether it writes a parameter through STORE, and so lets elementwise work after it join.</summary>
    public bool Stores(string parameter) => _stored.Contains(parameter);

    /// <summary>A kernel starts with a line that starts with KERNEL, and its braces stand at the start of lines of their own.</summary>
    private static KernelSource Parse(string text, string name)
    {
        text = Comment().Replace(text, "");
        Match kernel = Kernel().Matches(text).FirstOrDefault(match => match.Groups["name"].Value == name)
            ?? throw Errors.State($"There is no kernel {name}.");
        return new(name, Kernel().Replace(text, "").Trim(), kernel.Groups["parameters"].Value, kernel.Groups["body"].Value);
    }

    [GeneratedRegex(@"(?ms)^KERNEL void (?<name>\w+)\((?<parameters>[^)]*)\)\n\{\n(?<body>.*?)^\}$\n*")]
    private static partial Regex Kernel();

    [GeneratedRegex(@"\bLOAD\((\w+),")]
    private static partial Regex Load();

    [GeneratedRegex(@"\bSTORE\((\w+),")]
    private static partial Regex Store();

    [GeneratedRegex(" *//.*")]
    private static partial Regex Comment();
}
