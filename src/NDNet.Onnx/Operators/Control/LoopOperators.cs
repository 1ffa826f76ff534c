namespace NDNet.Onnx;

/// <summary>Loop and Scan.</summary>
internal static class LoopOperators
{
    public static void AddTo(OperatorTable table)
    {
        table.AddSeveral("Loop", OperatorTable.Any, Loop);
        table.AddSeveral("Scan", OperatorTable.Any, n => n.Opset < 9 ? BatchedScan(n) : Scan(n, n.Tensors(), "scan_input_directions"));
    }

    private static GraphValue[] Loop(Use n)
    {
        OnnxGraph body = n.Graph("body");
        GraphValue[] first = [.. Enumerable.Range(2, Math.Max(n.Node.Inputs.Length - 2, 0)).Select(n.Value)];
        Require(body.Outputs.Length > first.Length, $"its body must give a condition and the {first.Length} carried values.");
        if (!Array.TrueForAll(first, value => value is Tensor))
        {
            return Unrolled(n, body, first);
        }

        return Loops.Record(n.Builder, n.Integer(0), n.Optional(1), AsTensors(first), (iteration, goesOn, carried) =>
        {
            Tensor[] outputs = AsTensors(n.Translator.Translate(body, [AsDeclared(iteration, body, 0), AsDeclared(goesOn, body, 1), .. carried]));
            return (outputs[0], outputs[1..]);
        });
    }

    /// <summary>A body may take the iteration's number and the condition as vectors of one element.</summary>
    private static Tensor AsDeclared(Tensor scalar, OnnxGraph body, int input) =>
        body.Inputs.ElementAtOrDefault(input)?.Axes is [_] ? scalar.Reshape(1) : scalar;

    /// <summary>A sequence exists only during the import, so a loop that carries one runs then.</summary>
    private static GraphValue[] Unrolled(Use n, OnnxGraph body, GraphValue[] carried)
    {
        long count = Known(n.Integer(0) ?? long.MaxValue);
        Tensor goesOn = n.Optional(1) ?? n.Builder.Integer(1, DType.Bool);
        var iterations = new List<Tensor[]>();
        while (iterations.Count < count && goesOn.Items() is [var flag] && Known(flag) != 0)
        {
            GraphValue[] outputs = n.Translator.Translate(body, [AsDeclared(n.Builder.Integer(iterations.Count), body, 0), goesOn, .. carried]);
            goesOn = AsTensors(outputs[..1])[0];
            iterations.Add(AsTensors(outputs[(1 + carried.Length)..]));
            carried = outputs[1..(1 + carried.Length)];
        }

        Tensor[] rows = iterations.FirstOrDefault() ?? [];
        return [.. carried, .. rows.Select((_, i) => Tensor.Concat([.. iterations.Select(each => each[i].ExpandDims(0))], 0))];

        static long Known(Expr value) =>
            value.Constant ?? throw Errors.Value($"it carries a sequence, so its number of iterations must be fixed.");
    }

    /// <summary>Opset 8 has a batch axis in front of everything.</summary>
    private static Tensor[] BatchedScan(Use n)
    {
        Require(!n.Has(0), $"sequence_lens is not supported. Export with opset 9 or later.");
        Tensor[] inputs = n.Tensors(1);
        return Loops.Record(n.Builder, inputs[0].Shape[inputs[0].Axis(0)], null, [], (row, _, _) =>
            (null, Scan(n, Array.ConvertAll(inputs, input => input.Take(0, row)), "directions")));
    }

    private static Tensor[] Scan(Use n, Tensor[] inputs, string directions)
    {
        long scanned = n.Int("num_scan_inputs");
        Require(scanned >= 1 && scanned <= inputs.Length, $"num_scan_inputs must be from 1 to {inputs.Length}, got {scanned}.");
        n.Ignore("scan_output_axes", "scan_output_directions");
        int states = inputs.Length - (int)scanned;
        Tensor[] sequences = [.. inputs[states..].Select((input, i) => Directed(TimeFirst(input, Setting("scan_input_axes", i)), directions, i))];
        Expr steps = sequences[0].Shape[0];
        foreach (Tensor sequence in sequences)
        {
            _ = n.Builder.Match(sequence.Shape[0], steps);
            n.Builder.Check(Expr.Equal(sequence.Shape[0], steps), "the scanned inputs must have one length.");
        }

        Tensor[] results = Loops.Record(n.Builder, steps, null, inputs[..states], (step, _, state) =>
            (null, AsTensors(n.Translator.Translate(n.Graph("body"), [.. state, .. sequences.Select(each => each.Take(0, step))]))));
        return [.. results[..states], .. results[states..].Select((stack, i) => TimeAt(Directed(stack, "scan_output_directions", i), Setting("scan_output_axes", i)))];

        long Setting(string name, int index) => n.Ints(name) is not { } list ? 0
            : index < list.Length ? list[index] : throw Errors.Value($"{name} has only {list.Length} entries.");

        Tensor Directed(Tensor x, string name, int index) => Setting(name, index) == 0 ? x : x.Slice(0, null, null, -1);
    }

    private static Tensor TimeFirst(Tensor x, long axis) => x.Permute([x.Axis(axis), .. Enumerable.Range(0, x.Rank).Except([x.Axis(axis)])]);

    private static Tensor TimeAt(Tensor x, long axis) =>
        x.Permute([.. Enumerable.Range(1, x.Axis(axis)), 0, .. Enumerable.Range(0, x.Rank).Skip(x.Axis(axis) + 1)]);

    private static Tensor[] AsTensors(GraphValue[] values) =>
        Array.ConvertAll(values, value => value as Tensor ?? throw Errors.Value($"its body gives a sequence where a tensor is expected."));
}
