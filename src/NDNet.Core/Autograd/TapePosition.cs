namespace NDNet.Autograd;

/// <summary>An array's place on the tape. The default is that of a constant.</summary>
/// <param name="Producer">The op that made the array, if gradients can flow through it.</param>
/// <param name="Slot">Which of the producer's outputs it is.</param>
/// <param name="RequiresGrad">Whether it is a leaf, or depends on one.</param>
internal readonly record struct TapePosition(TapeNode? Producer, int Slot, bool RequiresGrad)
{
    /// <summary>Whether ops on the array go on the tape. After <see cref="TapeNode.Watch"/> they do so without a leaf.</summary>
    public bool IsTracked => RequiresGrad || Producer is not null;

    public bool IsLeaf => RequiresGrad && Producer is null;
}
