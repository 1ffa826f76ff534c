using NDNet.Autograd;
using NDNet.Kernels;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Onnx;

/// <summary>
/// Makes a narrow float initializer of each weight that a file holds as codes for DequantizeLinear or MatMulNBits. No value changes,
/// and later stages find its name and its layer as they do any weight's.
/// </summary>
internal sealed class QuantizedWeights(OnnxModel model)
{
    public const string MatMulNBits = "com.microsoft.MatMulNBits";

    /// <summary>The accuracy_level at which MatMulNBits may round its input to 8 bits.</summary>
    private const long RoundedInput = 4;

    /// <summary>What ONNX Runtime's quantizers add to a weight's name.</summary>
    private static readonly string[] Marks = ["_quantized", "_DQ_Q4", "_Q4", "_Q8"];

    private readonly Dataflow _flow = new(model.Graph);
    private readonly HashSet<string> _inputs = [.. model.Graph.Inputs.Select(input => input.Name)];

    /// <summary>The name of each weight that has been made, by the tensors and settings that it was made from.</summary>
    private readonly Dictionary<string, string> _made = [];

    public static void Run(OnnxModel model)
    {
        if (model.Graph.AllNodes.Any(node => node.Op is "DequantizeLinear" or MatMulNBits))
        {
            var pass = new QuantizedWeights(model);
            pass._flow.Graphs.ForEach(graph => graph.Nodes.RemoveAll(pass.Absorb));
        }
    }

    private static long Int(OnnxNode node, string name, long missing) =>
        (node.Attributes.GetValueOrDefault(name) ?? missing) as long?
        ?? throw Errors.Value($"the attribute '{name}' must be an integer.");

    /// <summary>The first <paramref name="count"/> codes of each row of bytes, which hold them from their low bits up.</summary>
    private static NDarray Unpacked(NDarray bytes, int rows, long bits, long count)
    {
        Require(bytes.DType == DType.UInt8, $"packed codes must be uint8, got {bytes.DType.Name()}.");
        NDarray shifts = ND.Array([.. Enumerable.Range(0, 8 / (int)bits).Select(place => (byte)(place * bits))]);
        NDarray codes = ((bytes.Reshape(rows, -1, 1) >> shifts) & ND.Array([(byte)((1 << (int)bits) - 1)])).Reshape(rows, -1);
        Require(codes.Shape[1] >= count, $"a row needs {count} codes, but has {codes.Shape[1]}.");
        return codes[.., ..(int)count];
    }

    /// <returns>Whether the node is no longer needed.</returns>
    private bool Absorb(OnnxNode node)
    {
        try
        {
            if (node.Op == MatMulNBits && HasConstants(node, 1, optional: 3))
            {
                TakeAsLinear(node);
            }

            return node.Op == "DequantizeLinear" && HasConstants(node, 0, optional: 2) && AbsorbDequantize(node);
        }
        catch (Exception error) when (error is ArgumentException or OverflowException)
        {
            throw Errors.File($"{node} fails: {error.Message}", error);
        }
    }

    /// <summary>Whether the file holds the codes and the scales, and the zero points if there are any.</summary>
    private bool HasConstants(OnnxNode node, int first, int optional) =>
        model.Tensors.ContainsKey(node.Input(first)) && model.Tensors.ContainsKey(node.Input(first + 1))
        && (node.Input(optional) is "" || model.Tensors.ContainsKey(node.Input(optional)));

    private bool AbsorbDequantize(OnnxNode node)
    {
        NDarray codes = model.Tensors[node.Inputs[0]], scales = model.Tensors[node.Inputs[1]];
        NDarray? zeroPoints = model.Tensors.GetValueOrDefault(node.Input(2));
        bool isWeight = codes is { Rank: >= 2, Size: > 0, DType: DType.Int8 or DType.UInt8 }
            && scales.DType == DType.Float32 && (zeroPoints ?? scales).Size == scales.Size;
        if (!isWeight || node.Outputs is not [var output] || _flow.IsOutput(output))
        {
            return false;
        }

        List<Operand> readers = _flow.Readers(output);
        long block = 0;
        int axis = codes.Rank == 2 && readers.Exists(TakesColumns) ? 1 : 0;
        if (scales.Size != 1)
        {
            block = Int(node, "block_size", 0);
            axis = Axes.Resolve(Int(node, "axis", 1), codes.Rank);
        }

        // A narrow weight has its scales for each row, or for each block of one. Only a matrix can be turned to suit that.
        if ((codes.Rank > 2 && (block > 0 || axis > 0)) || block % 16 != 0 || scales.Rank > (block > 0 ? 2 : 1))
        {
            return false;
        }

        bool isTransposed = axis == (block > 0 ? 0 : 1);
        string[] recipe = [.. node.Inputs, FormattableString.Invariant($"{isTransposed} {block}")];
        string name = Hold(recipe, node.Inputs[0], isTransposed, roundsInput: false, Make);
        readers.ForEach(reader => reader.Name = name);
        return true;

        NarrowWeight Make() => NarrowWeight.FromCodes(
            model.WidenedFrom.GetValueOrDefault(node.Inputs[0]).IsFourBitInteger() ? NarrowForm.Int4 : NarrowForm.Int8,
            ByRows(codes), ByRows(scales), zeroPoints is null ? null : ByRows(zeroPoints), Shape.Length(block));

        Value ByRows(NDarray x)
        {
            if (x.Rank < 2)
            {
                return x.Reshape(-1, 1).Value;
            }

            return (isTransposed ? x.Transpose() : x).Value;
        }

        static bool TakesColumns(Operand reader) =>
            reader is { Index: 1, Node.Op: "MatMul" or "Gemm" } && reader.Node.Attributes.GetValueOrDefault("transB") is not 1L;
    }

    private void TakeAsLinear(OnnxNode node)
    {
        long bits = Int(node, "bits", 4), block = Int(node, "block_size", 0), depth = Int(node, "K", 0);
        int rows = Shape.Length(Int(node, "N", 0));
        Require(bits is 2 or 4 or 8 && block > 0 && depth > 0 && rows > 0, $"bits must be 2, 4 or 8, and K, N and block_size positive.");
        Require(node.Input(4) is "", $"g_idx is not supported. Quantize the model without reordering its groups.");
        string? unknown = node.Attributes.Keys.Except(["bits", "block_size", "K", "N", "accuracy_level"]).FirstOrDefault();
        Require(unknown is null, $"it has an unknown attribute, '{unknown}'.");
        long level = Int(node, "accuracy_level", 0), blocks = Kernel.CeilDiv(depth, block);
        string settings = FormattableString.Invariant($"{bits} {block} {depth} {rows} {level}");
        string[] recipe = [node.Input(1), node.Input(2), node.Input(3), settings];
        string weight = Hold(recipe, node.Input(1), isTransposed: false, roundsInput: level == RoundedInput, Make);
        node.Inputs = node.Input(5) is "" ? [node.Input(0), weight] : [node.Input(0), weight, node.Input(5)];
        node.Attributes.Clear();
        LinearFusion.TakeAsWeight(node);

        NarrowWeight Make() => NarrowWeight.FromCodes(
            bits == 8 ? NarrowForm.Int8 : NarrowForm.Int4, Unpacked(model.Tensors[node.Input(1)], rows, bits, depth).Value,
            model.Tensors[node.Input(2)].Reshape(rows, Shape.Length(blocks)).Value, ZeroPoints().Value, Shape.Length(block));

        NDarray ZeroPoints()
        {
            int codeCount = 1 << (int)bits;
            NDarray given = model.Tensors.GetValueOrDefault(node.Input(3)) ?? ND.Array([codeCount / 2f]).BroadcastTo([rows, (int)blocks]);
            if (!given.DType.IsFloat())
            {
                return Unpacked(given, rows, bits, blocks);
            }

            NDarray whole = given.AsType(DType.UInt8);
            bool areCodes = ND.All(ND.Equal(whole, given) & (given < codeCount)).Value.Item().Real != 0;
            Require(areCodes, $"zero points that are not codes themselves are not supported.");
            return whole.Reshape(rows, -1);
        }
    }

    /// <summary>Adds a weight once, and gives its name.</summary>
    private string Hold(string[] recipe, string codes, bool isTransposed, bool roundsInput, Func<NarrowWeight> make)
    {
        // No name from a file holds half a surrogate pair.
        string key = string.Join('\udc00', recipe);
        if (!_made.TryGetValue(key, out string? name))
        {
            name = NameFor(codes);
            var memory = new NarrowMemory(NarrowMemory.Unpooled(make()), DType.Float32, roundsInput);
            model.Tensors[name] = NDarray.Of(memory.ToValue(isTransposed));
            _ = model.Initializers.Add(name);
            _made[key] = name;
        }

        return name;
    }

    /// <summary>The name that some codes had before a quantizer marked it, if that is free.</summary>
    private string NameFor(string codes)
    {
        string mark = Array.Find(Marks, each => codes.EndsWith(each, StringComparison.Ordinal)) ?? "";
        string stem = codes[..^mark.Length];
        string name = stem.Length > 0 && IsFree(stem) ? stem : FormattableString.Invariant($"{codes}#{_made.Count}");
        Require(IsFree(name), $"the name '{name}' is taken.");
        return name;

        bool IsFree(string wanted) =>
            !model.Tensors.ContainsKey(wanted) && !_inputs.Contains(wanted) && _flow.Maker(wanted) is null && !_flow.IsRead(wanted);
    }
}
