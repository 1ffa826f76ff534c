using System.Runtime.CompilerServices;
using NDNet.Layers;

namespace NDNet.Onnx;

/// <summary>
/// Has the JIT compile the later stages on a spare core, while a process's first file is being read: compiling takes longer than all the
/// work of an import. It translates and links a tiny model of the commonest operators, and runs none of it.
/// </summary>
internal static class Rehearsal
{
    private const int Width = 4;

    /// <summary>Each is an output, an operator and its inputs. A name with a dot is a parameter.</summary>
    private static readonly string[] Nodes =
    [
        "x Gather table.weight ids",
        "shape Shape x", "batch Gather shape zero", "rows Unsqueeze batch front", "split Concat rows heads",
        "y linear x layer.weight layer.bias", "q Reshape y split", "key Transpose q",
        "scores MatMul q key", "weights Softmax scores", "mixed MatMul weights q", "sum Add mixed q",
        "mean ReduceMean sum last", "centred Sub sum mean", "square Mul centred centred", "variance ReduceMean square last",
        "padded Add variance half", "deviation Sqrt padded", "normal Div centred deviation", "scaled Mul normal norm.weight",
        "error Erf scaled", "output Mul error half",
    ];

    private static bool s_hasStarted;

    public static void Start()
    {
        if (RuntimeFeature.IsDynamicCodeCompiled && Environment.ProcessorCount > 1 && !Interlocked.Exchange(ref s_hasStarted, true))
        {
            new Thread(Run) { IsBackground = true, Name = "NDNet ONNX rehearsal" }.UnsafeStart();
        }
    }

    public static StoredModel Build()
    {
        var model = new OnnxModel
        {
            Graph = new()
            {
                Nodes = [.. Array.ConvertAll(Nodes, Parse)],
                Inputs = [new("ids", DType.Int64, [new(null, "batch"), new(null, "time")])],
                Outputs = [new("output", null, null)],
            },
            Tensors =
            {
                ["zero"] = ND.Array([0L]).Reshape([]),
                ["front"] = ND.Array([0L]),
                ["last"] = ND.Array([-1L]),
                ["heads"] = ND.Array([-1L, Width]),
                ["half"] = ND.Array([0.5f]),
            },
        };
        AddParameter(model, "table.weight", [Width, Width]);
        AddParameter(model, "layer.weight", [Width, Width]);
        AddParameter(model, "layer.bias", [Width]);
        AddParameter(model, "norm.weight", [Width]);
        return ModelAssembly.Build(model, warn: _ => { });
    }

    private static void Run()
    {
        try
        {
            _ = FileFaults.Report(Build);
        }
        catch (InvalidDataException)
        {
            // There is no memory to spare. The import itself will have this code compiled.
        }
    }

    private static void AddParameter(OnnxModel model, string name, Shape shape)
    {
        model.Tensors[name] = ND.Array(new float[shape.Size]).Reshape(shape);
        model.State[name] = new(name, isParameter: true);
    }

    private static OnnxNode Parse(string line)
    {
        string[] words = line.Split(' ');
        Dictionary<string, object> attributes = words[1] switch
        {
            "Concat" => new() { ["axis"] = 0L },
            "linear" => new() { ["transB"] = 1L },
            "Transpose" => new() { ["perm"] = (long[])[0, 2, 1] },
            _ => [],
        };
        return new()
        {
            Op = words[1],
            Opset = Opsets.Newest,
            Inputs = words[2..],
            Outputs = [words[0]],
            Attributes = attributes,
            Scope = "layer",
        };
    }
}
