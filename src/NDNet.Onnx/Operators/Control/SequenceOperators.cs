namespace NDNet.Onnx;

/// <summary>Sequences and optional values. Both are resolved during the import, so no op of theirs is recorded.</summary>
internal static class SequenceOperators
{
    private const int MaxLength = 10_000;

    public static void AddTo(OperatorTable table)
    {
        table.Add("SequenceEmpty", 0, n => Nothing(n, "dtype", new Sequence([])));
        table.Add("SequenceConstruct", OperatorTable.Any, n => new Sequence(n.Tensors()));
        table.Add("SequenceLength", 1, n => n.Builder.Integer(ItemsOf(n).Length));
        table.Add("SequenceAt", 2, At);
        table.Add("SequenceInsert", 3, Insert);
        table.Add("SequenceErase", 2, Erase);
        table.Add("SplitToSequence", 2, Split);
        table.Add("ConcatFromSequence", 1, Concat);
        table.AddSeveral("SequenceMap", OperatorTable.Any, Map);
        table.Add("Optional", 1, n => Nothing(n, "type", n.Has(0) ? n.Value(0) : Absent.Value));
        table.Add("OptionalHasElement", 1, n => n.Builder.Integer(n.Has(0) && n.Value(0) is not Absent ? 1 : 0, DType.Bool));
        table.Add("OptionalGetElement", 1, Element);
    }

    private static GraphValue Element(Use n)
    {
        Require(n.Value(0) is not Absent, $"the optional value is empty.");
        return n.Value(0);
    }

    /// <summary>The type of what is not there plays no part.</summary>
    private static GraphValue Nothing(Use n, string type, GraphValue value)
    {
        n.Ignore(type);
        return value;
    }

    private static Tensor[] ItemsOf(Use n) => (n.Value(0) as Sequence)?.Tensors ?? throw Errors.Value($"input 0 must be a sequence.");

    /// <summary>Counts a position from the front. It may be at most <paramref name="last"/>, which is also its default.</summary>
    private static int Position(Use n, int input, int last)
    {
        int length = ItemsOf(n).Length, position = n.Fixed(input) switch
        {
            null => last,
            [var given] => given,
            _ => throw Errors.Value($"input {input} must hold one number."),
        };
        Require(position >= -length && position <= last, $"the position {position} is out of bounds for a sequence of {length}.");
        return position < 0 ? position + length : position;
    }

    /// <summary>A position that is known only as the model runs picks from the stacked items.</summary>
    private static Tensor At(Use n)
    {
        Tensor[] items = ItemsOf(n);
        return n[1].Constant is null && items.Length > 0
            ? Tensor.Concat(Array.ConvertAll(items, item => item.ExpandDims(0)), 0).Take(0, n[1].Reshape())
            : items[Position(n, 1, items.Length - 1)];
    }

    private static Sequence Insert(Use n)
    {
        Tensor[] items = ItemsOf(n);
        Require(items.Length < MaxLength, $"a sequence may hold {MaxLength} tensors.");
        int position = Position(n, 2, items.Length);
        return new([.. items[..position], n[1], .. items[position..]]);
    }

    private static Sequence Erase(Use n)
    {
        Tensor[] items = ItemsOf(n);
        int position = Position(n, 1, items.Length - 1);
        return new([.. items[..position], .. items[(position + 1)..]]);
    }

    private static Sequence Split(Use n)
    {
        Tensor x = n[0];
        int axis = n.Axis(x, 0);
        bool keepsAxis = n.Flag("keepdims", missing: true) || n.Has(1);
        if (n.Optional(1) is { Rank: > 0 } lengths)
        {
            return new(x.Split(axis, lengths.Items()));
        }

        Expr size = n.Integer(1) ?? 1;
        Require(size.Greatest > 0, $"the parts' length must be positive, got {size}.");
        long count = Expr.CeilDiv(x.Shape[axis], size).Constant ?? throw Errors.Value(
            $"the number of parts varies, but a sequence must have a fixed length. Give that axis its length in the file.");
        Require(count <= MaxLength, $"a sequence may hold {MaxLength} tensors, got {count}.");
        return new([.. Enumerable.Range(0, (int)count).Select(Part)]);

        Tensor Part(int index) => keepsAxis ? x.Slice(axis, index * size, (index + 1) * size) : x.Select(axis, index);
    }

    private static Tensor Concat(Use n)
    {
        Tensor[] items = ItemsOf(n);
        Require(items.Length > 0, $"the sequence is empty.");
        int axis = int.CreateSaturating(n.Int("axis"));
        return Tensor.Concat(n.Flag("new_axis") ? Array.ConvertAll(items, item => item.ExpandDims(axis)) : items, axis);
    }

    private static GraphValue[] Map(Use n)
    {
        OnnxGraph body = n.Graph("body");
        int length = ItemsOf(n).Length;
        GraphValue[] inputs = [.. Enumerable.Range(0, n.Node.Inputs.Length).Select(n.Value)];
        Require(inputs.OfType<Sequence>().All(sequence => sequence.Tensors.Length == length), $"the sequences must have one length.");
        GraphValue[][] results = [.. Enumerable.Range(0, length).Select(i =>
            n.Translator.Translate(body, Array.ConvertAll(inputs, input => (input as Sequence)?.Tensors[i] ?? input)))];
        return [.. body.Outputs.Select((_, output) => new Sequence(Array.ConvertAll(
            results, result => result[output] as Tensor ?? throw Errors.Value($"its body must give tensors."))))];
    }
}
