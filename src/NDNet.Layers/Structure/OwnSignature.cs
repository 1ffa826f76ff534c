namespace NDNet.Layers;

/// <summary>What a pretrained architecture knows of its forward function's inputs.</summary>
/// <param name="Example">Made-up inputs.</param>
/// <param name="Axes">The names of the axes, which all inputs share. All are dynamic.</param>
/// <param name="Defaults">By name, the number that fills an input which is left out.</param>
internal sealed record OwnSignature(NDarray[] Example, string[] Axes, IReadOnlyDictionary<string, long> Defaults);
