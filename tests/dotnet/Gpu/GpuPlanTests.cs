using NDNet.Autograd;
using NDNet.Gpu;
using NDNet.Graphs;
using NDNet.Ops;

namespace NDNet.Tests.Gpu;

[Trait("Category", "Gpu")]
public class GpuPlanTests
{
    private const string Reverse = """
        KERNEL void reverse(GLOBAL T* y, GLOBAL const T* x[], GLOBAL const T* absent, idx lengths[], T limit, Check large)
        {
            SHARED T tile[GROUP_SIZE];
            const bool inside = LOCAL_ID < lengths[0];
            if (inside) tile[LOCAL_ID] = x[0][LOCAL_ID] + x[1][LOCAL_ID] + (absent ? absent[0] : 0);
            BARRIER;
            if (inside && tile[LOCAL_ID] > limit) refuse_real(large, tile[LOCAL_ID]);
            if (inside) STORE(y, LOCAL_ID, tile[lengths[0] - 1 - LOCAL_ID]);
        }
        """;

    private readonly Samples _samples = new(3);

    [Fact]
    public void AnOpWithoutAKernelRunsOnTheProcessorWithOneWarning()
    {
        List<string> warnings = [];
        Warnings.Issued += warnings.Add;
        try
        {
            var comparison = new Comparison { Device = TestDevices.With(TestDevices.Usual.Limits), MayFallBack = true };
            comparison.Run(x => -ND.Linalg.SvdVals(-x[0]), _samples.Real(DType.Float32, 3, 7));
            comparison.Run(x => ND.Linalg.SvdVals(x[0]), _samples.Real(DType.Float32, 9, 2));
        }
        finally
        {
            Warnings.Issued -= warnings.Add;
        }

        Assert.Equal([$"NDNet runs svdvals on the CPU, which is slower, because {TestDevices.Usual.Name} has no kernel for it."], warnings);
    }

    [Theory]
    [InlineData(true)]
    [InlineData(false)]
    public void ARefusalBecomesAnExceptionAndTheNextRunWorks(bool hasFloat64)
    {
        var lowerings = new LoweringTable();
        lowerings.Add(ArithmeticOps.Add, (e, x, y, _) =>
        {
            Operand result = e.Temp(y[0]);
            Refusal large = Refusal.OfReal(value => new ArgumentException($"{value} is too large."));
            var kernel = new DeviceKernel(KernelSource.Generated(Reverse, "reverse"));
            e.Launch(kernel.Of(y[0].DType), 3, result, x, null, new[] { 3 }, 10.0, large);
            return [result];
        });
        GpuBackend device = TestDevices.With(TestDevices.Usual.Limits with { HasFloat64 = hasFloat64 }, lowerings);
        NDarray good = ND.Array([1f, 2f, 3f]), bad = ND.Array([1f, 20.25f, 3f]);
        Plan plan = device.CreateCompiler().Compile(Trace.Of([good.Value.Spec], x => [(Value)(x[0] + x[0])]).Graph);

        Assert.Equal("add: 40.5 is too large.", Assert.Throws<ArgumentException>(() => Run(plan, bad)).Message);
        Assert.Equal([6, 4, 2], Grid.Of(Run(plan, good)).Values);
        Comparison.AssertSimulatorIsSilent();
    }

    [Fact]
    public void PlansShareWhatIsFixedAndWhatIsMadeOfIt()
    {
        NDarray weight = _samples.Real(DType.Float32, 2, 3);
        GpuBackend device = TestDevices.With(TestDevices.Usual.Limits);
        PlanCompiler compiler = device.CreateCompiler();
        GpuPlan[] plans = [.. new[] { 4, 5 }.Select(rows =>
        {
            Trace trace = Trace.Of([new(DType.Float32, [rows, 3])], x => [ND.Concat([NDarray.Of(x[0]), -weight]).Value]);
            return (GpuPlan)compiler.Compile(trace.Graph, [null, weight.Value]);
        })];

        Assert.Equal(1, device.Transfers.Uploads);
        Assert.Same(plans[0].Prepared.Slots.Single().Value.Memory, plans[1].Prepared.Slots.Single().Value.Memory);
        NDarray input = _samples.Real(DType.Float32, 5, 3);
        Grid.Of(ND.Concat([input, -weight])).AssertMatches(Run(plans[1], input));
    }

    private static NDarray Run(Plan plan, NDarray input)
    {
        using Workspace workspace = plan.BorrowWorkspace();
        workspace.Bind(0, input.Value);
        workspace.Run();
        return NDarray.Of(workspace.View(0));
    }
}
