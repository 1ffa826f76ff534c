using NDNet.Autograd;
using NDNet.Cpu;
using NDNet.Gpu;
using NDNet.Graphs;
using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Tests.Gpu;

/// <summary>Traces some code, and runs the graph on a device and on the processor, from the same sources and the same seed.</summary>
internal sealed record Comparison
{
    private static long s_logged;

    /// <summary>Relative, or absolute below 1. At 0 the numbers must be equal. Integers and bools always must.</summary>
    public double Tolerance { get; init; }

    public GpuBackend Device { get; init; } = TestDevices.Usual;

    /// <summary>What the device is compared with.</summary>
    public Backend Reference { get; init; } = CpuBackend.Instance;

    /// <summary>Whether the gradients of all float inputs and parameters are compared too, under the fusions of training.</summary>
    public bool Gradients { get; init; }

    /// <summary>Whether all but the inputs is fixed, under the fusions of prediction.</summary>
    public bool Predicts { get; init; }

    /// <summary>Whether an op may run on the processor. Otherwise that fails the test, which would compare it with itself.</summary>
    public bool MayFallBack { get; init; }

    /// <summary>Names the case in a failure.</summary>
    public string Context { get; init; } = "";

    public GpuPlan Run(Func<NDarray[], NDarray> code, params NDarray[] inputs) => Run(x => [code(x)], inputs);

    /// <summary>Compares the outputs, and the sources after a commit. A second run on the device must give the same bits.</summary>
    public GpuPlan Run(Func<NDarray[], NDarray[]> code, params NDarray[] inputs)
    {
        var (graph, sources) = Build(code, inputs);
        return Run(graph, sources, inputs.Length);
    }

    /// <param name="graph">What to run.</param>
    /// <param name="sources">They are not changed.</param>
    /// <param name="inputs">How many of those are never fixed.</param>
    public GpuPlan Run(Graph graph, Value[] sources, int inputs = 0)
    {
        GpuPlan plan = (GpuPlan)Compile(Device, graph, sources, inputs);
        SortedSet<string> fallbacks = plan.Linker.Fallbacks;
        Assert.True(MayFallBack || fallbacks.Count == 0, $"{Context}: no kernel for {string.Join(", ", fallbacks)}");
        Value[] expected = Execute(Compile(Reference, graph, sources, inputs), graph, sources), actual = Execute(plan, graph, sources);
        Value[] again = TestDevices.IsSimulated ? actual : Execute(plan, graph, sources);
        AssertSimulatorIsSilent();
        for (int i = 0; i < expected.Length; i++)
        {
            string context = $"{Context} result {i}";
            if (expected[i].DType.IsFloat())
            {
                Grid.Of(NDarray.Of(expected[i])).AssertMatches(NDarray.Of(actual[i]), context, Tolerance);
            }
            else if (!Bytes(expected[i]).SequenceEqual(Bytes(actual[i])))
            {
                Assert.Fail($"{context}: expected {NDarray.Of(expected[i])}, got {NDarray.Of(actual[i])}");
            }

            Assert.True(Bytes(actual[i]).SequenceEqual(Bytes(again[i])), $"{context} differs from run to run");
        }

        return plan;
    }

    /// <summary>The device must refuse the inputs with the processor's exception. Let just one element be bad.</summary>
    public void Refuses(Func<NDarray[], NDarray> code, params NDarray[] inputs)
    {
        var (graph, sources) = Build(x => [code(x)], inputs);
        ArgumentException expected = Refusal(CpuBackend.Instance), actual = Refusal(Device);
        AssertSimulatorIsSilent();
        Assert.Equal((expected.Message, Diagnostics.Errors.KindOf(expected)), (actual.Message, Diagnostics.Errors.KindOf(actual)));

        ArgumentException Refusal(Backend backend)
        {
            Plan plan = Compile(backend, graph, sources, inputs.Length);
            Assert.True(MayFallBack || plan is not GpuPlan { Linker.Fallbacks.Count: > 0 }, $"{Context}: an op has no kernel");
            return Assert.Throws<ArgumentException>(() => Execute(plan, graph, sources));
        }
    }

    /// <summary>Fails with what Oclgrind has found since it was last asked: races, and accesses out of bounds.</summary>
    public static void AssertSimulatorIsSilent()
    {
        if (TestDevices.SimulatorLog is { } path)
        {
            using var log = new FileStream(path, FileMode.Open, FileAccess.Read, FileShare.ReadWrite) { Position = s_logged };
            string findings = new StreamReader(log).ReadToEnd();
            s_logged = log.Position;
            Assert.True(findings.Length == 0, findings[..Math.Min(findings.Length, 2000)]);
        }
    }

    private static unsafe byte[] Bytes(Value value) => new ReadOnlySpan<byte>(value.Address, (int)value.Spec.Bytes).ToArray();

    /// <summary>The outputs, and then the sources that the commit has changed.</summary>
    private static Value[] Execute(Plan plan, Graph graph, Value[] sources)
    {
        HashSet<int> written = graph.Written();
        Value[] own = [.. sources.Select((value, source) => written.Contains(graph.Sources[source]) ? value.Clone() : value)];
        using Generator.Scope seeded = new Generator(11).Use();
        using Workspace workspace = plan.BorrowWorkspace();
        foreach (var (source, value) in own.Index().Where(each => !plan.IsFixed(each.Index)))
        {
            workspace.Bind(source, value);
        }

        workspace.Run();
        Value[] outputs = [.. plan.Outputs.Select((_, output) => workspace.View(output).Clone())];
        workspace.Commit();
        return [.. outputs, .. own.Except(sources).Select(value => value.Clone())];
    }

    private Plan Compile(Backend backend, Graph graph, Value[] sources, int inputs) => backend.CreateCompiler()
        .Compile(graph, [.. sources.Select((value, source) => Predicts && source >= inputs ? value.Clone() : null)]);

    private (Graph Graph, Value[] Sources) Build(Func<NDarray[], NDarray[]> code, NDarray[] inputs)
    {
        var samples = new Samples(5);
        Trace trace = Trace.Of(inputs.Select(input => input.Value.Spec), standIns =>
        {
            NDarray[] outputs = code(Array.ConvertAll(standIns, NDarray.Of));
            return [.. (Gradients ? outputs.Prepend(Objective(outputs)) : outputs).Select(output => output.Value)];
        });
        Value[] sources = [.. inputs.Select(input => input.Value), .. trace.Captured];
        if (!Gradients)
        {
            return (Predicts ? Fusions.ForPrediction(trace.Graph) : trace.Graph, sources);
        }

        int[] wanted =
            [.. Axes.Range(sources.Length).Where(i => sources[i].DType.IsFloat() && (i < inputs.Length || sources[i].RequiresGrad))];
        var (graph, _, constants) = Rewrites.Differentiate(Fusions.ForTraining(trace.Graph), wanted);

        // Without the objective, the graph needs only what gives each output its random gradient.
        return (graph with { Outputs = graph.Outputs[1..] }, [.. sources, .. constants]);

        NDarray Objective(NDarray[] outputs) => outputs.Where(output => output.DType.IsFloat())
            .Select(output => (output * samples.Real(output.DType, [.. output.Shape])).Sum()).Aggregate((a, b) => a + b);
    }
}
