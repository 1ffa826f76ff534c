using NDNet.Layers;
using NDNet.Text;

namespace NDNet.Interop;

/// <summary>Pretrained models. As with <see cref="TextFacade"/>, NDNet.Text is loaded when Python first calls one of these.</summary>
internal static class PretrainedFacade
{
    public static Layer Load(string folder, WeightFormat? weights, IReadOnlyList<string> skip) =>
        weights is { } form ? PretrainedModel.Load(folder, form, skip) : PretrainedModel.Load(folder);

    /// <summary>The arguments of a model's <see cref="Skeleton"/>; null unless it came from a folder.</summary>
    public static (string, string, IReadOnlyList<string>?, bool, bool)? Blueprint(Layer model) =>
        model is TextNetwork { Origin.Blueprint: var made }
            ? (made.Config.Json, made.Generation.Json, made.NewLabels, made.DropsHead, model is Headless)
            : null;

    /// <summary>A model's layers without their weights, for pickle and copy to fill in.</summary>
    public static Layer Skeleton(string config, string generation, IReadOnlyList<string>? newLabels, bool dropsHead, bool hasBasePrefix) =>
        new Blueprint(ModelConfig.Parse(config), ModelConfig.Parse(generation), newLabels, dropsHead)
            .Build(_ => new Placeholders(hasBasePrefix));
}
