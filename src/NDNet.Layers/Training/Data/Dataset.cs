using System.IO.Hashing;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>Inputs and targets with one example in each row. Only a batch at a time is ever copied.</summary>
internal sealed class Dataset : IData
{
    public Dataset(Arguments inputs, NDarray[] targets)
        : this([.. inputs.Arrays.Concat(targets).Select(Column.Of)], targets.Length, inputs.Names)
    {
    }

    /// <param name="columns">The inputs, then the targets.</param>
    /// <param name="targets">How many targets there are.</param>
    /// <param name="names">The inputs' names, if they go by name.</param>
    public Dataset(Column[] columns, int targets, string[]? names)
    {
        Columns = columns;
        Targets = targets;
        Names = names;
        Require(targets > 0, $"A target is needed.");
        Require(
            columns.Length > targets
                && Array.TrueForAll(columns, column => column.Spec.Rank > 0 && column.Spec.Shape[0] == columns[0].Spec.Shape[0]),
            $"The inputs and targets must have the same number of rows, "
            + $"but their shapes are {string.Join(", ", columns.Select(column => column.Spec.Shape))}.");
        Rows = columns[0].Spec.Shape[0];
    }

    public Column[] Columns { get; }

    public int Rows { get; }

    public int Targets { get; }

    /// <summary>Whether the last of the targets holds sample weights.</summary>
    public bool IsWeighted { get; private init; }

    public string[]? Names { get; }

    /// <summary>Each column's name, dtype and shape, as a checkpoint stores and compares them.</summary>
    public string Description =>
        string.Join(", ", Columns.Select((column, i) => (i < Names?.Length ? $"{Names[i]}: " : "") + column.Spec))
        + (IsWeighted ? " as sample_weight" : "");

    public Dataset WithWeights(Column weights)
    {
        Require(!IsWeighted, $"sample_weight is given twice.");
        SampleWeights.RequireShape(weights.Spec.Shape, Rows);
        return new([.. Columns, weights], Targets + 1, Names) { IsWeighted = true };
    }

    /// <summary>Reads any sample weights of a whole data set, to refuse bad ones before the work begins.</summary>
    public Dataset Checked()
    {
        bool anyCounts = !IsWeighted || Rows == 0;
        foreach (var (start, weights) in IsWeighted ? Columns[^1].Chunks() : [])
        {
            anyCounts |= SampleWeights.Check(weights.Value, start);
        }

        Require(anyCounts, $"sample_weight is zero for every row, so there is nothing to learn or to measure.");
        return this;
    }

    /// <summary>A range of the rows, as they stand or in the given order.</summary>
    public Batch Read(Range rows, RowOrder? order = null)
    {
        using Ledger.DeferScope warm = Ledger.Defer();
        NDarray? indices = order?.Indices(rows);
        return new(Array.ConvertAll(Columns, column => column.Read(rows, indices).Value), Targets, Names, IsWeighted);
    }

    /// <summary>Feeds the elements to a hash, and pauses after each chunk.</summary>
    /// <param name="hash">What takes them.</param>
    /// <param name="chunks">The most to read of each column.</param>
    public IEnumerable<int> Feed(XxHash128 hash, int chunks)
    {
        foreach (var (start, rows) in Columns.SelectMany(column => column.Chunks().Take(chunks)))
        {
            RawBytes.ForEach(rows.Value, hash.Append);
            yield return start;
        }
    }
}
