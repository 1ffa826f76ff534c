using System.Runtime.CompilerServices;
using NDNet.Autograd;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Graphs;

/// <summary>
/// What plans have worked out in advance from sources that never change: folded, reordered and packed weights, and constants.
/// Each is known by its recipe and its inputs, so it is made once for all shapes, and kept for as long as a plan reads it.
/// </summary>
internal sealed class PreparedWeights
{
    private readonly ConditionalWeakTable<Value, PreparedValue> _sources = [];
    private readonly WeakCache<DerivationKey, PreparedValue> _derived = new();
    private long _lastId;

    /// <summary>For each of a plan's derivations, what is known of its results.</summary>
    /// <param name="e">Its first slots are the sources.</param>
    /// <param name="sources">Null for those that are not fixed.</param>
    public PreparedValue[] Identify(Emitter e, Value?[] sources)
    {
        // Each fixed slot's number, which stands for its contents.
        long[] ids = new long[e.Slots.Count];
        for (int source = 0; source < sources.Length; source++)
        {
            ids[source] = sources[source] is { } value ? _sources.GetValue(value, _ => NewValue(slots: 1)).FirstId : 0;
        }

        var values = new PreparedValue[e.Derivations.Count];
        for (int i = 0; i < values.Length; i++)
        {
            Derivation derivation = e.Derivations[i];
            var key = new DerivationKey(derivation, ids, e.Slots);
            values[i] = _derived.Find(key) ?? _derived.Set(key, NewValue(derivation.EndSlot - derivation.FirstSlot));
            for (int slot = derivation.FirstSlot; slot < derivation.EndSlot; slot++)
            {
                ids[slot] = values[i].FirstId + slot - derivation.FirstSlot;
            }
        }

        return values;
    }

    private PreparedValue NewValue(int slots)
    {
        var value = new PreparedValue(_lastId + 1, slots);
        _lastId += slots;
        return value;
    }

    /// <summary>All that a derivation's results depend on.</summary>
    private sealed class DerivationKey : IEquatable<DerivationKey>
    {
        private readonly object _recipe;
        private readonly Attributes _settings;

        /// <summary>Each input's contents and layout, and then the size of each result.</summary>
        private readonly long[] _numbers;

        public DerivationKey(Derivation derivation, long[] ids, List<long> slots)
        {
            _recipe = derivation.Recipe;
            _settings = derivation.Settings;
            List<long> numbers = [derivation.Inputs.Length];
            foreach (var (slot, dtype, layout) in derivation.Inputs)
            {
                numbers.AddRange(ids[slot], (long)dtype, layout.Offset, layout.Rank);
                for (int axis = 0; axis < layout.Rank; axis++)
                {
                    numbers.AddRange(layout.Shape[axis], layout.Strides[axis]);
                }
            }

            numbers.AddRange(slots[derivation.FirstSlot..derivation.EndSlot]);
            _numbers = [.. numbers];
        }

        public bool Equals(DerivationKey? other) =>
            _recipe.Equals(other!._recipe) && _numbers.AsSpan().SequenceEqual(other._numbers) && _settings.Equals(other._settings);

        public override bool Equals(object? obj) => obj is DerivationKey other && Equals(other);

        public override int GetHashCode()
        {
            int hash = 31 * _recipe.GetHashCode() + _settings.GetHashCode();
            foreach (long number in _numbers)
            {
                hash = 31 * hash + number.GetHashCode();
            }

            return hash;
        }
    }
}

/// <summary>A fixed source, or the slots that one derivation fills. It knows their memory for as long as a plan holds that.</summary>
/// <param name="firstId">The number that stands for the first slot's contents. The other slots have those after it.</param>
/// <param name="slots">How many there are.</param>
internal sealed class PreparedValue(long firstId, int slots)
{
    private readonly WeakReference<Region>?[] _memory = new WeakReference<Region>?[slots];

    public long FirstId { get; } = firstId;

    public Region? Recall(int slot) => _memory[slot] is { } reference && reference.TryGetTarget(out Region? memory) ? memory : null;

    public void Remember(int slot, Region memory) => _memory[slot] = new(memory);
}
