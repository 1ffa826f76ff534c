using NDNet.Graphs;
using NDNet.Ops;

namespace NDNet.Layers;

/// <summary>Finds the slip in a user's loss by which (N, 1) meets (N,), so that each prediction meets every target.</summary>
internal static class SilentBroadcast
{
    private const int FromInput = 1, FromTarget = 2;

    /// <param name="graph">A traced objective.</param>
    /// <param name="inputs">How many of its first sources are the model's inputs.</param>
    /// <param name="targets">How many targets follow.</param>
    public static void Refuse(Graph graph, int inputs, int targets)
    {
        int[] origins = new int[graph.Specs.Count];
        for (int i = 0; i < inputs + targets; i++)
        {
            origins[graph.Sources[i]] = i < inputs ? FromInput : FromTarget;
        }

        foreach (Node node in graph.Nodes)
        {
            int origin = node.Inputs.Aggregate(0, (all, id) => all | origins[id]);
            Array.ForEach(node.Outputs, id => origins[id] = origin);
            if (node.Op is ElementwiseOp && node.Inputs is [var a, var b] && origins[a] * origins[b] == FromInput * FromTarget)
            {
                Shape prediction = graph.Specs[origins[a] == FromInput ? a : b].Shape;
                Shape target = graph.Specs[origins[a] == FromInput ? b : a].Shape;
                Shape joint = graph.Specs[node.Outputs[0]].Shape;

                // Code that means all pairs gives both arrays the same number of axes.
                Require(
                    prediction.Count == target.Count || joint.Size <= Math.Max(prediction.Size, target.Size),
                    $"The loss would broadcast a prediction of shape {prediction} against a target of shape {target} "
                    + $"to {joint}, and so compare the wrong pairs. Give them the same number of axes.");
            }
        }
    }
}
