using NDNet.Autograd;
using NDNet.Cpu;
using NDNet.Graphs;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>
/// A small graph that a device must compute as the processor does. It has what drivers get wrong: shared memory and barriers in a
/// product and a sum, a mathematical function, and 64-bit integers. It is built without a trace, since the caller may be in one.
/// </summary>
internal sealed unsafe class SelfCheck
{
    private const double Tolerance = 1e-4;

    private readonly List<Spec> _specs = [new(DType.Float32, [19, 40]), new(DType.Float32, [40, 21])];
    private readonly List<Node> _nodes = [];

    /// <exception cref="DeviceException">The device gave another result.</exception>
    public static void Run(Backend device)
    {
        Graph graph = new SelfCheck().Build();
        Value[] sources = Array.ConvertAll(graph.Sources, id => Sample(graph.Specs[id]));
        foreach (var (expected, actual) in Compute(CpuBackend.Instance, graph, sources).Zip(Compute(device, graph, sources)))
        {
            if (!(Math.Abs(expected - actual) <= Tolerance))
            {
                throw new DeviceException(
                    FormattableString.Invariant($"The device {device.Name} failed its self-check: it computed {actual} for {expected}. ")
                    + "Update its driver, or use the device 'cpu'.");
            }
        }
    }

    /// <summary>Multiples of 1/8, whose products and sums are exact.</summary>
    private static Value Sample(Spec spec)
    {
        Value sample = Value.Allocate(spec);
        for (int i = 0; i < spec.Shape.Size; i++)
        {
            ((float*)sample.Address)[i] = (i * i % 17 - 8) / 8f;
        }

        return sample;
    }

    private static List<double> Compute(Backend backend, Graph graph, Value[] sources)
    {
        using Workspace workspace = backend.CreateCompiler().Compile(graph).BorrowWorkspace();
        foreach (var (source, value) in sources.Index())
        {
            workspace.Bind(source, value);
        }

        workspace.Run();
        List<double> numbers = [];
        foreach (Value output in Axes.Range(graph.Outputs.Length).Select(workspace.View))
        {
            for (int i = 0; i < output.Shape.Size; i++)
            {
                numbers.Add(Scalar.Read(output.DType, output.Address + i * output.DType.Size()).Real);
            }

            GC.KeepAlive(output);
        }

        return numbers;
    }

    private Graph Build()
    {
        int product = Add(MatMulOps.MatMul, Attributes.None, 0, 1);
        int sums = Add(ReductionOps.Sum, new(("axes", new[] { 1 })), Add(TrigonometricOps.Tanh, Attributes.None, product));
        int whole = Add(ConversionOps.AsType, new(("dtype", DType.Int64)), product);
        int squares = Add(ArithmeticOps.Square, Attributes.None, whole);
        return new(_specs, [0, 1], _nodes, [product, sums, squares]);
    }

    private int Add(Op op, Attributes attributes, params int[] inputs)
    {
        _specs.Add(op.Check(Array.ConvertAll(inputs, id => _specs[id]), attributes)[0]);
        _nodes.Add(new(op, attributes, inputs, [_specs.Count - 1]));
        return _specs.Count - 1;
    }
}
