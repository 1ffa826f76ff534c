namespace NDNet.Graphs;

/// <summary>What a <see cref="PlanCache{T}"/> holds: a plan, with whatever its owner knows it by.</summary>
/// <param name="hash">Of what the owner looks it up by, such as the inputs' shapes.</param>
/// <param name="bytes">The memory that keeping it costs.</param>
internal abstract class CachedPlan(int hash, long bytes)
{
    public int Hash { get; } = hash;

    public long Bytes { get; } = bytes;

    public long LastUsed { get; set; }
}

/// <summary>
/// The plans that were used last, within a budget of bytes. The largest does not count, since the first plan of a model pays for
/// the prepared weights that all share. Looking up takes no lock and allocates nothing; adding is for one thread at a time.
/// </summary>
internal sealed class PlanCache<T>(long budget = PlanCache<T>.DefaultBudget)
    where T : CachedPlan
{
    public const long DefaultBudget = 32L << 20;

    /// <summary>What an entry counts as on top of its plan, which also limits their number.</summary>
    private const long Overhead = 4 << 10;
    private const int Buckets = 64;

    private readonly T[]?[] _buckets = new T[Buckets][];
    private readonly List<T> _plans = [];
    private long _clock;

    public int Count => _plans.Count;

    public long Bytes { get; private set; }

    /// <summary>The plans of this hash, among others.</summary>
    public ReadOnlySpan<T> Candidates(int hash) => Volatile.Read(ref Bucket(hash));

    /// <summary>Notes a use. Racing threads may lose a tick, which at worst evicts the wrong plan.</summary>
    public T Touch(T plan)
    {
        plan.LastUsed = ++_clock;
        return plan;
    }

    public T Add(T plan)
    {
        Touch(plan);
        _plans.Add(plan);
        Bytes += plan.Bytes + Overhead;
        Volatile.Write(ref Bucket(plan.Hash), [plan, .. Candidates(plan.Hash)]);
        while (Bytes > budget && NextToEvict(spared: plan) is { } oldest)
        {
            Remove(oldest);
        }

        return plan;
    }

    public void Remove(T plan)
    {
        if (_plans.Remove(plan))
        {
            Bytes -= plan.Bytes + Overhead;
            Volatile.Write(ref Bucket(plan.Hash), Array.FindAll(Bucket(plan.Hash)!, other => other != plan));
        }
    }

    private ref T[]? Bucket(int hash) => ref _buckets[hash & (Buckets - 1)];

    /// <summary>The plan that was used longest ago, or null if all but the largest fit the budget.</summary>
    private T? NextToEvict(T spared)
    {
        T? oldest = null;
        long largest = 0;
        foreach (T plan in _plans)
        {
            largest = Math.Max(largest, plan.Bytes);
            if (plan != spared && (oldest is null || plan.LastUsed < oldest.LastUsed))
            {
                oldest = plan;
            }
        }

        return Bytes - largest > budget ? oldest : null;
    }
}
