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
            Tensor[] outputs = AsTensors(Iterate(n, body, iteration, goesOn, carried));
            return (outputs[0], outputs[1..]);
        });
    }

    private static GraphValue[] Iterate(Use n, OnnxGraph body, Tensor iteration, Tensor goesOn, IEnumerable<GraphValue> carried)
    {
        return n.Translator.Translate(body, [AsDeclared(iteration, 0), AsDeclared(goesOn, 1), .. carried]);

        // A body may take these two as vectors of one element.
        Tensor AsDeclared(Tensor scalar, int input) => body.Inputs.ElementAtOrDefault(input)?.Axes is [_] ? scalar.Reshape(1) : scalar;
    }

    /// <summary>A sequence exists only during the import, so a loop that carries one runs then.</summary>
    private static GraphValue[] Unrolled(Use n, OnnxGraph body, GraphValue[] carried)
    {
        long count = Known(n.Integer(0) ?? long.MaxValue);
        Tensor goesOn = n.Optional(1)?.Reshape() ?? n.Builder.Integer(1, DType.Bool);
        var iterations = new List<Tensor[]>();
        while (iterations.Count < count && Known(goesOn.Items()[0]) != 0)
        {
            GraphValue[] outputs = Iterate(n, body, n.Builder.Integer(iterations.Count), goesOn, carried);
            goesOn = AsTensors(outputs[..1])[0].Reshape();
            iterations.Add(AsTensors(outputs[(1 + carried.Length)..]));
            carried = outputs[1..(1 + carried.Length)];
        }

        Tensor[] rows = iterations.FirstOrDefault() ?? [];
        return [.. carried, .. rows.Select((_, i) => Tensor.Concat([.. iterations.Select(each => each[i].ExpandDims(0))], 0))];

        static long Known(Expr value) =>
            value.Constant ?? throw Errors.Value($"it carries a sequence, so its number of iterations must be fixed.");
    }

    /// <summary>Opset 8 has a batch axis in front of everything, and may give each row its own number of steps.</summary>
    private static Tensor[] BatchedScan(Use n)
    {
        Tensor[] inputs = n.Tensors(1);
        int states = CountStates(n, inputs);
        return Loops.Record(n.Builder, inputs[0].Shape[inputs[0].Axis(0)], null, [], (row, _, _) => (null, ScanRow(row)));

        Tensor[] ScanRow(Tensor row)
        {
            Tensor[] own = Array.ConvertAll(inputs, input => input.Take(0, row));
            if (n.Optional(0) is not { } lengths)
            {
                return Scan(n, own, "directions");
            }

            Expr steps = lengths.Take(0, row).Reshape().Items()[0], most = own[^1].Shape[own[^1].Axis(0)];
            Expr isWithin = Expr.Less(0, steps) * Expr.Less(steps, most + 1);
            n.Builder.Check(isWithin, "each of sequence_lens must be from 1 to the length of the scanned inputs.");
            Tensor[] results = Scan(n, [.. own[..states], .. own[states..].Select(input => input.Slice(0, 0, steps))], "directions");
            return [.. results[..states], .. results[states..].Select(stack => stack.Pad(0, 0, most - stack.Shape[0], stack.Like(0)))];
        }
    }

    /// <summary>How many of the inputs are carried. The rest are scanned.</summary>
    private static int CountStates(Use n, Tensor[] inputs)
    {
        long scanned = n.Int("num_scan_inputs");
        Require(scanned >= 1 && scanned <= inputs.Length, $"num_scan_inputs must be from 1 to {inputs.Length}, got {scanned}.");
        return inputs.Length - (int)scanned;
    }

    private static Tensor[] Scan(Use n, Tensor[] inputs, string directions)
    {
        n.Ignore("scan_output_axes", "scan_output_directions");
        int states = CountStates(n, inputs);
        Tensor[] sequences = [.. inputs[states..].Select(AsSteps)];
        Expr steps = sequences[0].Shape[0];
        foreach (Tensor sequence in sequences)
        {
            n.Builder.CheckEqual(sequence.Shape[0], steps, "the scanned inputs must have one length.");
        }

        Tensor[] results = Loops.Record(n.Builder, steps, null, inputs[..states], (step, _, state) =>
            (null, AsTensors(n.Translator.Translate(n.Graph("body"), [.. state, .. sequences.Select(each => each.Take(0, step))]))));
        return [.. results[..states], .. results[states..].Select(AsOutput)];

        Tensor AsSteps(Tensor input, int index) => Directed(TimeFirst(input, Setting("scan_input_axes", index)), directions, index);

        Tensor AsOutput(Tensor stack, int index) =>
            TimeAt(Directed(stack, "scan_output_directions", index), Setting("scan_output_axes", index));

        Tensor Directed(Tensor x, string name, int index) => Setting(name, index) == 0 ? x : x.Slice(0, null, null, -1);

        long Setting(string name, int index)
        {
            long[]? list = n.Ints(name);
            Require(list is null || index < list.Length, $"{name} has only {list?.Length} entries.");
            return list?[index] ?? 0;
        }
    }

    private static Tensor TimeFirst(Tensor x, long axis) =>
        x.Permute([x.Axis(axis), .. Enumerable.Range(0, x.Rank).Except([x.Axis(axis)])]);

    private static Tensor TimeAt(Tensor x, long axis) =>
        x.Permute([.. Enumerable.Range(1, x.Axis(axis)), 0, .. Enumerable.Range(0, x.Rank).Skip(x.Axis(axis) + 1)]);

    private static Tensor[] AsTensors(GraphValue[] values) =>
        Array.ConvertAll(values, value => value as Tensor ?? throw Errors.Value($"its body gives a sequence where a tensor is expected."));
}
