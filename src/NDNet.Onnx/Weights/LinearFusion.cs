using NDNet.Storage;

namespace NDNet.Onnx;

/// <summary>Makes one node, "linear", of a MatMul by a stored matrix, with the Transpose before it and the Add after it.</summary>
internal sealed class LinearFusion(OnnxModel model)
{
    public const string Op = "linear";

    /// <summary>The attribute that is 1 if the weight has PyTorch's layout, (outputs, inputs).</summary>
    private const string TransB = "transB";

    private readonly Dataflow _flow = new(model.Graph);
    private readonly HashSet<OnnxNode> _dropped = [];

    /// <summary>Whether an input is a matrix of shape (inputs, outputs), which is the transpose of a Linear's weight.</summary>
    public static bool TakesTransposed(Operand operand) =>
        operand is { Index: 1, Node.Op: "MatMul" or Op } && operand.Node.Attributes.GetValueOrDefault(TransB) is not 1L;

    /// <summary>Has a product take its matrix in PyTorch's layout.</summary>
    public static void TakeAsWeight(OnnxNode product)
    {
        product.Op = Op;
        product.Attributes[TransB] = 1L;
    }

    public void Run()
    {
        _flow.Nodes.FindAll(FlipsMatrix).ForEach(AbsorbTranspose);
        foreach (OnnxGraph graph in _flow.Graphs)
        {
            HashSet<OnnxNode> neighbours = [.. graph.Nodes];
            foreach (OnnxNode add in graph.Nodes.FindAll(node => node is { Op: "Add", Inputs.Length: 2, Attributes.Count: 0 }))
            {
                if (!AbsorbProduct(add, add.Inputs[0], add.Inputs[1], neighbours))
                {
                    _ = AbsorbProduct(add, add.Inputs[1], add.Inputs[0], neighbours);
                }
            }
        }

        _flow.Graphs.ForEach(graph => graph.Nodes.RemoveAll(_dropped.Contains));
    }

    private static bool IsPlainMatMul(OnnxNode node) => node is { Op: "MatMul", Inputs.Length: 2, Outputs.Length: 1, Attributes.Count: 0 };

    private NDarray? Matrix(string name) =>
        model.Tensors.GetValueOrDefault(name) is { Rank: 2 } matrix && matrix.DType.IsFloat() ? matrix : null;

    private bool FlipsMatrix(OnnxNode node) =>
        node is { Op: "Transpose", Inputs: [var input], Outputs.Length: 1 } && Matrix(input) is not null
        && node.Attributes.All(attribute => attribute is { Key: "perm", Value: long[] and [1, 0] });

    private void AbsorbTranspose(OnnxNode transpose)
    {
        List<Operand> readers = _flow.Readers(transpose.Outputs[0]);
        List<Operand> products = readers.FindAll(reader => reader.Index == 1 && IsPlainMatMul(reader.Node));
        foreach (Operand product in products)
        {
            product.Name = transpose.Inputs[0];
            TakeAsWeight(product.Node);
        }

        if (products.Count == readers.Count && !_flow.IsOutput(transpose.Outputs[0]))
        {
            _ = _dropped.Add(transpose);
        }
    }

    private bool AbsorbProduct(OnnxNode add, string result, string bias, HashSet<OnnxNode> neighbours)
    {
        if (_flow.Maker(result) is not { Inputs: [var x, var weight] } product || !(product.Op == Op || IsPlainMatMul(product))
            || !neighbours.Contains(product) || _flow.Readers(result).Count != 1 || _flow.IsOutput(result))
        {
            return false;
        }

        bool isTransposed = product.Op == Op;
        if (Matrix(weight) is not { } matrix || model.Tensors.GetValueOrDefault(bias) is not { Rank: 1 } vector
            || vector.Size != matrix.Shape[isTransposed ? 0 : 1])
        {
            return false;
        }

        add.Op = Op;
        add.Inputs = [x, weight, bias];
        add.Attributes[TransB] = isTransposed ? 1L : 0L;
        return _dropped.Add(product);
    }
}
