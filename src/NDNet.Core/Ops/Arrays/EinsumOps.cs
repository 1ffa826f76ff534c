using System.Numerics;
using NDNet.Storage;

namespace NDNet.Ops;

internal static class EinsumOps
{
    public static readonly Op Einsum = new EinsumOp();
}

/// <summary>
/// A sum of products. Attributes: labels, a number below 64 for each axis of each input in turn, and output, those of the result's
/// axes. No array has a label twice, and a length of 1 broadcasts. The order of the products is picked only in lowering, so a file
/// runs at any lengths in the order that suits them.
/// </summary>
internal sealed class EinsumOp() : Op("einsum", new Arity(1, MostInputs))
{
    public const int MostInputs = 64, MostLabels = 64;

    public static Attributes Of(IEnumerable<int[]> inputs, int[] output) =>
        new(("labels", inputs.SelectMany(labels => labels).ToArray()), ("output", output));

    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        if (Array.Exists(x, input => input.Shape.Size == 0))
        {
            return [e.Fill(e.Temp(y[0]), 0)];
        }

        // An axis of length 1 adds nothing to a sum, and without it nothing needs broadcasting.
        Spec[] specs = Array.ConvertAll(x, input => input.Spec);
        var (labels, output) = Read(specs, a);
        int[] lengths = Lengths(specs, labels);
        output = Array.FindAll(output, label => lengths[label] > 1);
        List<Factor> factors = [.. x.Select((input, i) => new Factor(
            input.View([.. input.Shape.Where(length => length > 1)]), [.. labels[i].Where((_, axis) => input.Shape[axis] > 1)]))];
        var order = new ContractionOrder(lengths, SetOf(output));
        for (int i = 0; i < factors.Count; i++)
        {
            factors[i] = factors[i].SumDownTo(e, order.NeededBeyond(Sets(), i, i));
        }

        while (factors.Count > 1)
        {
            var (first, second) = order.NextPair(Sets());
            ulong kept = order.NeededBeyond(Sets(), first, second);

            // A product writes the second factor's axes last.
            bool swaps = output.Length > 0 && !factors[second].Labels.Contains(output[^1]);
            factors[first] = Contract(e, factors[swaps ? second : first], factors[swaps ? first : second], kept, lengths);
            factors.RemoveAt(second);
        }

        Operand result = factors[0].Along(output).View(y[0].Shape);
        return [result.Slot == x[0].Slot ? e.Clone(result) : result];

        ulong[] Sets() => [.. factors.Select(factor => SetOf(factor.Labels))];
    }

    /// <summary>Each input's gradient is the same sum with the result's gradient in that input's place.</summary>
    public override void Gradient(Backward b)
    {
        var (labels, output) = Read([.. b.Inputs], b.Attributes);
        foreach (int input in Axes.Range(labels.Length))
        {
            b.Give(input, () =>
            {
                int[] others = Array.FindAll(Axes.Range(labels.Length), other => other != input), own = labels[input];
                int[][] given = [output, .. others.Select(other => labels[other])];
                Shape shape = b.Inputs[input].Shape;
                int[] varying = [.. own.Where((label, axis) => shape[axis] != 1 && Array.Exists(given, list => list.Contains(label)))];
                Term sum = b.Grad.Apply(this, Of(given, varying), [.. others.Select(b.Input)]);
                return sum.Reshape([.. own.Select(label => Array.IndexOf(varying, label) is >= 0 and var at ? sum.Shape[at] : 1)])
                    .BroadcastTo(shape);
            });
        }
    }

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        var (labels, output) = Read(x, a);
        int[] lengths = Lengths(x, labels);
        return [new(Common(x, Domain.Number), Array.ConvertAll(output, label => lengths[label]))];
    }

    private static ulong SetOf(int[] labels) => labels.Aggregate(0UL, (set, label) => set | 1UL << label);

    private static (int[][] Inputs, int[] Output) Read(Spec[] x, Attributes a)
    {
        int[] all = a.Sizes("labels", x.Sum(input => input.Rank), 0), output = a.Sizes("output", a.List("output").Length, 0);
        int[][] inputs = new int[x.Length][];
        for (int i = 0, start = 0; i < x.Length; i++)
        {
            inputs[i] = all[start..(start + x[i].Rank)];
            start += x[i].Rank;
        }

        Require(
            Array.TrueForAll(inputs, IsValid) && IsValid(output) && (SetOf(output) & ~SetOf(all)) == 0,
            $"each array needs distinct labels below {MostLabels}, and the result's must be among the inputs'.");
        return (inputs, output);

        static bool IsValid(int[] labels) =>
            Array.TrueForAll(labels, label => label < MostLabels) && BitOperations.PopCount(SetOf(labels)) == labels.Length;
    }

    /// <summary>The length that goes with each label.</summary>
    private static int[] Lengths(Spec[] x, int[][] labels)
    {
        int[] lengths = new int[MostLabels];
        Array.Fill(lengths, 1);
        for (int i = 0; i < x.Length; i++)
        {
            for (int axis = 0; axis < x[i].Rank; axis++)
            {
                int label = labels[i][axis], length = x[i].Shape[axis];
                Require(
                    length == 1 || lengths[label] == 1 || length == lengths[label],
                    $"axis {axis} of operand {i}, of shape {x[i].Shape}, "
                    + $"does not match the length {lengths[label]} that its index has already.");
                lengths[label] = length == 1 ? lengths[label] : length;
            }
        }

        return lengths;
    }

    /// <summary>Multiplies two factors, and sums over the labels that they share and that are not kept.</summary>
    private static Factor Contract(Emitter e, Factor left, Factor right, ulong kept, int[] lengths)
    {
        // Labels go in the order of memory, in which merging their axes is most often a view.
        int[] inLeft = left.LabelsByStride(), inRight = right.LabelsByStride();
        int[] batch = Array.FindAll(inLeft, label => inRight.Contains(label) && (kept >> label & 1) != 0);
        int[] rows = [.. inLeft.Except(inRight)], columns = [.. inRight.Except(inLeft)], depth = [.. inLeft.Except([.. batch, .. rows])];
        int[] all = [.. batch, .. rows, .. columns];
        Operand product = depth.Length == 0
            ? e.Apply(ArithmeticOps.Multiply, left.Along(all), right.Along(all))
            : e.Apply(MatMulOps.MatMul, Matrices(left, rows, depth), Matrices(right, depth, columns));
        return new(product.View(ShapeOf(all)), all);

        Shape ShapeOf(int[] labels) => Array.ConvertAll(labels, label => lengths[label]);

        Operand Matrices(Factor factor, int[] down, int[] across)
        {
            Shape shape = [.. ShapeOf(batch), Shape.Length(ShapeOf(down).Size), Shape.Length(ShapeOf(across).Size)];
            Operand ordered = factor.Along([.. batch, .. down, .. across]);
            return (ordered.Layout.Reshape(shape) is null ? e.Arrange(ordered) : ordered).View(shape);
        }
    }

    /// <summary>An array, and the label of each of its axes.</summary>
    private sealed class Factor(Operand data, int[] labels)
    {
        public int[] Labels => labels;

        public int[] LabelsByStride() => Array.ConvertAll(data.Layout.Order(), axis => labels[axis]);

        /// <summary>A view with an axis for each of some labels, of length 1 for one that this lacks.</summary>
        public Operand Along(int[] wanted)
        {
            int[] axes = Array.ConvertAll(wanted, label => Array.IndexOf(labels, label));
            return data.Permute(Array.FindAll(axes, axis => axis >= 0))
                .View(Array.ConvertAll(axes, axis => axis < 0 ? 1 : data.Shape[axis]));
        }

        public Factor SumDownTo(Emitter e, ulong needed)
        {
            int[] summed = Array.FindAll(Axes.Range(labels.Length), axis => (needed >> labels[axis] & 1) == 0);
            return summed.Length == 0 ? this : new(
                e.Apply(ReductionOps.Sum, new Attributes(("axes", summed)), data),
                Array.FindAll(labels, label => (needed >> label & 1) != 0));
        }
    }
}
