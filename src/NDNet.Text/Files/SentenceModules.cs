using System.Text.Json;
using NDNet.IO;
using NDNet.Layers;

namespace NDNet.Text;

/// <summary>What sentence-transformers lists in modules.json: a transformer, a pooling, dense layers, a normalization.</summary>
/// <param name="Transformer">The folder of the model and its tokenizer.</param>
/// <param name="MaxLength">Its max_seq_length.</param>
/// <param name="Lowercases">Its do_lower_case.</param>
/// <param name="Trims">Whether the release that wrote the folder took the white space from the ends of each text.</param>
/// <param name="Pooling">What follows it.</param>
/// <param name="DenseFolders">The layers after that.</param>
/// <param name="Normalizes">Whether the last module scales to length 1.</param>
internal sealed record SentenceModules(
    string Transformer, int? MaxLength, bool Lowercases, bool Trims, Pooling Pooling, string[] DenseFolders, bool Normalizes)
{
    private const string Sentences = "sentence_embedding";

    /// <summary>Each mode's name, and the flag that stands for it in older files.</summary>
    private static readonly (string Name, string Flag, Pooling? Pooling)[] Modes =
    [
        ("mean", "pooling_mode_mean_tokens", Pooling.Mean),
        ("cls", "pooling_mode_cls_token", Pooling.Cls),
        ("max", "pooling_mode_max_tokens", Pooling.Max),
        ("lasttoken", "pooling_mode_lasttoken", Pooling.Last),
        ("mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens", null),
        ("weightedmean", "pooling_mode_weightedmean_tokens", null),
    ];

    /// <summary>Early releases named the transformer's settings after its architecture.</summary>
    private static readonly string[] TransformerKinds = ["bert", "roberta", "distilbert", "xlm-roberta"];

    /// <summary>Null for a folder that sentence-transformers did not write, or that holds a lone transformer.</summary>
    public static SentenceModules? Read(string folder)
    {
        string list = Path.Join(folder, "modules.json");
        if (!File.Exists(list))
        {
            return null;
        }

        string json = TokenizerFiles.ReadText(list);
        (string Kind, string Folder)[] modules = Source.Within(list, () => InOrder(json, folder));
        TokenizerFiles.CheckSettings(Path.Join(folder, "config_sentence_transformers.json"), RequirePlainEncoding);
        string transformer = modules[0].Folder;
        string settings = TransformerKinds.Select(kind => Path.Join(transformer, $"sentence_{kind}_config.json"))
            .FirstOrDefault(File.Exists, "");
        var (maxLength, lowercases, trims) = TokenizerFiles.ReadSettings(settings, ReadTransformer);
        if (modules is [_])
        {
            return null;
        }

        foreach (var (_, normalization) in modules.Where(module => module.Kind == "Normalize"))
        {
            TokenizerFiles.CheckSettings(Path.Join(normalization, "config.json"), RequireSentences);
        }

        return new(
            transformer, maxLength, lowercases, trims, ReadConfig(modules[1].Folder, ReadPooling),
            [.. modules.Where(module => module.Kind == "Dense").Select(module => module.Folder)], modules[^1].Kind == "Normalize");
    }

    public Sequential LoadDenseLayers() => new(DenseFolders.Select(LoadDense));

    private static (string Kind, string Folder)[] InOrder(string json, string folder)
    {
        (string Kind, string Folder)[] modules = Component.ParseList(json, "list of modules", "module", module =>
        {
            module.Skip("idx", "name");
            string type = module.RequiredText("type"), path = module.RequiredText("path"), kind = type[(type.LastIndexOf('.') + 1)..];
            if (!type.StartsWith("sentence_transformers.", StringComparison.Ordinal)
                || kind is not ("Transformer" or "Pooling" or "Dense" or "Normalize"))
            {
                throw module.Unsupported();
            }

            module.Supports("path", !Path.IsPathRooted(path) && !path.Split('/', '\\').Contains(".."));
            return (kind, Path.Join(folder, path));
        });
        string[] kinds = Array.ConvertAll(modules, module => module.Kind);
        Expect(
            kinds is ["Transformer"] || ((kinds is [.. var front, "Normalize"] ? front : kinds) is ["Transformer", "Pooling", .. var rest]
                && rest.All(kind => kind == "Dense")),
            $"The modules must be a Transformer, a Pooling, any Dense ones and perhaps Normalize, but are {string.Join(", ", kinds)}.");
        return modules;
    }

    private static T ReadConfig<T>(string folder, Func<Component, T> read)
    {
        string path = Path.Join(folder, "config.json");
        return File.Exists(path) ? TokenizerFiles.ReadSettings(path, read) : throw new FileNotFoundException(
            $"modules.json lists a module whose settings, {path}, are missing. Copy the model's folder with its subfolders.");
    }

    private static void RequirePlainEncoding(Component config)
    {
        config.SkipTheRest();
        config.Supports("truncate_dim", config.Find("truncate_dim") is null);
        config.Supports("default_prompt_name", config.Text("default_prompt_name") is not { } name
            || (config.Get("prompts").TryGetProperty(name, out JsonElement prompt) && prompt.GetString() is null or ""));
    }

    private static (int? MaxLength, bool Lowercases, bool Trims) ReadTransformer(Component config)
    {
        config.Skip("transformer_task", "modality_config", "module_output_name", "unpad_inputs");
        foreach (string name in (string[])["model_args", "tokenizer_args", "config_args", "processing_kwargs"])
        {
            config.Supports(name, config.Find(name)?.EnumerateObject().Any() != true);
        }

        foreach (string name in (string[])["query_length", "document_length", "query_expansion"])
        {
            config.Supports(name, config.Find(name) is null);
        }

        config.Supports("modality_config", config.Find("modality_config")?.EnumerateObject().All(IsPlainText) ?? true);
        int? maxLength = config.Find("max_seq_length")?.GetInt32();
        config.Supports("max_seq_length", maxLength is null or > 0);
        return (maxLength, config.Flag("do_lower_case"), config.Find("modality_config") is null);

        static bool IsPlainText(JsonProperty modality) => modality.Name == "text"
            && modality.Value.TryGetProperty("method_output_name", out JsonElement output)
            && output.ToString() is "last_hidden_state" or "logits";
    }

    private static Pooling ReadPooling(Component config)
    {
        // No prompt is ever added, so there is none to leave out.
        config.Skip("word_embedding_dimension", "embedding_dimension", "include_prompt");
        string[] flagged = [.. Modes.Where(mode => config.Flag(mode.Flag)).Select(mode => mode.Name).DefaultIfEmpty("mean")];
        string[] names = config.Find("pooling_mode") switch
        {
            null => flagged,
            { ValueKind: JsonValueKind.Array } listed => [.. listed.EnumerateArray().Select(name => name.ToString())],
            { } name => [name.ToString()],
        };
        return (names is [var only] ? Array.Find(Modes, mode => mode.Name == only).Pooling : null) ?? throw Errors.File(
            $"The pooling {Names.Quote(string.Join(" and ", names))} is not supported, only one of mean, cls, max and lasttoken.");
    }

    private static void RequireSentences(Component config)
    {
        config.Supports("module_input_name", config.Text("module_input_name") is null or Sentences);
        config.Supports("module_output_name", config.Text("module_output_name") is null or Sentences);
    }

    private static Dense LoadDense(string folder)
    {
        var (shape, hasBias, activation) = ReadConfig(folder, ReadDense);
        string path = Path.Join(folder, "model.safetensors");
        if (!File.Exists(path))
        {
            throw new FileNotFoundException($"{path} is missing. sentence-transformers writes it when it saves the model again.");
        }

        var state = Safetensors.ReadWhole(path).Tensors
            .ToDictionary(tensor => tensor.Key.Replace("linear.", "", StringComparison.Ordinal), tensor => tensor.Value);
        Expect(
            state.Count == (hasBias ? 2 : 1) && state.GetValueOrDefault("weight")?.Shape == shape
                && (!hasBias || state.GetValueOrDefault("bias")?.Shape == shape[..1]),
            $"{path} does not hold the weights that its config.json describes.");
        var dense = new Dense(shape[1], shape[0], hasBias, activation);
        dense.LoadStateDict(state);
        return dense;
    }

    private static (Shape Weight, bool HasBias, string? Activation) ReadDense(Component config)
    {
        RequireSentences(config);
        config.Supports("use_residual", !config.Flag("use_residual"));
        string function = config.Text("activation_function") ?? "torch.nn.Tanh", name = function[(function.LastIndexOf('.') + 1)..];
        config.Supports(
            "activation_function",
            function.StartsWith("torch.", StringComparison.Ordinal) && name is "Identity" or "Tanh" or "ReLU" or "GELU" or "Sigmoid");
        Shape shape = Source.ShapeOf([config.Get("out_features").GetInt32(), config.Get("in_features").GetInt32()]);
        return (shape, config.Flag("bias", absent: true), name == "Identity" ? null : name.ToLowerInvariant());
    }
}
