using NDNet.Autograd;

namespace NDNet.Layers;

/// <summary>
/// Copies of a model's running statistics and carried state. Ops that run one by one write those at once, so a step that then
/// fails must put them back.
/// </summary>
internal sealed class StateBackup
{
    private readonly (Value Live, Value Before)[] _buffers;
    private readonly (Value Live, Value Before)[] _carried;

    /// <summary>Those that carry nothing yet, which is the same as zeros.</summary>
    private readonly Carries[] _unused;

    public StateBackup(Inventory inventory)
    {
        Carries[] carries = [.. inventory.Layers.Select(entry => entry.Layer.Memory.Own)];
        IEnumerable<Value> buffers = inventory.Arrays.Where(array => !array.IsParameter).Select(array => array.Live);
        _buffers = Copy(buffers);
        _carried = Copy(carries.SelectMany(own => own.Values.Values));
        _unused = Array.FindAll(carries, own => own.Values.Count == 0);
    }

    /// <summary>The copies of the buffers, in the inventory's order.</summary>
    public IEnumerable<Value> Buffers => _buffers.Select(array => array.Before);

    public void Restore()
    {
        RestoreBuffers();
        Array.ForEach(_carried, array => Eager.Write(array.Live, array.Before));
        Array.ForEach(_unused, own => own.Zero());
    }

    public void RestoreBuffers() => Array.ForEach(_buffers, array => Eager.Write(array.Live, array.Before));

    private static (Value Live, Value Before)[] Copy(IEnumerable<Value> values) => [.. values.Select(value => (value, value.Clone()))];
}
