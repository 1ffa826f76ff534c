namespace NDNet.Text;

/// <summary>Tells from a configuration which architecture it describes, and with which head.</summary>
internal static class Families
{
    /// <summary>Each model_type, and how the names of its classes begin.</summary>
    private static readonly (string Type, string Stem, Func<ModelConfig, Architecture> Read)[] Known =
    [
        ("bert", "Bert", config => new Bert(config)),
        ("distilbert", "DistilBert", config => new DistilBert(config)),
        ("roberta", "Roberta", config => new Roberta(config, vocabulary: 50265)),
        ("xlm-roberta", "XLMRoberta", config => new Roberta(config, vocabulary: 30522)),
        ("gpt2", "GPT2", config => new Gpt2(config)),
        ("llama", "Llama", config => new Llama(config)),
        ("qwen2", "Qwen2", config => new Qwen2(config)),
    ];

    public static (Architecture Architecture, ModelKind Kind) Identify(ModelConfig config)
    {
        // The oldest configurations name only a class.
        string? type = config.Text("model_type"), name = config.Texts("architectures").FirstOrDefault();
        var (_, stem, read) = Array.Find(Known, family => type is null ? HasStem(name, family.Stem) : family.Type == type);
        if (read is null)
        {
            string advice = $"The model types are {string.Join(", ", Known.Select(family => family.Type))}.";
            throw type is null && name is null
                ? config.Lacks("model_type")
                : config.Unsupported(type is null ? "architectures" : "model_type", advice);
        }

        config.Supports("auto_map", config.Section("auto_map") is null, "The model comes with code of its own, which NDNet does not run.");
        config.Supports("quantization_config", config.Section("quantization_config") is null, "Use the model's unquantized checkpoint.");
        config.Supports("pruned_heads", config.Section("pruned_heads") is null);
        config.Supports("per_layer_config", !config.Has("per_layer_config"));
        config.Supports("transformers_weights", !config.Has("transformers_weights"));
        Architecture architecture = read(config);
        config.Supports("is_causal", config.Flag("is_causal", architecture.Dimensions.IsCausal) == architecture.Dimensions.IsCausal);

        var classes = architecture.Classes;
        int index = name is null ? 0
            : Array.FindIndex(classes, known => name.Equals(stem + known.Suffix, StringComparison.OrdinalIgnoreCase));
        string loaded = string.Join(", ", classes.Select(known => stem + known.Suffix));
        return index >= 0
            ? (architecture, classes[index].Kind)
            : throw Errors.File($"{config.Unsupported("architectures").Message} NDNet loads {loaded}.");
    }

    private static bool HasStem(string? name, string stem) => name?.StartsWith(stem, StringComparison.OrdinalIgnoreCase) == true;
}
