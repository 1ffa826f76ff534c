using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>
/// A predictor's call on the caller's memory. It holds no plan, but finds one in the predictor's cache each time, so the cache
/// sees every use and alone decides what is kept.
/// </summary>
internal sealed unsafe class PredictionRoute(Predictor predictor, PlanKey key, Spec[] outputs) : IRoute
{
    public Spec[] Outputs => outputs;

    public void Run(byte** arrays, StreamState? state) => predictor.Run(key, arrays, outputs, state);
}
