namespace NDNet.Autograd;

/// <summary>
/// Holds arrays that outlive the computations which use them. Unless such an array requires a gradient, a write to it takes
/// over no history, which would tie every later computation to this one.
/// </summary>
internal interface IValueOwner
{
    /// <summary>Whether its arrays are never trained, so that a trace can record a write to one as an update of state.</summary>
    bool HoldsBuffers { get; }

    /// <summary>Called before each op that has the array as an input. It throws to refuse the use.</summary>
    void CheckUse(Value value);
}
