namespace NDNet.Onnx;

/// <summary>Attributes that name one of a few forms of an operator.</summary>
internal static class Choices
{
    /// <summary>For <see cref="Operator.Lacks"/>: words for a choice that is none of these.</summary>
    public static string? Lack(OnnxNode node, string attribute, params string[] known) =>
        node.Attributes.GetValueOrDefault(attribute) is string choice && !known.Contains(choice) ? $"with {attribute} '{choice}'" : null;
}
