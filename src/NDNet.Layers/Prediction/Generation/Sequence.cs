using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>One row of a generation: its prompt and the ids that have followed, and how many of them the model has taken in.</summary>
internal sealed class Sequence
{
    /// <summary>A generation that may stop early takes room for no more new ids than this in advance.</summary>
    private const int MostReserved = 1024;

    private Sequence(int row, ReadOnlySpan<long> prompt, int maxNewTokens)
    {
        Row = row;
        PromptLength = prompt.Length;
        Ids = new(prompt.Length + Math.Min(maxNewTokens, MostReserved));
        Ids.AddRange(prompt);
        IsFinished = maxNewTokens == 0;
    }

    public int Row { get; }

    public int PromptLength { get; }

    public List<long> Ids { get; }

    /// <summary>How many of the ids the model's state holds.</summary>
    public int Fed { get; set; }

    public bool IsFinished { get; set; }

    /// <summary>How many ids the model has yet to take in before it can give the next.</summary>
    public int Pending => IsFinished ? 0 : Ids.Count - Fed;

    public int NewCount => Ids.Count - PromptLength;

    /// <summary>Validates the prompts, and copies them.</summary>
    /// <param name="ids">Integers of shape (time,) or (batch, time).</param>
    /// <param name="options">Has their lengths.</param>
    public static Sequence[] Of(NDarray ids, GenerationOptions options)
    {
        Require(Promotion.Given(ids).Rank is 1 or 2, $"generate: expected ids of shape (time,) or (batch, time), got {ids.Shape}.");
        int batch = ids.Rank == 1 ? 1 : ids.Shape[0], steps = ids.Shape[^1];
        Require(steps > 0, $"generate: a prompt needs at least one id, such as the model's start token.");
        long[] all = Wholes(ids, "ids"), lengths = [.. Enumerable.Repeat<long>(steps, batch)];
        if (options.Lengths is { } given)
        {
            Require(
                given.Rank <= 1 && given.Size == batch,
                $"generate: expected a length for each of the {batch} prompts, got shape {given.Shape}.");
            lengths = Wholes(given, "lengths");
        }

        return Array.ConvertAll(Axes.Range(batch), row =>
        {
            Require(
                lengths[row] >= 1 && lengths[row] <= steps,
                $"generate: each length must be from 1 to the {steps} ids of a row, but row {row} has {lengths[row]}.");
            return new Sequence(row, all.AsSpan(row * steps, (int)lengths[row]), options.MaxNewTokens);
        });
    }

    private static long[] Wholes(NDarray array, string name) => array.DType.IsInteger() || array.Size == 0
        ? array.AsType<long>().ToArray()
        : throw Errors.Type($"generate: {name} must be integers, got {array.DType.Name()}.");
}
