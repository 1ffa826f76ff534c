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
        (node.Attributes.GetValueOrDefault(name) ?? missing) as long? ?? throw Errors.Value($"the attribute '{name}' must be an integer.");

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
    private bool HasConstants(OnnxNode node, int first, int optional) => model.Tensors.ContainsKey(node.Input(first))
        && model.Tensors.ContainsKey(node.Input(first + 1)) && (node.Input(optional) is "" || model.Tensors.ContainsKey(node.Input(optional)));

    private bool AbsorbDequantize(OnnxNode node)
    {
        NDarray codes = model.Tensors[node.Inputs[0]], scales = model.Tensors[node.Inputs[1]];
        NDarray? zeroPoints = model.Tensors.GetValueOrDefault(node.Input(2));
        if (codes is not { Rank: >= 2, Size: > 0, DType: DType.Int8 or DType.UInt8 } || node.Outputs is not [var output] || _flow.IsOutput(output)
            || scales.DType != DType.Float32 || (zeroPoints ?? scales).Size != scales.Size)
        {
            return false;
        }

        // A narrow weight has its scales for each row, or for each block of one.
        List<Operand> readers = _flow.Readers(output);
        long block = scales.Size == 1 ? 0 : Int(node, "block_size", 0);
        int axis = scales.Size == 1 ? codes.Rank == 2 && readers.Exists(TakesColumns) ? 1 : 0 : Axes.Resolve(Int(node, "axis", 1), codes.Rank);
        int rowAxis = block > 0 ? 1 - axis : axis;
        if ((codes.Rank > 2 && (block > 0 || axis > 0)) || block % 16 != 0 || scales.Rank > (block > 0 ? 2 : 1))
        {
            return false;
        }

        bool isTransposed = rowAxis == 1, isFourBit = model.WidenedFrom.GetValueOrDefault(node.Inputs[0]).IsFourBitInteger();
        string name = Hold([.. node.Inputs, FormattableString.Invariant($"{rowAxis} {block}")], node.Inputs[0], isTransposed, roundsInput: false, () =>
            NarrowWeight.FromCodes(
                isFourBit ? NarrowForm.Int4 : NarrowForm.Int8, ByRows(codes), ByRows(scales), zeroPoints is null ? null : ByRows(zeroPoints),
                Shape.Length(block)));
        readers.ForEach(reader => reader.Name = name);
        return true;

        Value ByRows(NDarray x) => (x.Rank < 2 ? x.Reshape(-1, 1) : isTransposed ? x.Transpose() : x).Value;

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
        string[] recipe = [node.Input(1), node.Input(2), node.Input(3), FormattableString.Invariant($"{bits} {block} {depth} {rows} {level}")];
        string weight = Hold(recipe, node.Input(1), isTransposed: false, level == RoundedInput, () => NarrowWeight.FromCodes(
            bits == 8 ? NarrowForm.Int8 : NarrowForm.Int4, Unpacked(model.Tensors[node.Input(1)], rows, bits, depth).Value,
            model.Tensors[node.Input(2)].Reshape(rows, Shape.Length(blocks)).Value, ZeroPoints().Value, Shape.Length(block)));
        node.Inputs = [node.Input(0), weight, .. node.Input(5) is "" ? [] : (string[])[node.Input(5)]];
        node.Attributes.Clear();
        LinearFusion.TakeAsWeight(node);

        NDarray ZeroPoints()
        {
            NDarray given = model.Tensors.GetValueOrDefault(node.Input(3)) ?? ND.Array([(float)(1 << ((int)bits - 1))]).BroadcastTo([rows, (int)blocks]);
            if (!given.DType.IsFloat())
            {
                return Unpacked(given, rows, bits, blocks);
            }

            NDarray whole = given.AsType(DType.UInt8).Reshape(rows, -1);
            Require(
                ND.All(ND.Equal(whole.Reshape(given.Shape), given) & (given < (1 << (int)bits))).Value.Item().Real != 0,
                $"zero points that are not codes themselves are not supported.");
            return whole;
        }
    }

    /// <summary>Adds a weight once, under the name that its codes had before a quantizer marked it.</summary>
    private string Hold(string[] recipe, string codes, bool isTransposed, bool roundsInput, Func<NarrowWeight> make)
    {
        string key = string.Join('\udc00', recipe);
        if (!_made.TryGetValue(key, out string? name))
        {
            string stem = codes[..^(Array.Find(Marks, mark => codes.EndsWith(mark, StringComparison.Ordinal))?.Length ?? 0)];
            name = stem.Length > 0 && !model.Tensors.ContainsKey(stem) && !_flow.IsRead(stem) ? stem : FormattableString.Invariant($"{codes}#{_made.Count}");
            Require(_flow.Maker(name) is null && !_flow.IsRead(name), $"the name '{name}' is taken.");
            model.Tensors[name] = NDarray.Of(new NarrowMemory(NarrowMemory.Unpooled(make()), DType.Float32, roundsInput).ToValue(isTransposed));
            _ = model.Initializers.Add(name);
            _made[key] = name;
        }

        return name;
    }
}
