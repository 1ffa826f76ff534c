using System.Collections.Concurrent;

namespace NDNet.Layers;

/// <summary>
/// An immutable list of items with distinct names, in which appending and finding take constant time. A list shares its
/// array with the one that it was appended to, which never looks past its own count.
/// </summary>
internal sealed class NamedList<T>
    where T : class
{
    public static readonly NamedList<T> Empty = Of([]);

    /// <summary>Up to this many items, a scan is faster than hashing.</summary>
    private const int MaxScanned = 8;

    private readonly (string Name, T Item)[] _slots;
    private readonly ConcurrentDictionary<string, int>? _positions;
    private readonly int _count;

    private NamedList((string Name, T Item)[] slots, ConcurrentDictionary<string, int>? positions, int count)
    {
        _slots = slots;
        _positions = positions;
        _count = count;
    }

    public ArraySegment<(string Name, T Item)> Items => new(_slots, 0, _count);

    public T? Find(ReadOnlySpan<char> name) => IndexOf(name) is >= 0 and int at ? _slots[at].Item : null;

    /// <summary>With an item under a name, in the place of the one that had it; null removes the name.</summary>
    public NamedList<T> With(string name, T? item)
    {
        int at = IndexOf(name);
        if (at < 0)
        {
            return item is null ? this : Append(name, item);
        }

        return item is null ? Of([.. Items[..at], .. Items[(at + 1)..]]) : Of([.. Items[..at], (name, item), .. Items[(at + 1)..]]);
    }

    /// <summary>A list with room for as many items again.</summary>
    private static NamedList<T> Of(ReadOnlySpan<(string Name, T Item)> items)
    {
        var slots = new (string Name, T Item)[2 * items.Length];
        items.CopyTo(slots);
        ConcurrentDictionary<string, int>? positions = slots.Length > MaxScanned ? new(concurrencyLevel: 1, slots.Length) : null;
        for (int at = 0; at < items.Length; at++)
        {
            positions?[items[at].Name] = at;
        }

        return new(slots, positions, items.Length);
    }

    private NamedList<T> Append(string name, T item)
    {
        // Only the first list to be made from this one may have the next slot.
        if (_count == _slots.Length || Interlocked.CompareExchange(ref _slots[_count].Name, name, null!) is not null)
        {
            return Of([.. Items, (name, item)]);
        }

        _slots[_count].Item = item;
        _positions?[name] = _count;
        return new(_slots, _positions, _count + 1);
    }

    private int IndexOf(ReadOnlySpan<char> name)
    {
        if (_positions is not null)
        {
            return _positions.GetAlternateLookup<ReadOnlySpan<char>>().TryGetValue(name, out int at) && at < _count ? at : -1;
        }

        for (int at = 0; at < _count; at++)
        {
            if (name.SequenceEqual(_slots[at].Name))
            {
                return at;
            }
        }

        return -1;
    }
}
