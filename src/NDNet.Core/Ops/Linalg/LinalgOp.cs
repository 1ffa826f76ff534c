using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

/// <summary>
/// An op that runs a <see cref="MatrixRoutine"/> on each matrix in the last two axes; those before them broadcast. It computes in
/// float64, as NumPy does, and only on the processor.
/// </summary>
/// <param name="name">Its name.</param>
/// <param name="routine">What it runs.</param>
/// <param name="shapes">Validates the inputs' matrices, and gives the last axes of each result: two, one or none.</param>
/// <param name="gradient">Its gradient.</param>
/// <param name="inputs">How many inputs it takes.</param>
/// <param name="results">How many results it has.</param>
/// <param name="spare">How many more copies of the first matrix the routine needs, beside one of each input and result.</param>
/// <param name="stored">Whether a file can hold it.</param>
internal sealed class LinalgOp(
    string name, MatrixRoutine routine, Func<Shape[], Attributes, Shape[]> shapes, Action<Backward> gradient, int inputs = 1,
    int results = 1, int spare = 0, bool stored = true) : Op(name, inputs, stored)
{
    public override int Results => results;

    /// <summary>Whether it solves A·X = B, where each column of X depends on that of B alone.</summary>
    public bool IsSystem { get; init; }

    public override void Gradient(Backward b) => gradient(b);

    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Shape batch = Batch(Array.ConvertAll(x, input => input.Spec)), first = x[0].Shape[^2..];
        if (IsSystem && batch.Size > 1 && x[0].Shape[..^2].Size == 1)
        {
            return [SolveTogether(e, x[0].View(first), x[1].BroadcastTo(y[0].Shape))];
        }

        var operands = new List<Operand>();
        var matrices = new List<(int Rows, int Columns)>();
        foreach (Spec result in y)
        {
            Shape own = [1, 1, .. result.Shape[batch.Count..]];
            operands.Add(e.Temp(result with { DType = DType.Float64 }));
            matrices.Add((own[^2], own[^1]));
        }

        foreach (Operand input in x)
        {
            operands.Add(e.Arrange(Convert(e, input, DType.Float64).BroadcastTo([.. batch, .. input.Shape[^2..]])));
            matrices.Add((input.Shape[^2], input.Shape[^1]));
        }

        // Beside whole matrices there are a few blocks of vectors. Each part needs all that, so large matrices get fewer parts.
        long vectors = 3L * Math.Min(Math.Min(first[0], first[1]), Reflectors.BlockSize) + 8, elements = spare * first.Size;
        elements += matrices.Sum(matrix => (long)matrix.Rows * matrix.Columns) + vectors * ((long)first[0] + first[1]);
        long scratch = MatrixScratch.RoomFor(elements);
        int workspaces = (int)Math.Min(batch.Size, Math.Clamp((1 << 24) / scratch, 1, 32));
        var kernel = new MatrixBatchKernel(routine, [.. matrices], results, batch.Size, workspaces, scratch);
        e.Run(kernel, [.. operands, e.Temp(DType.Float64, workspaces, scratch / 8, 8)]);
        return [.. operands.Take(results).Select(result => Convert(e, result, y[0].DType))];
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        foreach (Spec input in x)
        {
            Require(input.Rank >= 2, $"expected a matrix or a stack of them, got shape {input.Shape}.");
        }

        DType dtype = Common(x, Domain.Float);
        Shape batch = Batch(x);
        return Array.ConvertAll(shapes(Array.ConvertAll(x, input => input.Shape), a), own => new Spec(dtype, [.. batch, .. own]));
    }

    private static Shape Batch(Spec[] x) => Axes.Broadcast(x[0].Shape[..^2], x[^1].Shape[..^2]);

    private static Operand Convert(Emitter e, Operand x, DType dtype) =>
        x.DType == dtype ? x : e.Apply(ConversionOps.AsType, new Attributes(("dtype", dtype)), x);

    /// <summary>Systems that share their matrix are the columns of one, so that it is factored once.</summary>
    private Operand SolveTogether(Emitter e, Operand matrix, Operand sides)
    {
        int[] order = [sides.Rank - 2, .. Axes.Range(sides.Rank - 2), sides.Rank - 1];
        Operand rows = sides.Permute(order);
        Operand solution = e.Apply(this, matrix, e.Reshape(rows, Shape.From([rows.Shape[0], rows.Shape[1..].Size])));
        return solution.View(rows.Shape).Permute(Axes.Inverse(order));
    }
}
