namespace NDNet.Storage;

/// <summary>Finds objects by key for as long as something else keeps them alive. Not for two threads at once.</summary>
internal sealed class WeakCache<TKey, TValue>
    where TKey : notnull
    where TValue : class
{
    private const int LeastPurged = 256;

    private readonly Dictionary<TKey, WeakReference<TValue>> _entries = [];
    private int _purgeAt = LeastPurged;

    public TValue? Find(TKey key) => _entries.TryGetValue(key, out var entry) && entry.TryGetTarget(out TValue? value) ? value : null;

    public TValue Set(TKey key, TValue value)
    {
        if (_entries.Count >= _purgeAt)
        {
            Purge();
        }

        _entries[key] = new(value);
        return value;
    }

    /// <summary>Forgets the keys of collected objects, seldom enough that the cost for each entry stays constant.</summary>
    private void Purge()
    {
        foreach (var (key, entry) in _entries)
        {
            if (!entry.TryGetTarget(out _))
            {
                _entries.Remove(key);
            }
        }

        _purgeAt = 2 * _entries.Count + LeastPurged;
    }
}
