using NDNet.Graphs;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Onnx;

/// <summary>Records stored ops on <see cref="Tensor"/>s. It runs none, and what no output needs is dropped later.</summary>
internal sealed class GraphBuilder
{
    private readonly Dictionary<string, Tensor> _operands = [];
    private int _tensors;

    public GraphBuilder() => Current = Main;

    public Block Main { get; } = new(0);

    public Block Current { get; private set; }

    /// <summary>The node that is being translated.</summary>
    public OnnxNode? Node { get; set; }

    /// <summary>What the main graph has shown about the inputs' dynamic axes.</summary>
    public LengthConstraints Constraints { get; } = new();

    public int NextId() => _tensors++;

    public Tensor Source(NDarray array, OnnxState? state = null) =>
        new(this, array.DType, [.. array.Shape.Select(length => (Expr)length)]) { Source = array, State = state };

    /// <summary>A small array of int32, int64 or bool whose elements follow from lengths.</summary>
    public Tensor FromElements(DType dtype, Shape shape, Expr[] elements) =>
        new(this, dtype, [.. shape.Select(length => (Expr)length)]) { Elements = elements };

    /// <summary>An int64 vector.</summary>
    public Tensor Vector(params Expr[] elements) => Array.Exists(elements, item => item.ReadsData)
        ? Tensor.Concat(Array.ConvertAll(elements, item => Full([1], DType.Int64, item)), 0)
        : FromElements(DType.Int64, [elements.Length], elements);

    /// <summary>An integer or a bool, as an array without axes.</summary>
    public Tensor Integer(Expr value, DType dtype = DType.Int64) => Tensor.HoldsExprs(dtype) && !value.ReadsData
        ? FromElements(dtype, [], [value])
        : Full([], dtype, value);

    /// <summary>A number, as an array without axes.</summary>
    public Tensor Scalar(double value, DType dtype) =>
        dtype.IsFloat() ? Source(ND.Full([], value, dtype)) : Integer(long.CreateSaturating(value), dtype);

    /// <param name="shape">The result's shape.</param>
    /// <param name="dtype">Its dtype.</param>
    /// <param name="value">A bool, a long, a double or an <see cref="Expr"/>.</param>
    public Tensor Full(Expr[] shape, DType dtype, object value) => Emit(
        ConversionOps.Full, [], dtype, shape, ("shape", shape), ("dtype", dtype),
        ("value", dtype == DType.Bool && value is Expr condition ? new Condition(condition) : value));

    /// <summary>The int64 vector 0, 1, …, count − 1.</summary>
    public Tensor Range(Expr count) => count.Constant is >= 0 and <= Tensor.MaxElements and long known
        ? Vector([.. Enumerable.Range(0, (int)known).Select(index => (Expr)index)])
        : Emit(CountingOps.Count, [Integer(0)], DType.Int64, [count], ("shape", (Expr[])[count]));

    /// <summary>A <see cref="Range"/> along one of several axes, which broadcasts along the others.</summary>
    public Tensor Positions(Expr count, int axis, int rank) => Range(count).ExpandDims([.. Axes.Range(rank).Except([axis])]);

    /// <summary>An array that is full of one number. A small one of integers has known elements.</summary>
    public Tensor Filled(Expr[] shape, DType dtype, Scalar value) =>
        Tensor.HoldsExprs(dtype) && Expr.Product(shape).Constant <= Tensor.MaxElements
            ? Integer((long)value.Whole, dtype).BroadcastTo(shape)
            : Full(shape, dtype, value.Kind switch { 0 => value.Real != 0, 1 => (long)value.Whole, _ => (object)value.Real });

    /// <summary>Records an op that has one result.</summary>
    /// <param name="op">A stored op.</param>
    /// <param name="inputs">Those that are null are left out.</param>
    /// <param name="dtype">The result's dtype.</param>
    /// <param name="shape">Its lengths, which must be exact. Null is always right, and only tells later nodes less.</param>
    /// <param name="settings">The attributes, as <see cref="Instruction"/> takes them.</param>
    public Tensor Emit(Op op, Tensor?[] inputs, DType dtype, Expr?[] shape, params (string, object?)[] settings) =>
        Emit(op, inputs, [(dtype, shape)], settings, [])[0];

    /// <summary>Records an op with any number of results and subgraphs. If no length varies, the op checks its inputs at once.</summary>
    public Tensor[] Emit(Op op, Tensor?[] inputs, (DType DType, Expr?[] Shape)[] results, (string, object?)[] settings, Block[] subgraphs)
    {
        var instruction = new Instruction(op, [.. inputs.OfType<Tensor>().Select(AsOperand)], settings, subgraphs, Node);
        Spec[]? exact = ShapeCheck.Infer(instruction, input => input.FixedShape, _ => null);
        instruction.Outputs = new Tensor[results.Length];
        for (int i = 0; i < results.Length; i++)
        {
            var (dtype, shape) = results[i];
            if (exact is not null)
            {
                ShapeCheck.Confirm(instruction, dtype, shape, exact[i], _ => null);
                shape = [.. exact[i].Shape.Select(length => (Expr)length)];
            }

            instruction.Outputs[i] = new(this, dtype, shape) { Producer = instruction };
        }

        if (!instruction.IsDerived)
        {
            Current.Body.Add(instruction);
        }

        return instruction.Outputs;
    }

    /// <summary>Records a subgraph, whose body may use the tensors that exist by now.</summary>
    public Block Subgraph(Tensor[] inputs, Func<Tensor[]> body)
    {
        Block outer = Current, block = new(inputs.FirstOrDefault()?.Id ?? _tensors) { Inputs = inputs };
        OnnxNode? node = Node;
        Current = block;
        try
        {
            block.Outputs = Array.ConvertAll(body(), Materialize);
            return block;
        }
        finally
        {
            Current = outer;
            Node = node;
        }
    }

    /// <summary>Requires a condition: now if it is known, and else as the model runs.</summary>
    public void Check(Expr condition, string message)
    {
        Require(condition != 0, $"{message}");
        if (condition.Constant is null)
        {
            (string, object?)[] settings = [("condition", new Condition(condition)), ("message", $"In {Node}, {message}")];
            _ = Emit(DynamicOps.Check, [Integer(0)], DType.Int64, [], settings);
        }
    }

    /// <summary>The simpler of two lengths that an op is about to require to be equal.</summary>
    public Expr Match(Expr a, Expr b)
    {
        if (a != b && Current == Main)
        {
            Constraints.Add(a, b, broadcasts: false);
        }

        return b.Size < a.Size ? b : a;
    }

    /// <summary>Requires two lengths to be equal, where no op would.</summary>
    public void CheckEqual(Expr a, Expr b, string message)
    {
        bool isTied = a != b && Current == Main && !a.ReadsData && !b.ReadsData && Constraints.Add(a, b, broadcasts: false);
        Check(isTied ? 1 : Expr.Equal(a, b), message);
    }

    /// <summary>The shape to which an op is about to broadcast these.</summary>
    public Expr[] Broadcast(params Expr[][] shapes)
    {
        Expr[] result = [.. Enumerable.Repeat((Expr)1, shapes.Max(shape => shape.Length))];
        foreach (Expr[] shape in shapes)
        {
            for (int back = 1; back <= shape.Length; back++)
            {
                Expr a = result[^back], b = shape[^back];
                bool isPlain = a == b || a == 1 || b == 1;
                result[^back] = isPlain || Current != Main ? Expr.Broadcast(a, b) : Constraints.Broadcast(a, b);
            }
        }

        return result;
    }

    /// <summary>Gives a tensor that is only a list of elements a source, or ops that make it.</summary>
    public Tensor Materialize(Tensor tensor)
    {
        if (tensor is not { Producer: null, Source: null, Elements: { } elements })
        {
            return tensor;
        }

        if (tensor.Constant is { } constant)
        {
            return Source(constant);
        }

        if (elements.Length == 1)
        {
            return Full(tensor.Shape, tensor.DType, elements[0]);
        }

        Tensor[] parts = Array.ConvertAll(elements, item => Full([1], tensor.DType, item));
        return Emit(SlicingOps.Concat, parts, tensor.DType, [parts.Length], ("axis", 0)).Reshape(tensor.Shape);
    }

    /// <summary>As <see cref="Materialize"/>, but once for all the ops that read the same elements.</summary>
    private Tensor AsOperand(Tensor tensor)
    {
        if (tensor is not { Producer: null, Source: null, Elements: { } elements })
        {
            return tensor;
        }

        string key = $"{tensor.DType} {tensor.FixedShape} {string.Join(' ', elements.AsEnumerable())}";
        if (_operands.TryGetValue(key, out Tensor? known))
        {
            return known;
        }

        // One that is not derived belongs to the graph that is being recorded, and is out of reach in others.
        Tensor made = Materialize(tensor);
        if (made.IsDerived)
        {
            _operands[key] = made;
        }

        return made;
    }
}
