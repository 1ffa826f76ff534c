namespace NDNet.Layers;

/// <summary>
/// Decides which of the numbers that calls of one shape read are worth planning for. The first few are at once. The more have been,
/// the more often others must recur, so numbers that change with each call are not planned for in each.
/// </summary>
internal sealed class PathCounter
{
    /// <summary>After each so many paths that were planned, a path must be met once more.</summary>
    private const int PathsPerLevel = 8;
    private const int Remembered = 256;

    private readonly Dictionary<int, int> _misses = [];
    private int _planned;

    /// <summary>Notes that a path, known by its hash, has no plan.</summary>
    public bool IsWorthPlanning(int path)
    {
        lock (_misses)
        {
            int misses = _misses.GetValueOrDefault(path);
            if (misses >= _planned / PathsPerLevel)
            {
                _ = _misses.Remove(path);
                _planned++;
                return true;
            }

            if (_misses.Count == Remembered && misses == 0)
            {
                _misses.Clear();
            }

            _misses[path] = misses + 1;
            return false;
        }
    }
}
