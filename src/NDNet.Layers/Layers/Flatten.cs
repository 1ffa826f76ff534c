namespace NDNet.Layers;

/// <summary>Merges a run of axes into one; by default, all but the batch.</summary>
public sealed class Flatten : Layer
{
    /// <param name="startDim">The first axis to merge.</param>
    /// <param name="endDim">The last axis to merge.</param>
    public Flatten(int startDim = 1, int endDim = -1) => Configure((startDim, endDim));

    /// <summary>The first axis to merge.</summary>
    public int StartDim
    {
        get => Configuration<(int Start, int End)>().Start;
        set => Configure((value, EndDim));
    }

    /// <summary>The last axis to merge.</summary>
    public int EndDim
    {
        get => Configuration<(int Start, int End)>().End;
        set => Configure((StartDim, value));
    }

    internal override bool IsBuiltIn => true;

    /// <inheritdoc/>
    protected override NDarray Compute(NDarray x) => x.Flatten(StartDim, EndDim);
}
