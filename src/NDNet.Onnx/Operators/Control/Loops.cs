using NDNet.Graphs;

namespace NDNet.Onnx;

/// <summary>One iteration. It gives whether to go on, or null for always; and the next carried values, then the rows to stack.</summary>
internal delegate (Tensor? GoesOn, Tensor[] Results) LoopBody(Tensor iteration, Tensor goesOn, Tensor[] carried);

/// <summary>Records a loop. It is one step of a plan if its shapes stay the same and it stacks nothing.</summary>
internal static class Loops
{
    /// <summary>The iteration's number and whether to go on are carried before the caller's values.</summary>
    private const int Own = 2;

    /// <returns>The last carried values, and then the stacks.</returns>
    public static Tensor[] Record(GraphBuilder builder, Expr? count, Tensor? goesOn, Tensor[] first, LoopBody body)
    {
        Tensor always = builder.Integer(1, DType.Bool);
        Tensor[] start = [builder.Integer(0), goesOn?.Reshape() ?? always, .. first];
        Expr?[][] shapes = Array.ConvertAll(start, value => (Expr?[])[.. value.Shape]);
        bool mayStop = !IsTrue(start[1]), varies = false;
        Block block;

        // The body is recorded on what is known of the first values, and again with less until that holds for the next ones too.
        while (true)
        {
            Tensor[] carried = Parameters();
            block = builder.Subgraph(carried, () =>
            {
                var (next, results) = body(carried[0], mayStop ? carried[1] : always, carried[Own..]);
                return [carried[0] + 1, next?.Reshape() ?? always, .. results];
            });
            bool widened = Widen(shapes, carried, block.Outputs);
            bool stops = !IsTrue(block.Outputs[1]);
            bool isSettled = !widened && (mayStop || !stops);
            if (isSettled)
            {
                break;
            }

            varies |= widened;
            mayStop |= stops;
        }

        Tensor[] tested = Parameters(), rows = block.Outputs[start.Length..];
        Block condition = builder.Subgraph(tested, () => [mayStop ? tested[1] : always]);
        Expr? limit = count is null ? null : Expr.Max(count, 0), length = mayStop ? null : limit;
        Expr?[][] rowShapes = Array.ConvertAll(rows, row => Array.ConvertAll(row.Shape, block.Outside));
        IEnumerable<(DType, Expr?[])> stacks = rows.Select((row, i) => (row.DType, (Expr?[])[length, .. rowShapes[i]]));
        return builder.Emit(
            varies || rows.Length > 0 || block.ReadsData ? DynamicOps.Loop : ControlOps.WhileLoop,
            start,
            [.. start.Select((value, i) => (value.DType, shapes[i])), .. stacks],
            [("max_iterations", limit), .. rows.SelectMany((row, i) => EmptyStack(i, row.DType, rowShapes[i]))],
            [condition, block])[Own..];

        Tensor[] Parameters() => [.. start.Select((value, i) => new Tensor(builder, value.DType, shapes[i]))];
    }

    private static bool IsTrue(Tensor flag) => flag.Elements is [{ Constant: 1 }];

    /// <summary>Forgets each length that an iteration may change, and says whether there was one.</summary>
    private static bool Widen(Expr?[][] shapes, Tensor[] carried, Tensor[] next)
    {
        Require(next.Length >= carried.Length, $"its body gives {next.Length - Own} values, but {carried.Length - Own} are carried.");
        bool widened = false;
        for (int i = 0; i < carried.Length; i++)
        {
            Require(
                next[i].DType == carried[i].DType && next[i].Rank == carried[i].Rank,
                $"its body changes the dtype or the number of axes of {(i < Own ? "the condition" : $"carried value {i - Own}")}.");
            for (int axis = 0; axis < carried[i].Rank; axis++)
            {
                if (shapes[i][axis] is not null && next[i].Shape[axis] != carried[i].Shape[axis])
                {
                    shapes[i][axis] = null;
                    widened = true;
                }
            }
        }

        return widened;
    }

    /// <summary>The attributes that describe a stack after no iteration.</summary>
    private static (string, object?)[] EmptyStack(int index, DType dtype, Expr?[] row) =>
    [
        (FormattableString.Invariant($"shape{index}"), Array.ConvertAll(row, length => length ?? 0)),
        (FormattableString.Invariant($"dtype{index}"), dtype),
    ];
}
