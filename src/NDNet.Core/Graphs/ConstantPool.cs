using System.IO.Hashing;
using NDNet.Autograd;
using NDNet.Storage;

namespace NDNet.Graphs;

/// <summary>
/// Copies of the numbers and other arrays that traced code reached, which may be new objects in each trace. Equal ones become
/// one object, so that a compiler prepares them once, and it is kept for as long as a plan's owner holds it.
/// Not for two threads at once.
/// </summary>
internal sealed unsafe class ConstantPool
{
    private readonly WeakCache<string, Value> _known = new();

    /// <summary>A row-major array of the same contents, which nothing writes to.</summary>
    public Value Intern(Value value)
    {
        if (value.Spec.Bytes > int.MaxValue)
        {
            return value.Clone();
        }

        Value rows = value.OnHost().Contiguous();
        string hash = Convert.ToHexString(XxHash3.Hash(Contents(rows), seed: rows.Spec.GetHashCode()));
        if (_known.Find(hash) is { } known && known.Spec == rows.Spec && Contents(known).SequenceEqual(Contents(rows)))
        {
            GC.KeepAlive(rows);
            return known;
        }

        return _known.Set(hash, rows == value ? value.Clone() : rows);
    }

    private static ReadOnlySpan<byte> Contents(Value rows) => new(rows.Address, (int)rows.Spec.Bytes);
}
