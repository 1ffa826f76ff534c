namespace NDNet.Onnx;

/// <summary>An attribute that gives the type of an operator's result.</summary>
internal static class ResultType
{
    /// <summary>The dtype that a node asks for, or null if it leaves the attribute out.</summary>
    public static DType? Of(Use n, string attribute) => n.Attribute(attribute) is null ? null : Find(n.Int(attribute));

    /// <summary>Refuses a type that NDNet does not have.</summary>
    public static Func<OnnxNode, string?> Lacks(string attribute) => node =>
        node.Attributes.GetValueOrDefault(attribute) is long code && Find(code) is null ? $"to {ElementTypes.Of(code).Name()}" : null;

    private static DType? Find(long code) => ElementTypes.Of(code).Element()?.DType;
}
