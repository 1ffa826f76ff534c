namespace NDNet.Onnx;

/// <summary>An attribute that gives the type of an operator's result.</summary>
internal static class ResultType
{
    /// <summary>The dtype that a node asks for, or null if it leaves the attribute out.</summary>
    public static DType? Of(Use n, string attribute) => n.Attribute(attribute) is null ? null : Find(n.Int(attribute));

    /// <summary>Refuses a type that NDNet does not have.</summary>
    public static Func<OnnxNode, string?> Lacks(string attribute) => node =>
        node.Attributes.GetValueOrDefault(attribute) is long code && Find(code) is null ? $"to type {code}" : null;

    private static DType? Find(long code) => code switch
    {
        1 or 10 or 16 => DType.Float32, 2 => DType.UInt8, 3 => DType.Int8, 4 => DType.UInt16, 5 => DType.Int16, 6 => DType.Int32,
        7 => DType.Int64, 9 => DType.Bool, 11 => DType.Float64, 12 => DType.UInt32, 13 => DType.UInt64, _ => null,
    };
}
