using NDNet.Layers;

namespace NDNet.Interop;

/// <summary>An optimizer's groups, whose options Python gives as a dict.</summary>
internal static class OptimizerFacade
{
    /// <summary>The options record of an optimizer such as "Adam".</summary>
    public static OptimizerOptions Options(string kind, object options) =>
        (OptimizerOptions)Conversions.To(typeof(Optimizer).Assembly.GetType($"NDNet.Layers.{kind}Options", throwOnError: true)!)(options)!;

    public static ParameterGroup Group(NDarray[] parameters, double? lr, OptimizerOptions? options) =>
        new(parameters) { Lr = lr, Options = options };

    public static ParameterGroup GroupAt(Optimizer optimizer, int index) => optimizer.Groups[index];
}
