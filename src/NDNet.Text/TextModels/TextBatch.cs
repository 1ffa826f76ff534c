using System.Numerics;
using NDNet.Layers;

namespace NDNet.Text;

/// <summary>Texts that go through the model together.</summary>
/// <param name="Texts">Their places among all the texts of a call.</param>
/// <param name="Rows">How many rows the arrays have. Any beyond the texts repeat the last one.</param>
/// <param name="Steps">How many tokens each row is padded to.</param>
internal sealed record TextBatch(int[] Texts, int Rows, int Steps)
{
    /// <summary>
    /// Puts texts of like length together, longest first. Each new shape costs a plan, so the rows are a power of two, and the steps
    /// are one of four lengths in each doubling.
    /// </summary>
    /// <param name="lengths">Each text's number of tokens.</param>
    /// <param name="inputs">What the model takes.</param>
    /// <param name="maxLength">Null if the model's limit is unknown. No row is then longer than the longest text.</param>
    /// <param name="maxTokens">The most in a batch of several texts.</param>
    public static IEnumerable<TextBatch> Split(int[] lengths, ModelInputs inputs, int? maxLength, int maxTokens)
    {
        int[] order = [.. Enumerable.Range(0, lengths.Length).OrderByDescending(text => lengths[text])];
        for (int start = 0; start < order.Length;)
        {
            int steps = StepsFor(lengths[order[start]]);
            int most = Math.Min(Math.Max(maxTokens / steps, inputs.Rows.Least ?? 1), inputs.Rows.Greatest ?? int.MaxValue);
            int alike = order.Skip(start).Take(Math.Max(most, 1)).TakeWhile(text => MayShare(StepsFor(lengths[text]), steps)).Count();
            int rows = Math.Max(1 << BitOperations.Log2((uint)alike), inputs.Rows.Least ?? 1);
            int[] texts = order[start..(start + Math.Min(rows, alike))];
            yield return new(texts, rows, steps);
            start += texts.Length;
        }

        int StepsFor(int length) =>
            AtLeast(inputs.Steps, inputs.IgnoresPadding ? Math.Min(RoundUp(length), maxLength ?? lengths[order[0]]) : length);

        bool MayShare(int own, int steps) => own == steps || (inputs.IgnoresPadding && own >= steps - steps / 4);
    }

    /// <summary>All the texts in their order, padded to the longest.</summary>
    public static TextBatch Whole(int[][] ids, ModelInputs inputs) => new(
        [.. Enumerable.Range(0, ids.Length)], ids.Length, AtLeast(inputs.Steps, ids.Select(row => row.Length).DefaultIfEmpty(1).Max()));

    /// <summary>The padded ids, and a mask that is 1 for each token.</summary>
    public (NDarray Ids, NDarray Mask) Pad(int[][] ids, int padId)
    {
        long size = (long)Rows * Steps;
        Require(size <= Array.MaxLength, $"TextModel: {Rows} texts of {Steps} tokens are too many for one array. Encode them in parts.");
        long[] padded = new long[size], mask = new long[size];
        Array.Fill(padded, padId);
        for (int row = 0; row < Rows; row++)
        {
            foreach (var (step, id) in ids[Texts[Math.Min(row, Texts.Length - 1)]].Index())
            {
                padded[row * Steps + step] = id;
                mask[row * Steps + step] = 1;
            }
        }

        return (ND.Array<long>(padded.AsSpan(), [Rows, Steps]), ND.Array<long>(mask.AsSpan(), [Rows, Steps]));
    }

    private static int AtLeast(AxisRange range, int length) => Math.Max(length, range.Least ?? 1);

    private static int RoundUp(int length)
    {
        int step = Math.Max(8, (1 << BitOperations.Log2((uint)length)) / 4);
        return (length + step - 1) / step * step;
    }
}
