using Microsoft.Extensions.AI;
using NDNet.IO;
using NDNet.Layers;

namespace NDNet.Text;

/// <summary>
/// A model with its tokenizer: from strings to embeddings, classes or more text. It pads, truncates and batches by itself, and its
/// results follow the model when that is trained. Threads may share one.
/// </summary>
public sealed partial class TextModel
{
    private readonly TextSettings _settings;
    private readonly PredictorOptions _execution;
    private ModelRunner _runner;

    /// <param name="model">
    /// Any model of token ids, of shape (batch, time). It is also given those of attention_mask (or mask), token_type_ids, position_ids
    /// and lengths that it has inputs for. Its first output counts.
    /// </param>
    /// <param name="tokenizer">The one that it was trained with.</param>
    /// <param name="options">The pooling, the labels, the longest length and the device.</param>
    public TextModel(Layer model, Tokenizer tokenizer, TextModelOptions? options = null)
        : this(Narrowed(model, options), tokenizer, TextSettings.For(tokenizer).With(PretrainedModel.Describe(model)), options ?? new())
    {
    }

    private TextModel(Layer model, Tokenizer tokenizer, TextSettings settings, TextModelOptions options)
    {
        Tokenizer = tokenizer;
        _settings = settings.With(options);
        _execution = new() { Device = options.Device ?? Device.Cpu, Threads = options.Threads };
        _ = Kernels.Workers.Check(options.Threads ?? 1);
        _runner = new(model, _settings, _execution);

        // Fails now if the special tokens alone do not fit.
        _ = tokenizer.Encode("", MaxLength);
    }

    /// <summary>The layers, to train or to replace. Calls that are under way keep the ones that they began with.</summary>
    public Layer Model
    {
        get => Volatile.Read(ref _runner).Model;
        set => Volatile.Write(ref _runner, new(value, _settings, _execution));
    }

    /// <summary>Turns texts into the model's ids.</summary>
    public Tokenizer Tokenizer { get; }

    /// <summary>The names of the classes, in the order of <see cref="Classify"/>'s columns; null if there are none.</summary>
    public IReadOnlyList<string>? Labels => _settings.Labels;

    /// <summary>How <see cref="Embed"/> makes one vector of a text's tokens.</summary>
    public Pooling Pooling => _settings.Pooling;

    /// <summary>Whether <see cref="Embed"/> scales each vector to length 1.</summary>
    public bool Normalize => _settings.Normalize;

    /// <summary>The most tokens that a text keeps, special ones included; null if no limit is known.</summary>
    public int? MaxLength => Volatile.Read(ref _runner).MaxLength;

    /// <summary>Loads a Hugging Face folder, with any sentence-transformers modules, or a file from <see cref="Save(string)"/>.</summary>
    /// <param name="path">Nothing is downloaded.</param>
    /// <param name="options">With labels, a model that has none, or a folder's model that has others, gets a new head to train.</param>
    /// <exception cref="InvalidDataException">A file is damaged, or has something that is not supported.</exception>
    public static TextModel Load(string path, TextModelOptions? options = null)
    {
        ArgumentException.ThrowIfNullOrEmpty(path);
        options ??= new();
        if (Directory.Exists(path))
        {
            var (model, tokenizer, settings) = TextModelFolder.Load(path, options);
            return new(model, tokenizer, settings, options);
        }

        if (!Path.Exists(path))
        {
            throw new FileNotFoundException($"There is no file or folder {path}. NDNet downloads nothing: fetch the model first.", path);
        }

        Layer loaded = ModelFile.Load(path);
        return Source.Within(path, () => FromFile(loaded, options));
    }

    /// <summary>As <see cref="Load(string, TextModelOptions?)"/>, from a file's bytes.</summary>
    public static TextModel Load(Stream stream, TextModelOptions? options = null) => FromFile(ModelFile.Load(stream), options ?? new());

    /// <summary>Saves the graph, weights, tokenizer and settings as one file, which <see cref="ModelFile"/> opens too.</summary>
    /// <remarks>Its sample is made up, so it holds none of your texts.</remarks>
    public void Save(string path)
    {
        var (model, examples, options) = ToSave();
        ModelFile.Save(model, path, examples, options);
    }

    /// <summary>As <see cref="Save(string)"/>, to a stream.</summary>
    public void Save(Stream stream)
    {
        ArgumentNullException.ThrowIfNull(stream);
        var (model, examples, options) = ToSave();
        var (tensors, fields) = ModelWriter.Pack(model, examples, options);
        Safetensors.Write(stream, tensors, fields);
    }

    /// <summary>The model's inputs for a <see cref="Trainer"/> or a <see cref="Predictor"/>: a row for each text, padded.</summary>
    public IReadOnlyList<NDarray> Encode(params IEnumerable<string> texts) => EncodeNamed(texts).Arrays;

    /// <summary>Each label's place in <see cref="Labels"/>: the targets for a <see cref="Trainer"/>.</summary>
    public NDarray<long> LabelIds(params IEnumerable<string> labels)
    {
        ArgumentNullException.ThrowIfNull(labels);
        Require(Labels is not null, $"TextModel: there are no labels. Give them when you load the model.");
        var ids = Labels.Index().ToDictionary(label => label.Item, label => (long)label.Index);
        return ND.Wrap(labels.Select((label, row) => label is not null && ids.TryGetValue(label, out long id) ? id : throw Errors.Value(
            $"The label {Names.Quote(label)}, in row {row}, is none of the model's: {TextSettings.Listed(Labels)}.")).ToArray());
    }

    /// <summary>A vector for each text, of shape (texts, features).</summary>
    public NDarray<float> Embed(params IEnumerable<string> texts) => BeginEmbedding(texts).Finish();

    /// <summary>Each class's probability for each text, of shape (texts, classes).</summary>
    /// <remarks>They are a softmax, or sigmoids for a multi-label model and for a single logit. A regression gives its values.</remarks>
    public NDarray<float> Classify(params IEnumerable<string> texts) => BeginClassifying(texts).Finish();

    /// <summary><see cref="Embed"/>, for whatever takes a generator of Microsoft.Extensions.AI. It runs on the thread pool.</summary>
    public IEmbeddingGenerator<string, Embedding<float>> AsEmbeddingGenerator()
    {
        RequireEmbeddings();
        return new TextEmbeddingGenerator(this);
    }

    internal Arguments EncodeNamed(IEnumerable<string> texts)
    {
        ModelRunner runner = Volatile.Read(ref _runner);
        int[][] rows = Tokenize(texts, runner);
        var (ids, mask) = TextBatch.Whole(rows, runner.Inputs).Pad(rows, _settings.PadId);
        return runner.Inputs.From(ids, mask);
    }

    internal BatchedPrediction BeginEmbedding(IEnumerable<string> texts)
    {
        RequireEmbeddings();
        ModelRunner runner = CurrentRunner();
        return new(runner.Embedder, runner, Tokenize(texts, runner), _settings.PadId, _execution.Device);
    }

    internal BatchedPrediction BeginClassifying(IEnumerable<string> texts)
    {
        ModelRunner runner = CurrentRunner();
        return new(runner.Classifier, runner, Tokenize(texts, runner), _settings.PadId, _execution.Device);
    }

    private static Layer Narrowed(Layer model, TextModelOptions? options) =>
        options?.Weights is { } weights ? model.Quantize(weights, new() { Skip = options.Skip }) : model;

    private static TextModel FromFile(Layer model, TextModelOptions options)
    {
        var (tokenizer, settings) = TextModelFile.Read(model);
        model = Narrowed(model, options);
        Require(
            (options.Pooling ?? settings.Pooling) == settings.Pooling
                || StoredModel.Of(model)!.Entry(Arguments.Forward).Outputs is not [{ Axes.Count: 2 }, ..],
            $"TextModel: the file's model does its own pooling, which the option cannot change.");
        if (options.Labels is not { } labels)
        {
            return new(model, tokenizer, settings, options);
        }

        if (settings.Labels is { } own)
        {
            Require(
                own.SequenceEqual(labels),
                $"TextModel: the file's head was trained for the labels {TextSettings.Listed(own)}. "
                    + $"For others, start from a model without a head.");
            return new(model, tokenizer, settings, options);
        }

        Require(settings.IsLanguageModel != true, $"TextModel: a language model cannot be given a head for labels.");
        var encoder = new TextModel(model, tokenizer, settings, options with { Labels = null, Device = Device.Cpu });
        Require(
            encoder._runner.Inputs is { IgnoresPadding: true, Rows.Least: null or <= 1, Steps.Least: null or <= 1 },
            $"TextModel: for a new head, the model must take attention_mask or lengths, and batches of any size and length.");
        var head = new Dense(encoder.Embed().Shape[1], TextSettings.Checked(labels).Count);
        return new(new PooledModel(model, encoder.Pooling, head).Eval(), tokenizer, settings, options);
    }

    private void RequireEmbeddings()
    {
        Require(Labels is null, $"embed: this model has labels, so it gives their logits. Load it without labels, or call classify.");
        Require(
            Volatile.Read(ref _runner).IsLanguageModel != true,
            $"embed: this is a language model, which gives logits for the next token. Call generate.");
    }

    /// <summary>One that has the model's present weights.</summary>
    private ModelRunner CurrentRunner()
    {
        ModelRunner runner = Volatile.Read(ref _runner);
        if (runner.IsCurrent)
        {
            return runner;
        }

        // If another thread has renewed it or set a model meanwhile, that one stands.
        Interlocked.CompareExchange(ref _runner, new(runner.Model, _settings, _execution), runner);
        return Volatile.Read(ref _runner);
    }

    private int[][] Tokenize(IEnumerable<string> texts, ModelRunner runner)
    {
        ArgumentNullException.ThrowIfNull(texts);
        return [.. texts.Select(IdsOf)];

        int[] IdsOf(string text, int index)
        {
            Names.Checked(text, FormattableString.Invariant($"TextModel: text {index}"));
            string kept = _settings.Trims ? text.Trim() : text;
            int[] ids = _settings.KeepsEnd ? Tokenizer.EncodeEnd(kept, runner.MaxLength) : Tokenizer.Encode(kept, runner.MaxLength);
            Require(ids.Length > 0, $"TextModel: text {index}, {Names.Quote(text)}, has no tokens, and this tokenizer adds none.");
            return ids;
        }
    }

    private (Layer Model, Arguments[] Examples, SaveOptions Options) ToSave()
    {
        ModelRunner runner = Volatile.Read(ref _runner);
        TextSettings settings = _settings with { IsLanguageModel = runner.IsLanguageModel };
        var options = new SaveOptions { Attachments = TextModelFile.Attachments(Tokenizer, settings) };
        if (runner.Model.Loaded is not null || (runner.IsLanguageModel == true && runner.Model.Signature is not null))
        {
            return (runner.Model, [], options);
        }

        int[][] rows = Tokenize(["Made-up text, in 2 rows", "of 2 lengths"], runner);
        var (ids, mask) = TextBatch.Whole(rows, runner.Inputs).Pad(rows, _settings.PadId);
        return (runner.Model, [runner.Inputs.From(ids, mask)], options with
        {
            NamedAxes = runner.Inputs.NamedAxes("batch", "time"),
            AxisRanges = runner.MaxLength is { } most ? new Dictionary<string, AxisRange> { ["time"] = new(1, most) } : null,
        });
    }
}
