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
        output.WriteLine($"{programs.Count} programs");
        AssertCompile(programs);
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
        string source = ProgramCache.WithPrelude("nvrtc.cl", program);
        var (image, log) = Toolkit.Compiler.Compile(source, [.. Nvrtc.OptionsFor(target), "--ptxas-options=-v"]);
        bool isProduct = Regex.IsMatch(program, @"void (\w*gemm|few_rows|direct_convolution)\(");
        string macros = string.Join(", ", Regex.Matches(program, @"(?m)^#define (T|TILE_\w|INDEX_TYPE) (.*)"));
        return image.Length == 0 ? log
            : isProduct && !log.Contains(" 0 bytes spill stores", StringComparison.Ordinal) ? $"{macros}\n{log}"
            : null;
    }

    /// <summary>Moves this class to the end.</summary>
    public sealed class Last : ITestCollectionOrderer
    {
        public IEnumerable<ITestCollection> OrderTestCollections(IEnumerable<ITestCollection> testCollections) =>
            new Xunit.Sdk.DefaultTestCollectionOrderer().OrderTestCollections(testCollections)
                .OrderBy(collection => collection.DisplayName == nameof(NvrtcTests));
    }
}
