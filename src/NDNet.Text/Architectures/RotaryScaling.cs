namespace NDNet.Text;

/// <summary>A model's rotary frequencies, with the scaling that stretches them over a longer context than it was trained on.</summary>
/// <param name="Options">The frequencies and the amplitude.</param>
/// <param name="MaxLength">The most tokens for which they hold.</param>
internal sealed record RotaryScaling(RotaryOptions Options, int MaxLength)
{
    /// <summary>Release 4 of transformers writes rope_scaling and rope_theta, and release 5 puts both in rope_parameters.</summary>
    public static RotaryScaling Read(ModelConfig config, int headSize, int positions)
    {
        ModelConfig? section = config.Section("rope_scaling") ?? config.Section("rope_parameters");
        ModelConfig rope = section ?? config;
        foreach (ModelConfig place in (ModelConfig[])[config, rope])
        {
            place.Supports("partial_rotary_factor", place.Positive("partial_rotary_factor", 1) == 1);
            place.Supports("full_attention", !place.Has("full_attention"), "Each kind of layer cannot have its own rotary settings.");
        }

        double theta = rope.Positive("rope_theta", config.Positive("rope_theta", 10_000));
        const string Original = "original_max_position_embeddings";
        int trained = config.Size(Original, rope.Size(Original, positions));

        // Rounding as transformers does keeps the angles of late positions close to its own.
        double[] plain = [.. Enumerable.Range(0, headSize / 2).Select(pair => 1 / MathF.Pow((float)theta, 2f * pair / headSize))];
        string key = rope.Has("rope_type") ? "rope_type" : "type";
        return section?.Text(key) switch
        {
            // Dynamic scaling starts only past max_position_embeddings.
            null or "default" or "dynamic" => Of(plain, positions),
            "linear" => Of(plain.Select(frequency => frequency / rope.Positive("factor")), positions),
            "llama3" => Of(Llama3(rope, plain, trained), positions),
            "yarn" => Yarn(rope, plain, theta, trained, positions),
            "longrope" => LongRope(rope, plain, trained, positions),
            _ => throw rope.Unsupported(key, "The rotary scalings are linear, dynamic, llama3, yarn and longrope."),
        };
    }

    private static RotaryScaling Of(IEnumerable<double> frequencies, int maxLength, double amplitude = 1)
    {
        float[] rounded = [.. frequencies.Select(frequency => (float)frequency)];
        return new(new() { InverseFrequencies = ND.Wrap(rounded, [rounded.Length]), Amplitude = amplitude }, maxLength);
    }

    /// <summary>Divides a frequency by the factor if its share is 0, keeps it if that is 1, and goes in a line between.</summary>
    private static double Blend(double frequency, double factor, double share) =>
        double.Lerp(frequency / factor, frequency, Math.Clamp(share, 0, 1));

    /// <summary>A pair is slowed according to how few turns it made over the trained length.</summary>
    private static IEnumerable<double> Llama3(ModelConfig rope, double[] plain, int trained)
    {
        double factor = rope.Positive("factor"), few = rope.Positive("low_freq_factor"), many = rope.Positive("high_freq_factor");
        rope.Supports("high_freq_factor", many >= few, "It must not be below low_freq_factor.");
        return plain.Select(frequency => Blend(frequency, factor, (trained * frequency / Math.Tau - few) / (many - few)));
    }

    /// <summary>As <see cref="Llama3"/>, but the share goes by the pair's index, and an amplitude keeps attention sharp.</summary>
    private static RotaryScaling Yarn(ModelConfig rope, double[] plain, double theta, int trained, int positions)
    {
        double factor = rope.Positive("factor", (double)positions / trained);
        double first = PairThatTurns(rope.Positive("beta_fast", 32)), last = PairThatTurns(rope.Positive("beta_slow", 1));
        bool truncates = rope.Flag("truncate", true);
        first = Math.Max(truncates ? Math.Floor(first) : first, 0);
        last = Math.Min(truncates ? Math.Ceiling(last) : last, 2 * plain.Length - 1);
        double span = last == first ? 0.001 : last - first;

        double own = rope.NotNegative("mscale", 0), all = rope.NotNegative("mscale_all_dim", 0);
        double amplitude = rope.Positive("attention_factor", own > 0 && all > 0 ? Growth(own) / Growth(all) : Growth(1));

        // Qwen's instructions add this scaling, and leave max_position_embeddings at the trained length.
        int maxLength = Math.Max(positions, double.ConvertToInteger<int>(factor * trained));
        return Of(plain.Select((frequency, pair) => Blend(frequency, factor, 1 - (pair - first) / span)), maxLength, amplitude);

        double PairThatTurns(double turns) => plain.Length * Math.Log(trained / (turns * Math.Tau), theta);

        double Growth(double weight) => 1 + 0.1 * weight * Math.Log(Math.Max(factor, 1));
    }

    /// <summary>It ends at the trained length, past which transformers changes all frequencies and would spoil a KV cache.</summary>
    private static RotaryScaling LongRope(ModelConfig rope, double[] plain, int trained, int positions)
    {
        double factor = Math.Max(rope.Positive("factor", (double)positions / trained), 1);
        double amplitude = rope.Positive("attention_factor", Math.Sqrt(1 + Math.Log(factor, Math.Max(trained, 2))));
        return Of(plain.Zip(rope.Positives("short_factor", plain.Length), (frequency, divisor) => frequency / divisor), trained, amplitude);
    }
}
