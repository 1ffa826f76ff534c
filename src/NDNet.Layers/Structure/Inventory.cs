using System.Runtime.CompilerServices;
using NDNet.Autograd;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>Everything under a layer, by path and in PyTorch's order. Something tied is listed under each of its paths.</summary>
internal sealed class Inventory
{
    private static long s_epoch;

    private readonly long _made = Epoch;
    private readonly HashSet<Layer> _held = new(ReferenceEqualityComparer.Instance);

    /// <summary>The few layers that have had a child replaced.</summary>
    private Layer[]? _replacers;

    public Inventory(Layer root)
    {
        Visit("", root);
        Arrays = [.. State.Select(entry => entry.Array).Distinct()];
        Registered = Arrays.Select(array => array.Value).ToHashSet();
        FloatType = Arrays.OrderByDescending(array => array.IsParameter).FirstOrDefault(array => array.DType.IsFloat())?.DType;
        IsBuiltIn = Hooks.Count == 0 && Layers.TrueForAll(entry => entry.Layer.IsBuiltIn);
    }

    /// <summary>
    /// Moves on whenever any layer's members, dtype or frozenness change, which makes all that was derived from them
    /// suspect.
    /// </summary>
    public static long Epoch => Volatile.Read(ref s_epoch);

    /// <summary>False once any layer has changed.</summary>
    public bool IsCurrent => _made == Epoch;

    public List<(string Path, Layer Layer)> Layers { get; } = [];

    public List<(string Name, StateArray Array)> State { get; } = [];

    public List<(string Path, RegisteredHook Hook)> Hooks { get; } = [];

    /// <summary>Those that were added since the model was made or loaded. A file's graph holds the calls of its own.</summary>
    public List<(StateArray Weight, LoraAdapter Adapter)> Adapters { get; } = [];

    /// <summary>Each parameter and buffer once.</summary>
    public StateArray[] Arrays { get; }

    public HashSet<Value> Registered { get; }

    /// <summary>The dtype that the model computes in, if it has any float state.</summary>
    public DType? FloatType { get; }

    /// <summary>Whether no user's code is part of the model, so that it does the same on every call.</summary>
    public bool IsBuiltIn { get; }

    public bool IsStateful => Layers.Exists(entry => entry.Layer.Memory.IsStateful);

    public bool IsCached => Layers.Exists(entry => entry.Layer.Memory.IsCached);

    public static void Invalidate() => Interlocked.Increment(ref s_epoch);

    public bool Holds(Layer layer) => _held.Contains(layer);

    /// <summary>What stands where a layer once stood; null if it is still held, or never was.</summary>
    public Layer? SuccessorOf(Layer layer) => Holds(layer) ? null : FindSuccessor(layer);

    private Layer? FindSuccessor(Layer former)
    {
        _replacers ??= [.. Layers.Select(entry => entry.Layer).Where(layer => layer.HasReplaced)];
        return _replacers.Select(layer => layer.SuccessorOf(former)).OfType<Layer>().FirstOrDefault();
    }

    private void Visit(string path, Layer layer)
    {
        RuntimeHelpers.EnsureSufficientExecutionStack();
        Members members = layer.Members;
        Layers.Add((path, layer));
        _held.Add(layer);
        AddState(path, members, parameters: true);
        AddState(path, members, parameters: false);
        foreach (RegisteredHook hook in members.Hooks)
        {
            Hooks.Add((path, hook));
        }

        foreach (var (name, child) in members.Children)
        {
            if (child is LoraAdapter adapter && LoraAdapter.WeightOf(members, name, adapter) is { } weight)
            {
                Adapters.Add((weight, adapter));
            }

            Visit(Members.Join(path, name), child);
        }
    }

    private void AddState(string path, Members members, bool parameters)
    {
        foreach (var (name, array) in members.Arrays)
        {
            if (array.IsParameter == parameters)
            {
                State.Add((Members.Join(path, name), array));
            }
        }
    }
}
