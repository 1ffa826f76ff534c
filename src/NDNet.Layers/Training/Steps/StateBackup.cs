using NDNet.Autograd;

namespace NDNet.Layers;

/// <summary>
/// Copies of a model's running statistics and carried state. Ops that run one by one write those at once, so a step that then
/// fails must put them back.
/// </summary>
internal sealed class StateBackup
{
    private readonly (Value Live, Value Before)[] _arrays;

    /// <summary>Those that carry nothing yet, which is the same as zeros.</summary>
    private readonly Carries[] _unused;

    public StateBackup(Inventory inventory)
    {
        Carries[] carries = [.. inventory.Layers.Select(entry => entry.Layer.Memory.Own)];
        IEnumerable<Value> buffers = inventory.Arrays.Where(array => !array.IsParameter).Select(array => array.Live);
        _arrays = [.. buffers.Concat(carries.SelectMany(own => own.Values.Values)).Select(value => (value, value.Clone()))];
        _unused = Array.FindAll(carries, own => own.Values.Count == 0);
    }

    /// <summary>The copies of the buffers, in the inventory's order.</summary>
    public IEnumerable<Value> Buffers => _arrays.Select(array => array.Before);

    public void Restore()
    {
        foreach (var (live, before) in _arrays)
        {
            Eager.Write(live, before);
        }

        Array.ForEach(_unused, own => own.Zero());
    }
}
