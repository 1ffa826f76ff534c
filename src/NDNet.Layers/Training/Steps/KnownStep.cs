using NDNet.Autograd;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>What the trace of a built-in objective depended on, and the arrays that it reached.</summary>
internal sealed class KnownStep(long epoch, Spec[] inputs, int targets, string[]? names, bool isWeighted, StepArrays arrays)
{
    private readonly bool[] _requiredGrad = Array.ConvertAll(arrays.Captured, value => value.RequiresGrad);

    public StepArrays Arrays { get; } = arrays;

    /// <summary>Whether tracing this batch now would give the same again.</summary>
    public bool Serves(StepBatch batch)
    {
        bool same = epoch == Inventory.Epoch && batch.Values.Length == inputs.Length && batch.Targets == targets
            && batch.IsWeighted == isWeighted && batch.Names.AsSpan().SequenceEqual(names);
        for (int i = 0; same && i < inputs.Length; i++)
        {
            same = batch.Values[i].Spec == inputs[i];
        }

        Value[] captured = Arrays.Captured;
        for (int i = 0; same && i < captured.Length; i++)
        {
            same = captured[i].RequiresGrad == _requiredGrad[i];
        }

        return same;
    }
}
