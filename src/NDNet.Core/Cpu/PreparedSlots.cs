using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Storage;

namespace NDNet.Cpu;

/// <summary>The memory of a slot that was filled in advance.</summary>
internal sealed record PreparedSlot(int Slot, Region Memory, long Bytes);

/// <summary>The fixed memory that one plan's steps read.</summary>
/// <param name="IsFixed">Whether each source is fixed.</param>
/// <param name="Sources">The fixed sources that steps read as they are, in memory of their own; null for the others.</param>
/// <param name="Shared">Those that steps read as they are, in memory that a model may share.</param>
/// <param name="Derived">The results of derivations that steps read.</param>
/// <param name="Values">One for each derivation. While these live, a later plan's derivations are recognized as the same.</param>
internal sealed record PreparedSlots(
    bool[] IsFixed, Value?[] Sources, SharedSource[] Shared, List<PreparedSlot> Derived, PreparedValue[] Values);
