using System.Text.RegularExpressions;

namespace NDNet.Gpu;

/// <summary>A kernel's parameter: <c>idx n</c>, <c>GLOBAL const T* x</c> or <c>Check bad</c>, or a list: <c>idx strides[]</c>.</summary>
internal sealed partial record Parameter(string Name, string Type, bool IsPointer, bool IsConstant, bool IsList)
{
    public bool IsCheck => Type == "Check";

    public bool IsWritten => IsPointer && !IsConstant;

    /// <summary>The type of one item, as it is declared.</summary>
    public string Declaration => IsPointer ? $"GLOBAL {(IsConstant ? "const " : "")}{Type}*" : Type;

    public static Parameter Parse(string text) =>
        Form().Match(text) is { Success: true, Groups: var parts } && parts["global"].Success == parts["pointer"].Success
            ? new(parts["name"].Value, parts["type"].Value, parts["pointer"].Success, parts["const"].Success, parts["list"].Success)
            : throw Errors.State($"'{text}' is not a kernel's parameter.");

    [GeneratedRegex(@"^(?<global>GLOBAL )?(?<const>const )?(?<type>\w+)(?<pointer>\*)? (?<name>\w+)(?<list>\[\])?$")]
    private static partial Regex Form();
}
