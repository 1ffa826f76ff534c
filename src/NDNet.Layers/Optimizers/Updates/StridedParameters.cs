using NDNet.Autograd;
using NDNet.Graphs;

namespace NDNet.Layers;

/// <summary>
/// A plan overwrites only row-major arrays, as those of layers are. A parameter with other strides is updated in a copy, which
/// is written back after the commit.
/// </summary>
internal sealed class StridedParameters
{
    private readonly List<(Value Parameter, Value Copy)> _copies = [];

    public void Clear() => _copies.Clear();

    /// <summary>What to bind for a parameter.</summary>
    public Value RowMajor(Value parameter)
    {
        Value rows = parameter.Contiguous();
        if (rows != parameter)
        {
            _copies.Add((parameter, rows));
        }

        return rows;
    }

    /// <param name="workspace">What overwrites the parameters and the copies.</param>
    /// <param name="slots">All the parameters that it updates.</param>
    public void Commit(Workspace workspace, ParameterSlot[] slots)
    {
        if (_copies.Count == 0)
        {
            workspace.Commit();
        }
        else
        {
            CommitAndWriteBack(workspace, slots);
        }
    }

    /// <summary>The updated copy; and for elements that another parameter's update has changed meanwhile, both changes.</summary>
    private static Value Merge(Value parameter, Value before, Value copy)
    {
        NDarray now = NDarray.Of(parameter.Bare()), was = NDarray.Of(before), updated = NDarray.Of(copy);
        return ND.Where(ND.Equal(now, was), updated, now + (updated - was)).Value;
    }

    private void CommitAndWriteBack(Workspace workspace, ParameterSlot[] slots)
    {
        // Two parameters may be views of the same elements, such as a matrix and its transpose.
        var users = slots.CountBy(slot => slot.Value.Region).ToDictionary();
        List<Value?> before = _copies.ConvertAll(pair => users[pair.Parameter.Region] > 1 ? pair.Copy.Clone() : null);
        workspace.Commit();
        foreach (var (index, (parameter, copy)) in _copies.Index())
        {
            Eager.Write(parameter, before[index] is { } old ? Merge(parameter, old, copy) : copy);
        }

        Clear();
    }
}
