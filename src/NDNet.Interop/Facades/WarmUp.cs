using NDNet.Autograd;
using NDNet.Cpu;
using NDNet.Graphs;
using NDNet.Kernels;

namespace NDNet.Interop;

/// <summary>
/// Has the JIT compile the planner and the commonest kernels on a spare core, while Python's first model is being read. Otherwise
/// the first predictions wait a third of a second for that, with one core idle. It plans and runs a small graph of zeros.
/// </summary>
internal static class WarmUp
{
    private const int TileRows = 6;

    private static bool s_hasStarted;

    public static void Start()
    {
        if (Environment.ProcessorCount > 1 && !Interlocked.Exchange(ref s_hasStarted, true))
        {
            new Thread(Run) { IsBackground = true, Name = "NDNet warm-up" }.UnsafeStart();
        }
    }

    private static void Run()
    {
        using Workers.Limit alone = Workers.Use(1);
        try
        {
            // Wide enough for the paths that large weights take.
            NDarray weight = Zeros(160, 416), bias = Zeros(416);
            Predict(Zeros(2 * TileRows, 160), x => Normalize(ND.Linear(x, weight.Transpose(), bias)).Softmax(-1));

            // A product has a kernel for each height and width of tile.
            int lanes = Product.VectorBits / 32;
            for (int columns = Product.PanelBytes / sizeof(float); columns > 0; columns -= lanes)
            {
                for (int rows = TileRows; rows > 0; rows--)
                {
                    _ = ND.MatMul(Zeros(2, rows, 2), Zeros(2, 2, columns));
                }
            }
        }
        catch (OutOfMemoryException)
        {
            // Whoever needs this code will have it compiled then.
        }
    }

    private static NDarray Zeros(params int[] shape) => ND.Zeros(shape, DType.Float32);

    private static NDarray Normalize(NDarray x)
    {
        NDarray centred = x - x.Mean(-1, keepDims: true);
        return centred / ((centred * centred).Mean(-1, keepDims: true) + 1).Sqrt();
    }

    private static void Predict(NDarray input, Func<NDarray, NDarray> model)
    {
        Trace trace = Trace.Of([input.Value.Spec], x => [model(NDarray.Of(x[0])).Value], mergesNumbers: true);
        Value?[] fixedSources = [null, .. trace.Captured];
        Plan plan = CpuBackend.Instance.CreateCompiler().Compile(Fusions.ForPrediction(trace.Graph), fixedSources);
        using Workspace workspace = plan.BorrowWorkspace();
        workspace.Bind(0, input.Value);
        workspace.Run();
    }
}
