using NDNet.Layers;
using NDNet.Storage;

namespace NDNet.Interop;

/// <summary>A route for a model whose outputs' shapes may depend on data. Python brings room for those of an earlier call.</summary>
internal sealed unsafe class StagedRoute(Predictor predictor, PlanKey key, Spec[] room)
{
    /// <summary>The route, with the shape and dtype of each output that it takes room for.</summary>
    public object Offer => (this, room.Select(spec => (spec.Shape, spec.DType)));

    /// <returns>Null if the outputs fitted. Else the outputs, and the offer of a route for more like them.</returns>
    public object? Run(byte** arrays) => predictor.RunStages(key, arrays, room) is { } outputs
        ? (outputs, new StagedRoute(predictor, key, Array.ConvertAll(outputs, output => output.Value.Spec)).Offer)
        : null;
}
