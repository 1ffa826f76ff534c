using NDNet.IO;

namespace NDNet.Onnx;

/// <summary>ONNX's types of elements, in the order of their numbers.</summary>
internal enum ElementType
{
    Undefined,
    Float,
    UInt8,
    Int8,
    UInt16,
    Int16,
    Int32,
    Int64,
    String,
    Bool,
    Float16,
    Double,
    UInt32,
    UInt64,
    Complex64,
    Complex128,
    BFloat16,
    Float8E4M3FN,
    Float8E4M3FNUZ,
    Float8E5M2,
    Float8E5M2FNUZ,
    UInt4,
    Int4,
    Float4E2M1,
    Float8E8M0,
    UInt2,
    Int2,
}

/// <summary>What NDNet makes of ONNX's types.</summary>
internal static class ElementTypes
{
    public static ElementType Of(long code) => (ElementType)int.CreateSaturating(code);

    /// <summary>How it is stored and read; null if no array can stand for it.</summary>
    public static Element? Element(this ElementType type) => type switch
    {
        ElementType.Bool => new(DType.Bool),
        ElementType.Int8 => new(DType.Int8),
        ElementType.Int16 => new(DType.Int16),
        ElementType.Int32 => new(DType.Int32),
        ElementType.Int64 => new(DType.Int64),
        ElementType.UInt8 => new(DType.UInt8),
        ElementType.UInt16 => new(DType.UInt16),
        ElementType.UInt32 => new(DType.UInt32),
        ElementType.UInt64 => new(DType.UInt64),
        ElementType.Float => new(DType.Float32),
        ElementType.Double => new(DType.Float64),
        ElementType.Float16 => IO.Element.Float16,
        ElementType.BFloat16 => IO.Element.BFloat16,
        _ => null,
    };

    public static bool IsFourBitInteger(this ElementType type) => type is ElementType.Int4 or ElementType.UInt4;

    /// <summary>What ONNX calls it.</summary>
    public static string Name(this ElementType type) =>
        Enum.IsDefined(type) ? type.ToString().ToLowerInvariant() : FormattableString.Invariant($"number {(int)type}");

    public static InvalidDataException Lacking(this ElementType type, string owner) => Errors.File(
        $"{owner} has the type {type.Name()}, but NDNet has only bool, the integers of 8 to 64 bits and the floats of 16 to 64.");
}
