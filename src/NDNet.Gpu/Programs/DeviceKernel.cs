using System.Collections.Immutable;
using System.Globalization;

namespace NDNet.Gpu;

/// <summary>
/// A kernel with the types and constants that it is compiled for. Each choice of those is a program of its own, so sizes and
/// strides belong among the arguments.
/// </summary>
internal sealed record DeviceKernel(KernelSource Source)
{
    private static readonly string[] TypeNames = ["u8", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f32", "f64"];

    public DeviceKernel(string file, string name)
        : this(KernelSource.Of(file, name))
    {
    }

    /// <summary>The text of each macro.</summary>
    public ImmutableSortedDictionary<string, string> Macros { get; private init; } =
        ImmutableSortedDictionary.Create<string, string>(StringComparer.Ordinal);

    /// <summary>
    /// Whether independent launches of it may become one. It must then stay within the views that it is given, and use GROUP_ID and
    /// GLOBAL_ID only in its body. Its arguments take registers then, so this does not suit a product.
    /// </summary>
    public bool IsBatchable { get; init; }

    /// <summary>The dialect's name for a dtype. A bool is a u8, and true unless it is 0.</summary>
    public static string NameOf(DType dtype) => TypeNames[(int)dtype];

    /// <summary>The unsigned dtype of the same size, with which one program moves the elements of several dtypes.</summary>
    public static DType BitsOf(DType dtype) =>
        Storage.DTypes.Size(dtype) switch { 1 => DType.UInt8, 2 => DType.UInt16, 4 => DType.UInt32, _ => DType.UInt64 };

    /// <summary>Says what T is.</summary>
    public DeviceKernel Of(DType dtype) => With("T", dtype);

    public DeviceKernel With(string macro, DType dtype) => With(macro, NameOf(dtype));

    public DeviceKernel With(string macro, long value) => With(macro, value.ToString(CultureInfo.InvariantCulture));

    public DeviceKernel With(string macro, bool value) => With(macro, value ? "1" : "0");

    /// <summary>The text is code, so it never comes from a user or a file.</summary>
    public DeviceKernel With(string macro, string code) => this with { Macros = Macros.SetItem(macro, code) };

    /// <summary>The dtype that a parameter's type stands for; null for idx and wide, which the launch and the device decide.</summary>
    public DType? DTypeOf(string type) =>
        Array.LastIndexOf(TypeNames, Macros.GetValueOrDefault(type, type)) is >= 0 and int index ? (DType)index : null;
}
