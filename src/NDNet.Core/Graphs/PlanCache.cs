using NDNet.Storage;

namespace NDNet.Graphs;

/// <summary>What a <see cref="PlanCache{T}"/> holds: a plan, with whatever its owner knows it by.</summary>
/// <param name="hash">Of what the owner looks it up by, such as the inputs' shapes.</param>
/// <param name="bytes">The memory that is its alone.</param>
/// <param name="held">The memory that it may share with other plans.</param>
internal abstract class CachedPlan(int hash, long bytes, IEnumerable<HeldMemory> held)
{
    private long? _heldBytes;

    public int Hash { get; } = hash;

    public long Bytes { get; } = bytes;

    public HashSet<HeldMemory> Held { get; } = [.. held];

    public long HeldBytes => _heldBytes ??= Held.Sum(memory => memory.Bytes);

    public long LastUsed { get; set; }
}

/// <summary>
/// The plans that were used last, within a budget of bytes beside the largest. Memory that several hold counts once.
/// Looking up takes no lock and allocates nothing.
/// </summary>
internal sealed class PlanCache<T> : IMemoryCache
    where T : CachedPlan
{
    public const long DefaultBudget = 32L << 20;

    /// <summary>What an entry counts as on top of its plan, which also limits their number.</summary>
    private const long Overhead = 4 << 10;
    private const int Buckets = 64;

    /// <summary>
    /// Held memory counts only past so many times the most that one plan holds. Small and large batches may need the weights in
    /// different forms, and their plans must not evict each other, however large the model is.
    /// </summary>
    private const int WeightForms = 2;

    private readonly Lock _gate = new();
    private readonly long _budget;
    private readonly T[]?[] _buckets = new T[Buckets][];
    private readonly List<T> _plans = [];

    /// <summary>How many of the plans hold each piece of memory.</summary>
    private readonly Dictionary<HeldMemory, int> _holders = [];
    private long _ownBytes;
    private long _heldBytes;
    private long _clock;

    public PlanCache(long budget = DefaultBudget)
    {
        _budget = Heap.Budget(budget, parts: 32);
        Heap.Register(this);
    }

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
        using Lock.Scope held = _gate.EnterScope();
        Touch(plan);
        _plans.Add(plan);
        _ownBytes += plan.Bytes + Overhead;
        foreach (HeldMemory memory in plan.Held)
        {
            Hold(memory);
        }

        Volatile.Write(ref Bucket(plan.Hash), [plan, .. Candidates(plan.Hash)]);
        while (IsOverBudget() && _plans.Where(other => other != plan).MinBy(other => other.LastUsed) is { } oldest)
        {
            Remove(oldest);
        }

        return plan;
    }

    public void GiveUp(Shortage shortage)
    {
        using Lock.Scope held = _gate.EnterScope();
        int kept = shortage switch
        {
            Shortage.IdleMemory => _plans.Count,
            Shortage.OldPlans => 1,
            _ => 0,
        };
        Array.ForEach([.. _plans.OrderByDescending(plan => plan.LastUsed).Skip(kept)], Remove);
    }

    private void Remove(T plan)
    {
        _plans.Remove(plan);
        _ownBytes -= plan.Bytes + Overhead;
        foreach (HeldMemory memory in plan.Held)
        {
            LetGo(memory);
        }

        Volatile.Write(ref Bucket(plan.Hash), Array.FindAll(Bucket(plan.Hash)!, other => other != plan));
    }

    private void Hold(HeldMemory memory)
    {
        if (_holders.TryAdd(memory, 0))
        {
            _heldBytes += memory.Bytes;
        }

        _holders[memory]++;
    }

    private void LetGo(HeldMemory memory)
    {
        _holders[memory]--;
        if (_holders[memory] == 0)
        {
            _holders.Remove(memory);
            _heldBytes -= memory.Bytes;
        }
    }

    private bool IsOverBudget()
    {
        long largest = 0, mostHeld = 0;
        foreach (T plan in _plans)
        {
            largest = Math.Max(largest, plan.Bytes);
            mostHeld = Math.Max(mostHeld, plan.HeldBytes);
        }

        return _ownBytes - largest + Math.Max(_heldBytes - WeightForms * mostHeld, 0) > _budget;
    }

    private ref T[]? Bucket(int hash) => ref _buckets[hash & (Buckets - 1)];
}
