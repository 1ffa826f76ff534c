using System.Collections.Concurrent;
using System.Text.RegularExpressions;

namespace NDNet.Gpu;

/// <summary>One kernel in the dialect, taken apart: what it needs from its file, its parameters, and its body.</summary>
internal sealed partial class KernelSource
{
    private static readonly ConcurrentDictionary<(string File, string Name), KernelSource> Files = new();
    private static readonly ConcurrentDictionary<string, KernelSource> Texts = new();

    private readonly HashSet<string> _loaded, _loadedOnce, _stored, _joinable;
    private readonly string _context;
    private (string File, DType DType)[] _libraries = [];
    private string _joined = "";

    private KernelSource(string name, string context, string parameters, string body)
    {
        Name = name;
        Parameters = [.. parameters.Split(',', StringSplitOptions.TrimEntries).Select(Parameter.Parse)];
        Body = body;
        _context = context;
        _loaded = ArraysIn(context + body, "LOAD", "LOAD_ONCE");
        _loadedOnce = ArraysIn(body, "LOAD_ONCE");
        _stored = ArraysIn(context + body, "STORE");
        _joinable = [.. _loaded];
        _joinable.SymmetricExceptWith(_stored);
        _joinable.ExceptWith(ArraysIn(context, "LOAD", "LOAD_ONCE", "STORE"));
        _joinable.ExceptWith(Variable().Matches(Access().Replace(body, "")).Select(use => use.Value));
    }

    public string Name { get; }

    /// <summary>The file's macros and functions, without its kernels; and then the functions of any work that has joined.</summary>
    public string Context => $"{_context}\n{FunctionLibrary.Instantiate(_libraries)}{_joined}";

    public Parameter[] Parameters { get; private set; }

    public string Body { get; }

    public static KernelSource Of(string file, string name) =>
        Files.GetOrAdd((file, name), static key => Parse(KernelFiles.Read(key.File), key.Name));

    /// <summary>The only kernel of a text that was generated.</summary>
    public static KernelSource Generated(string text, string name) => Texts.GetOrAdd(text, Parse, name);

    public bool Loads(string parameter) => _loaded.Contains(parameter);

    public bool LoadsOnce(string parameter) => _loadedOnce.Contains(parameter);

    public bool Stores(string parameter) => _stored.Contains(parameter);

    /// <summary>Whether only its body uses a parameter, and only through LOAD or only through STORE.</summary>
    public bool CanJoin(string parameter) => _joinable.Contains(parameter);

    /// <summary>The same kernel with more parameters, and with a function that may call those of some files.</summary>
    public KernelSource Extend(IEnumerable<string> parameters, IEnumerable<(string File, DType DType)> libraries, string function)
    {
        var extended = (KernelSource)MemberwiseClone();
        extended.Parameters = [.. Parameters, .. parameters.Select(Parameter.Parse)];
        extended._libraries = [.. _libraries, .. libraries];
        extended._joined += function;
        return extended;
    }

    private static HashSet<string> ArraysIn(string code, params string[] macros) =>
        [.. Access().Matches(code).Where(use => macros.Contains(use.Groups[1].Value)).Select(use => use.Groups[2].Value)];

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

    [GeneratedRegex(@"\b(LOAD|LOAD_ONCE|STORE)\((\w+),")]
    private static partial Regex Access();

    /// <summary>A word that is no member of a structure.</summary>
    [GeneratedRegex(@"(?<!\.|->)\b\w+")]
    private static partial Regex Variable();

    [GeneratedRegex(" *//.*")]
    private static partial Regex Comment();
}
