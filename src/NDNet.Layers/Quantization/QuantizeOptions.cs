namespace NDNet.Layers;

// The members are named for types, as those of DType are.
#pragma warning disable CA1720

/// <summary>A narrow form in which weights can be held.</summary>
public enum WeightFormat
{
    /// <summary>IEEE half precision: half the size, with about three decimal digits, up to 65,504.</summary>
    Float16,

    /// <summary>The upper half of a float32: half the size, with about two decimal digits, and the whole range.</summary>
    BFloat16,

    /// <summary>8-bit integers with a scale for each output: a quarter of the size. Products round their inputs to 8 bits too.</summary>
    Int8,

    /// <summary>4-bit integers with a scale for every 32: a sixth of the size. Products round their inputs to 8 bits.</summary>
    Int4,
}

/// <summary>The settings of <see cref="Quantization.Quantize"/>.</summary>
public sealed record QuantizeOptions
{
    /// <summary>
    /// Layers or parameters whose weights stay as they are. Each is a whole path, or else a part of paths, such as "q_proj" or
    /// "attention.query", and must match something. A tied weight stays if any of its names matches.
    /// </summary>
    public IReadOnlyList<string> Skip { get; init; } = [];

    /// <summary>An input for each argument of the model, for a class of your own, and for the errors in the report.</summary>
    public IReadOnlyList<NDarray>? Example { get; init; }

    /// <summary>Is told what each weight has saved, and how much that changes the results on the example or the model's sample.</summary>
    public Action<QuantizationReport>? Report { get; init; }
}
