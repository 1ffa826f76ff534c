using NDNet.Autograd;
using NDNet.Ops;

namespace NDNet;

public static partial class ND
{
    /// <summary>
    /// A sum of products in Einstein's notation, as in <c>Einsum("bij,bjk->bik", a, b)</c>. It runs as matrix products, in the order
    /// that suits the lengths.
    /// </summary>
    /// <param name="subscripts">
    /// A letter for each axis of each operand. Letters that the result lacks are summed over, and one that an operand repeats takes its
    /// diagonal. <c>...</c> stands for further axes. Without <c>-></c>, the result has those, and then in alphabetical order the
    /// letters that occur once. A length of 1 broadcasts.
    /// </param>
    /// <param name="operands">At most 64 arrays.</param>
    public static NDarray Einsum(string subscripts, params NDarray[] operands) => EinsumInto(subscripts, operands, null);

    /// <inheritdoc cref="Einsum(string, NDarray[])"/>
    public static NDarray<T> Einsum<T>(string subscripts, params NDarray<T>[] operands)
        where T : unmanaged => EinsumInto(subscripts, operands, null).As<T>();

    internal static NDarray EinsumInto(string subscripts, NDarray[] operands, NDarray? destination) => Named("einsum", () =>
    {
        ArgumentNullException.ThrowIfNull(subscripts);
        Require(operands is { Length: > 0 and <= EinsumOp.MostInputs }, $"expected from 1 to {EinsumOp.MostInputs} operands.");
        DType dtype = Promotion.Common(operands), computed = dtype == DType.Bool ? DType.Int64 : dtype;
        var (labels, output) = EinsumSubscripts.Parse(subscripts, System.Array.ConvertAll(operands, operand => operand.Shape));
        var inputs = new Value[operands.Length];
        for (int i = 0; i < inputs.Length; i++)
        {
            inputs[i] = WithoutRepeats(operands[i].AsType(computed), labels[i]).Value;
        }

        NDarray sum = NDarray.Apply(EinsumOps.Einsum, EinsumOp.Of(labels.Select(list => list.ToArray()), output), inputs).AsType(dtype);
        return destination is null ? sum : Promotion.Apply(ConversionOps.Copy, Attributes.None, destination, sum.Value);
    });

    /// <summary>Takes the diagonal of each two axes that have the same label, and changes the labels to match.</summary>
    private static NDarray WithoutRepeats(NDarray x, List<int> labels)
    {
        while (labels.FindIndex(label => labels.IndexOf(label) != labels.LastIndexOf(label)) is >= 0 and var first)
        {
            int label = labels[first], second = labels.LastIndexOf(label);
            Require(
                x.Shape[first] == x.Shape[second],
                $"an index that an operand repeats needs axes of one length, got {x.Shape[first]} and {x.Shape[second]}.");
            x = DiagonalOf(x, first, second, Arange(x.Shape[first]));
            labels.RemoveAt(second);
            labels.RemoveAt(first);
            labels.Add(label);
        }

        return x;
    }
}
