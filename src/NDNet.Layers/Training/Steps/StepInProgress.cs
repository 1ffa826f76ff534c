namespace NDNet.Layers;

/// <summary>
/// A training step that runs op by op, and so writes to buffers long before it updates the parameters. Until it is disposed, whoever
/// copies the model gets the buffers from before it.
/// </summary>
internal sealed class StepInProgress : IDisposable
{
    private readonly StateArray[] _buffers;

    /// <param name="inventory">The model's.</param>
    /// <param name="backup">Taken just now.</param>
    public StepInProgress(Inventory inventory, StateBackup backup)
    {
        _buffers = Array.FindAll(inventory.Arrays, array => !array.IsParameter);
        using WeightLock.Scope whole = WeightLock.ForUpdate();
        foreach (var (buffer, before) in _buffers.Zip(backup.Buffers))
        {
            buffer.BeforeStep = before;
        }
    }

    public void Dispose() => Array.ForEach(_buffers, buffer => buffer.BeforeStep = null);
}
