namespace NDNet.Text;

/// <summary>Qwen2: Llama with biases on its queries, keys and values.</summary>
internal sealed class Qwen2 : Llama
{
    public Qwen2(ModelConfig config)
        : base(config, new(151936, 22016, 32768), new(QueryKeyValue: true, Output: false, FeedForward: false))
    {
        const string Advice = "NDNet attends to the whole sequence in every layer.";
        EosIds = config.Ids("eos_token_id");
        if (config.Has("layer_types"))
        {
            config.Supports("layer_types", Array.TrueForAll(config.Texts("layer_types"), type => type == "full_attention"), Advice);
        }
        else if (config.Flag("use_sliding_window", false))
        {
            // The window applies only to the layers from this one on.
            config.Supports("use_sliding_window", config.NotNegative("max_window_layers", 28) >= LayerCount, Advice);
        }
    }
}
