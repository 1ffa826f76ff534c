using System.Text.RegularExpressions;

namespace NDNet.Onnx;

/// <summary>Tells the names that exporters give to tensors from those that a model's author did.</summary>
internal static partial class MadeUpNames
{
    [GeneratedRegex(@"^(?i:val_|_v_|const(?:ant)?_?)?[0-9]+(?:_[0-9]+)*$", RegexOptions.CultureInvariant)]
    private static partial Regex Numbered { get; }

    [GeneratedRegex("^literal(?:_[0-9]+)?$")]
    private static partial Regex Literal { get; }

    public static bool Includes(string name) => IsDerived(name) || IsNumbered(name);

    /// <summary>Whether a name is made of attributes' names, as the paths of a module's state are.</summary>
    public static bool IsPath(string name) => !IsNumbered(name) && name.All(letter => char.IsLetterOrDigit(letter) || letter is '_' or '.');

    /// <summary>What PyTorch's older exporter has worked out from state, such as onnx::MatMul_7.</summary>
    public static bool IsDerived(string name) => name.StartsWith("onnx::", StringComparison.Ordinal);

    /// <summary>What may have come from anything, such as val_7.</summary>
    public static bool IsNumbered(string name) => Numbered.IsMatch(name);

    /// <summary>What NDNet's own exporter calls an array that is no layer's state.</summary>
    public static bool IsLiteral(string name) => Literal.IsMatch(name);
}
