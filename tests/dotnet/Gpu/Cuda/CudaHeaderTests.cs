using System.Runtime.CompilerServices;
using System.Text.RegularExpressions;
using NDNet.Gpu;

namespace NDNet.Tests.Gpu.Cuda;

/// <summary>Words each import and constant as an assertion in C, which is compiled against NVIDIA's headers.</summary>
[Trait("Category", "Cuda")]
public class CudaHeaderTests
{
    private const string Kinds = """
        #define IS_POINTER(x) (__builtin_classify_type(x) == __builtin_classify_type((void*)0))
        #define IS_WHOLE(x, bytes) (__builtin_classify_type((x) + 0) == __builtin_classify_type(0) && sizeof(x) == bytes)

        """;

    /// <summary>A function that has a newer version has its name only as a macro, so it is not found here.</summary>
    private static readonly Lazy<string> Declarations = new(() => Toolkit.CompileC(Toolkit.Includes, "-E", "-P"));

    private static readonly Dictionary<Type, string> ConstantPrefixes = new()
    {
        [typeof(CudaResult)] = "CUDA_ERROR_",
        [typeof(CudaProperty)] = "CU_DEVICE_ATTRIBUTE_",
        [typeof(CudaStreamKind)] = "CU_STREAM_",
        [typeof(CudaCaptureMode)] = "CU_STREAM_CAPTURE_MODE_",
        [typeof(CublasStatus)] = "CUBLAS_STATUS_",
        [typeof(CublasOperation)] = "CUBLAS_OP_",
        [typeof(CublasMath)] = "CUBLAS_",
    };

    [Theory]
    [InlineData(typeof(CudaDriver), "cu")]
    [InlineData(typeof(Nvrtc), "nvrtc")]
    [InlineData(typeof(Cublas), "cublas")]
    public void EachImportHasItsDeclaredSignature(Type library, string prefix)
    {
        var imports = library.GetFields().Where(field => field.FieldType.IsUnmanagedFunctionPointer).ToList();
        Assert.NotEmpty(imports);
        Hold(imports.Select(field => Signature(prefix + field.Name, field.FieldType)));
    }

    [Fact]
    public void EachConstantHasItsDeclaredValue() => Hold(
        from type in typeof(CudaDriver).Assembly.GetTypes()
        where type.IsEnum && Regex.IsMatch(type.Name, "^(Cuda|Cublas|Nvrtc)")
        from value in Enum.GetValues(type).Cast<Enum>()
        let name = ConstantPrefixes[type] + Regex.Replace($"{value}", "(?<=.)[A-Z]", "_$0").ToUpperInvariant()
        select $"_Static_assert({name.Replace("ERROR_SUCCESS", "SUCCESS", StringComparison.Ordinal)} == {value:D}, \"{name}\");");

    [Fact]
    public unsafe void AWrongImportIsCaught()
    {
        Type[] wrong =
        [
            typeof(delegate* unmanaged<ulong*, uint, int>), typeof(delegate* unmanaged<uint*, nuint, int>),
            typeof(delegate* unmanaged<ulong*, nuint, long>),
        ];
        Assert.All(wrong, type => Assert.Throws<InvalidDataException>(() => Hold([Signature("cuMemAlloc_v2", type)])));
        Assert.Throws<InvalidDataException>(() => Signature("cuMemAlloc_v2", typeof(delegate* unmanaged<ulong*, int>)));
        Assert.Throws<InvalidDataException>(() => Signature("cuMemAlloc", typeof(delegate* unmanaged<ulong*, nuint, int>)));
    }

    private static void Hold(IEnumerable<string> assertions) =>
        Toolkit.CompileC(Toolkit.Includes + Kinds + string.Join('\n', assertions), "-fsyntax-only");

    /// <summary>A function with the header's own parameters, which asserts what each one is.</summary>
    private static string Signature(string function, Type import)
    {
        string parameters = Regex.Match(Declarations.Value, $@"\b{function}\s*\(([^)]*)\)").Groups[1].Value;
        string[] names = [.. Regex.Matches(parameters, @"(\w+)\s*(,|$)").Select(match => match.Groups[1].Value)];
        Type[] types = import.GetFunctionPointerParameterTypes();
        if (names.Length != types.Length)
        {
            throw new InvalidDataException($"The headers have no {function} with {types.Length} parameters.");
        }

        IEnumerable<string> claims = names.Zip(types, Claim)
            .Append(Claim($"{function}({string.Join(", ", names)})", import.GetFunctionPointerReturnType()));
        return $"void check_{function}({parameters}) {{ {string.Concat(claims.Select(Assertion))} }}";

        string Assertion(string claim) => $"_Static_assert({claim}, \"{function}: {claim}\");";
    }

    /// <summary>A handle is an nint.</summary>
    private static string Claim(string value, Type type) =>
        type == typeof(nint) || type == typeof(void*) ? $"IS_POINTER({value})"
        : type.IsPointer ? $"IS_POINTER({value}) && {Pointee($"*{value}", type.GetElementType()!)}"
        : $"IS_WHOLE({value}, {RuntimeHelpers.SizeOf(type.TypeHandle)})";

    private static string Pointee(string value, Type type) => type.IsPointer ? $"IS_POINTER({value})" : Claim(value, type);
}
