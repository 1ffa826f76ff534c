using System.IO.Hashing;
using System.Text;
using NDNet.Autograd;
using NDNet.Ops;

namespace NDNet.Layers;

/// <summary>
/// A first layer that is made from a table. It scales numbers, fills and flags missing ones, and embeds categories and text. A saved
/// model keeps its columns and vocabularies, and so takes <see cref="TableRows"/>.
/// </summary>
/// <remarks>
/// Its input is what <see cref="TableRows.Encode"/> gives. Its output has (x − mean) / std for each column of numbers, with 0 for a
/// missing one; then a flag for each such column that had missing values; then an embedding for each column of categories.
/// </remarks>
public sealed class TableEncoder : Layer, ITableInput
{
    private const int MaxDefaultDim = 32;

    private readonly TableSchema _schema;
    private readonly TableEncoderOptions _options;

    /// <param name="table">The rows to train on, without their target.</param>
    /// <param name="options">Which categories to keep, and how wide their embeddings are.</param>
    public TableEncoder(TableRows table, TableEncoderOptions? options = null)
        : this(ColumnProfile.Of(table ?? throw new ArgumentNullException(nameof(table)), options = Checked(options ?? new())), options)
    {
    }

    internal TableEncoder(ColumnProfile[] profiles, TableEncoderOptions options)
    {
        using OpContext.Scope eager = Recorder.Use(null);
        _schema = new(Array.ConvertAll(profiles, profile => profile.Column));
        _options = options;
        AddBuffer("mean", ND.Wrap(Array.ConvertAll(profiles, profile => profile.Mean)));
        AddBuffer("std", ND.Wrap(Array.ConvertAll(profiles, profile => profile.Std)));
        for (int place = 0; place < Columns.Count; place++)
        {
            if (Columns[place].Categories is not { Count: int count })
            {
                OutFeatures += Columns[place].HasFlag ? 2 : 1;
                continue;
            }

            // Each column starts with the variance of one number. Missing and unseen, which training may never meet, start neutral.
            int width = EmbeddingDim ?? Math.Clamp((int)Math.Ceiling(2 * Math.Sqrt(count)), 1, MaxDefaultDim);
            double bound = Math.Sqrt(3.0 / width);
            NDarray known = ND.Random.Uniform([count, width], -bound, bound, DType.Float32);
            AddParameter(EmbeddingName(place), ND.Concat([ND.Zeros([Vocabulary.FirstId, width], DType.Float32), known]));
            OutFeatures += width;
        }
    }

    /// <summary>The columns that it takes.</summary>
    public IReadOnlyList<TableColumn> Columns => _schema.Columns;

    /// <summary>The width of its output: what the next layer must take.</summary>
    public int OutFeatures { get; }

    /// <inheritdoc cref="TableEncoderOptions.Categories"/>
    public IReadOnlyList<string> Categories => _options.Categories;

    /// <inheritdoc cref="TableEncoderOptions.EmbeddingDim"/>
    public int? EmbeddingDim => _options.EmbeddingDim;

    /// <inheritdoc cref="TableEncoderOptions.MinFrequency"/>
    public int MinFrequency => _options.MinFrequency;

    /// <inheritdoc cref="TableEncoderOptions.MaxCategories"/>
    public int MaxCategories => _options.MaxCategories;

    TableSchema ITableInput.Schema => _schema;

    internal override bool IsBuiltIn => true;

    /// <summary>The hash keeps a checkpoint from resuming with other columns or categories of the same number.</summary>
    internal override FormattableString Settings =>
        $"{Columns.Count}, {OutFeatures}, columns={XxHash32.HashToUInt32(Encoding.UTF8.GetBytes(_schema.ToJson().ToJsonString())):x8}";

    /// <summary>An example for saving that holds nobody's row: one that is typical, one that is not, and one with nothing in it.</summary>
    internal NDarray MadeUpRows()
    {
        double[] mean = State("mean").AsType<double>().ToArray(), std = State("std").AsType<double>().ToArray();
        int width = Columns.Count;
        double[] cells = new double[3 * width];
        for (int place = 0; place < width; place++)
        {
            int? lastId = Vocabulary.UnseenId + Columns[place].Categories?.Count;
            cells[place] = lastId ?? mean[place];
            cells[width + place] = lastId is null ? mean[place] + std[place] : Vocabulary.UnseenId;
            cells[(2 * width) + place] = lastId is null ? double.NaN : Vocabulary.MissingId;
        }

        return ND.Wrap(cells, [3, width]);
    }

    /// <inheritdoc/>
    protected override NDarray Compute(NDarray x)
    {
        Require(
            x.Rank > 0 && x.Shape[^1] == Columns.Count,
            $"TableEncoder: expected a table, or encoded rows of shape (…, {Columns.Count}), got an array of shape {x.Shape}.");
        NDarray mean = State("mean");
        x = x.AsType(mean.DType);
        NDarray isMissing = x.IsNaN();
        NDarray filled = ND.Where(isMissing, mean, x);
        List<NDarray> features =
        [
            .. Runs((filled - mean) / State("std"), column => column.Categories is null),
            .. Runs(isMissing, column => column.HasFlag).Select(flags => flags.AsType(mean.DType)),
        ];
        for (int place = 0; place < Columns.Count; place++)
        {
            if (Columns[place].Categories is not null)
            {
                NDarray ids = filled.At(Subscript.Ellipsis, place).AsType(DType.Int64);
                features.Add(NDarray.Apply(EmbeddingOps.Embedding, Attributes.None, State(EmbeddingName(place)).Value, ids.Value));
            }
        }

        return ND.Concat(features, axis: -1);
    }

    private static string EmbeddingName(int place) => FormattableString.Invariant($"embedding_{place}");

    private static TableEncoderOptions Checked(TableEncoderOptions options)
    {
        Require(options.Categories is not null, $"TableEncoder: categories cannot be null.");
        Require(options.EmbeddingDim is null or > 0, $"TableEncoder: embedding_dim must be positive, got {options.EmbeddingDim}.");
        Require(options.MinFrequency > 0, $"TableEncoder: min_frequency must be positive, got {options.MinFrequency}.");
        Require(
            options.MaxCategories is > 0 and <= Vocabulary.MaxCategories,
            $"TableEncoder: max_categories must be from 1 to {Vocabulary.MaxCategories}, got {options.MaxCategories}.");
        return options with { Categories = [.. options.Categories] };
    }

    /// <summary>The chosen columns of an array, as a view for each run of neighbours.</summary>
    private IEnumerable<NDarray> Runs(NDarray array, Predicate<TableColumn> isChosen)
    {
        int start = 0;
        for (int end = 0; end <= Columns.Count; end++)
        {
            if (end < Columns.Count && isChosen(Columns[end]))
            {
                continue;
            }

            if (start < end)
            {
                yield return array.At(Subscript.Ellipsis, start..end);
            }

            start = end + 1;
        }
    }
}
