using System.Security.Cryptography;
using System.Text;
using System.Text.RegularExpressions;
using NDNet.Gpu;
using Xunit.Abstractions;

[assembly: TestCollectionOrderer("NDNet.Tests.Gpu.Cuda.NvrtcTests+Last", "NDNet.Tests")]

namespace NDNet.Tests.Gpu.Cuda;

/// <summary>These run after all other tests, so a kernel that any of those has made is compiled here too.</summary>
[Trait("Category", "Cuda")]
[Collection(nameof(NvrtcTests))]
public class NvrtcTests(ITestOutputHelper output)
{
    private static readonly string[] Targets = ["sm_75", "sm_90"];

    [Fact]
    public void EveryKernelThatTheTestsHaveMadeCompiles()
    {
        new Comparison().Run(x => -x[0], ND.Ones([3], DType.Float32));
        ICollection<string> programs = TestDevices.Usual.Programs.Programs;
        Assert.NotEmpty(programs);
        TimeSpan before = Environment.CpuUsage.TotalTime;
        AssertCompile(programs);
        output.WriteLine($"{programs.Count} programs took {(Environment.CpuUsage.TotalTime - before).TotalSeconds:0} s of processor time");
    }

    [Theory]
    [MemberData(nameof(Samples.Floats), MemberType = typeof(Samples))]
    public void EveryTilingKeepsItsSumsInRegisters(DType dtype)
    {
        using var mock = new MockDriver();
        AssertCompile(
            from tiling in Tiling.Fitting(mock.Open().Limits, dtype)
            from name in new[] { "gemm", "implicit_gemm" }
            let kernel = tiling.Configure(new DeviceKernel($"{name}.cl", name).Of(dtype))
            let counts = Array.ConvertAll(kernel.Source.Parameters, parameter => parameter.IsList ? 8 : 1)
            select ProgramText.Write(kernel, counts, tiling.GroupSize, DType.Int32, hasFloat64: true));
    }

    [Theory]
    [InlineData(4)]
    [InlineData(16)]
    public void TheLargestNarrowProductsKeepTheirSumsInRegisters(int bits)
    {
        using var mock = new MockDriver();
        Tiling tiling = Tiling.Fitting(mock.Open().Limits, DType.Float32)[0];
        DeviceKernel[] kernels =
        [
            tiling.Configure(new("gemm.cl", "gemm")), tiling.Configure(new("implicit_gemm.cl", "implicit_gemm")),
            new DeviceKernel("narrow_few_rows.cl", "narrow_few_rows").With("ROWS", 4),
        ];
        AssertCompile(
            from kernel in kernels
            let narrow = kernel.Of(DType.Float32).With("CODE_BITS", bits).With("IS_BFLOAT16", false)
            let counts = Array.ConvertAll(kernel.Source.Parameters, parameter => parameter.IsList ? 8 : 1)
            select ProgramText.Write(narrow, counts, tiling.GroupSize, DType.Int32, hasFloat64: true));
    }

    [Theory]
    [MemberData(nameof(Samples.Floats), MemberType = typeof(Samples))]
    public void AttentionsTallestTilingKeepsItsSumsInRegisters(DType dtype)
    {
        using var mock = new MockDriver();
        AttentionTiling tiling = AttentionTiling.Fitting(mock.Open().Limits, dtype, features: 128)[0];
        DeviceKernel[] kernels =
        [
            new("attention.cl", "attention"), new("attention_backward.cl", "attention_to_queries"),
            new("attention_backward.cl", "attention_to_keys"),
        ];
        AssertCompile(
            from kernel in kernels
            let masked = kernel.Of(dtype).With("HAS_MASK", true).With("MASK_TYPE", dtype).With("SUMS_MASK", true).With("DROPS", true)
            let counts = Array.ConvertAll(kernel.Source.Parameters, parameter => parameter.IsList ? 13 : 1)
            select ProgramText.Write(tiling.Configure(masked), counts, tiling.GroupSize, DType.Int32, hasFloat64: true));
    }

    [Fact]
    public void AFaultAndASpillAreBothCaught()
    {
        const string Crowded = """
            __global__ __launch_bounds__(1024, 1) void gemm(double* x, int n)
            {
                double v[40];
                UNROLL for (int i = 0; i < 40; i++) v[i] = x[i];
                ROLLED for (int k = 0; k < n; k++) UNROLL for (int i = 0; i < 40; i++) v[i] *= v[(i + 1) % 40];
                UNROLL for (int i = 0; i < 40; i++) x[i] = v[i];
            }
            """;
        const string Start = "#define INDEX_TYPE i32\n#define HAS_F64 1\n" + ProgramText.PreludeLine;
        Assert.Contains("spill", FaultOf(Start + Crowded, Targets[0]), StringComparison.Ordinal);
        Assert.Contains("\"uint\" is undefined", FaultOf(Start + "FUNCTION uint f() { return 0; }", Targets[0]), StringComparison.Ordinal);
    }

    private static void AssertCompile(IEnumerable<string> programs)
    {
        string[] faults = [.. programs.SelectMany(_ => Targets, (program, target) => (program, target)).AsParallel()
            .Select(each => FaultOf(each.program, each.target)).OfType<string>().Distinct()];
        Assert.True(faults.Length == 0, $"{faults.Length} faults:\n{string.Join('\n', faults.Take(10))}");
    }

    /// <summary>Null if it compiles, and keeps within its registers if it is a product.</summary>
    private static string? FaultOf(string program, string target)
    {
        var (hasCompiled, log) = Compile(ProgramCache.WithPrelude("nvrtc.cl", program), [.. Nvrtc.OptionsFor(target), "-Xptxas=-v"]);
        bool isProduct = Regex.IsMatch(program, @"void (\w*gemm|\w*few_rows|direct_convolution|attention\w*)\(");
        string macros = string.Join(", ", Regex.Matches(program, @"(?m)^#define (T|TILE_\w|INDEX_TYPE) (.*)"));
        return !hasCompiled ? log
            : isProduct && !log.Contains(" 0 bytes spill stores", StringComparison.Ordinal) ? $"{macros}\n{log}"
            : null;
    }

    /// <summary>The log of a success is kept beside the compiler, so a later run compiles only what has changed.</summary>
    private static (bool HasCompiled, string Log) Compile(string source, string[] options)
    {
        string key = Convert.ToHexString(SHA256.HashData(Encoding.UTF8.GetBytes(string.Join('\n', [.. options, source]))));
        string path = Path.Join(Directory.CreateDirectory(Path.Join(Toolkit.Root, "logs")).FullName, key);
        if (File.Exists(path) && File.ReadAllText(path) is { Length: > 0 } known)
        {
            return (true, known);
        }

        var (image, log) = Toolkit.Compiler.Compile(source, options);
        File.WriteAllText(path, image.Length > 0 ? log : "");
        return (image.Length > 0, log);
    }

    /// <summary>Moves this class to the end.</summary>
    public sealed class Last : ITestCollectionOrderer
    {
        public IEnumerable<ITestCollection> OrderTestCollections(IEnumerable<ITestCollection> testCollections) =>
            new Xunit.Sdk.DefaultTestCollectionOrderer().OrderTestCollections(testCollections)
                .OrderBy(collection => collection.DisplayName == nameof(NvrtcTests));
    }
}
