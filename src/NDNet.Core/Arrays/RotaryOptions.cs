namespace NDNet;

/// <summary>How <see cref="ND.RotaryEmbedding"/> pairs the features, and how fast it turns each pair.</summary>
public sealed record RotaryOptions
{
    /// <summary>Pair i turns by Base^(−2i / width) radians for each position. Hugging Face calls it <c>rope_theta</c>.</summary>
    public double Base { get; init; } = 10_000;

    /// <summary>False pairs feature i with i + width / 2, as Llama does. True pairs 2i with 2i + 1, as GPT-J does.</summary>
    public bool Interleaved { get; init; }

    /// <summary>
    /// How many of the leading features turn, an even number. By default two for each of the <see cref="InverseFrequencies"/>,
    /// or else all.
    /// </summary>
    public int? Width { get; init; }

    /// <summary>The radians by which each pair turns for each position, in place of those that <see cref="Base"/> gives.</summary>
    public NDarray? InverseFrequencies { get; init; }

    /// <summary>Multiplies the features that turn, as YaRN's attention factor does.</summary>
    public double Amplitude { get; init; } = 1;

    /// <summary>How many of so many features turn. Throws if the options do not go with them, or with each other.</summary>
    internal int WidthOf(int features, string name)
    {
        Require(Base > 0 && double.IsFinite(Base), $"{name}: the rotary base must be positive and finite, got {Base}.");
        Require(double.IsFinite(Amplitude), $"{name}: the rotary amplitude must be finite, got {Amplitude}.");
        Require(
            InverseFrequencies is null or { Rank: 1 },
            $"{name}: inverse_frequencies must be a vector, got shape {InverseFrequencies?.Shape}.");
        long width = Width ?? 2 * InverseFrequencies?.Size ?? features;
        Require(
            width > 0 && width % 2 == 0 && width <= features,
            $"{name}: features turn in pairs, so the rotary width must be even and from 2 to the {features} features, got {width}.");
        Require(
            InverseFrequencies is null || InverseFrequencies.Size == width / 2,
            $"{name}: a rotary width of {width} needs {width / 2} inverse_frequencies, got {InverseFrequencies?.Size}.");
        return (int)width;
    }
}
