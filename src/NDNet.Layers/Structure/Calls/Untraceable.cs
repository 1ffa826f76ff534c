using NDNet.Devices;
using NDNet.Graphs;

namespace NDNet.Layers;

internal static class Untraceable
{
    /// <summary>What the user is told of a model that gets no plan.</summary>
    public static string Warning(Backend backend, string reason) => backend is DeviceBackend
        ? $"NDNet runs this model op by op on the CPU, and not on {backend.Name}, because {reason}."
        : $"NDNet runs this model op by op, which is slower, because {reason}.";
}
