using NDNet.Layers;

namespace NDNet.Text;

/// <summary>
/// The predictors of a model whose weights stay as they are. Each is made when it is first needed. Pooling and what follows it are part
/// of the plan, so a device sends back only the result.
/// </summary>
internal sealed class ModelRunner
{
    private readonly ModelVersion _version;
    private readonly TextSettings _settings;
    private readonly PredictorOptions _options;
    private readonly Lock _gate = new();
    private Predictor? _embedder;
    private Predictor? _classifier;
    private Predictor? _generator;

    public ModelRunner(Layer model, TextSettings settings, PredictorOptions options)
    {
        ArgumentNullException.ThrowIfNull(model);
        _version = new(model);
        _settings = settings;
        _options = options;
        Model = model;
        Inputs = new(model);
        Require(
            !(settings.MaxLength > Inputs.Steps.Greatest),
            $"TextModel: max_length is {settings.MaxLength}, but the model takes at most {Inputs.Steps.Greatest} tokens.");
    }

    public Layer Model { get; }

    public ModelInputs Inputs { get; }

    public int? MaxLength => _settings.MaxLength ?? Inputs.Steps.Greatest;

    /// <summary>Null if that is unknown.</summary>
    public bool? IsLanguageModel =>
        PretrainedModel.Describe(Model) is { Kind: var kind } ? kind == ModelKind.LanguageModel : _settings.IsLanguageModel;

    /// <summary>False once the model has been trained or changed.</summary>
    public bool IsCurrent => _version.IsCurrent;

    /// <summary>From ids and their mask to embeddings.</summary>
    public Predictor Embedder => Once(ref _embedder, () => new PooledModel(Model, _settings.Pooling, new Finish(Normalized)));

    /// <summary>From ids and their mask to the classes' scores.</summary>
    public Predictor Classifier => Once(ref _classifier, () => new PooledModel(Model, pooling: null, new Finish(Scores)));

    /// <summary>The model as it is.</summary>
    public Predictor Generator => Once(ref _generator, () => Model);

    private Predictor Once(ref Predictor? predictor, Func<Layer> model)
    {
        lock (_gate)
        {
            return predictor ??= new(model(), _options);
        }
    }

    /// <summary>As PyTorch's normalize, which leaves a vector of zeros as it is.</summary>
    private NDarray Normalized(NDarray vectors) =>
        _settings.Normalize ? vectors / ND.Maximum((vectors * vectors).Sum(1, keepDims: true).Sqrt(), 1e-12) : vectors;

    private NDarray Scores(NDarray logits)
    {
        int classes = logits.Shape[1];
        Require(
            classes == (_settings.Labels?.Count ?? classes),
            $"classify: the model gives {classes} logits for each text, but there are {_settings.Labels?.Count} labels.");

        // The softmax of a single logit would always be 1.
        return _settings.Scores == ScoreFunction.Identity ? logits
            : _settings.Scores == ScoreFunction.Sigmoid || classes == 1 ? logits.Sigmoid()
            : logits.Softmax();
    }

    /// <summary>A last step without weights, whose result is float32.</summary>
    private sealed class Finish(Func<NDarray, NDarray> function) : Layer
    {
        internal override bool IsBuiltIn => true;

        protected override NDarray Compute(NDarray x) => function(x).AsType(DType.Float32);
    }
}
