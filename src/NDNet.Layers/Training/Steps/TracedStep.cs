using NDNet.Autograd;
using NDNet.Graphs;

namespace NDNet.Layers;

/// <summary>One trace of an objective: its graph, the arrays that it reached, and which of those are being trained.</summary>
internal sealed class TracedStep
{
    /// <param name="trace">The objective's forward pass.</param>
    /// <param name="slots">The parameters of all the optimizers.</param>
    public TracedStep(Trace trace, ParameterSlot[] slots)
    {
        Graph = trace.Graph;
        Captured = [.. trace.Captured];
        Dictionary<Value, int> sources = [];
        for (int i = 0; i < Captured.Length; i++)
        {
            if (Captured[i].RequiresGrad)
            {
                sources[Captured[i]] = Inputs + i;
            }
        }

        Trained = Array.FindAll(slots, slot => sources.ContainsKey(slot.Value));
        TrainedSources = Array.ConvertAll(Trained, slot => sources[slot.Value]);
    }

    public Graph Graph { get; }

    /// <summary>The graph's sources after the batch.</summary>
    public Value[] Captured { get; }

    /// <summary>How many arrays the batch has.</summary>
    public int Inputs => Graph.Sources.Length - Captured.Length;

    /// <summary>The parameters that it reached and that are not frozen, in their optimizers' order.</summary>
    public ParameterSlot[] Trained { get; }

    /// <summary>The place of each of those among the sources.</summary>
    public int[] TrainedSources { get; }
}
