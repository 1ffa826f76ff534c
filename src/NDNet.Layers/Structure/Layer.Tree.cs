namespace NDNet.Layers;

/// <content>Walking the tree of layers, and watching their calls.</content>
public abstract partial class Layer
{
    /// <summary>The layers directly inside this one, each once, in the order in which they were added.</summary>
    public IReadOnlyList<Layer> Children() =>
        [.. Members.Children.Select(child => child.Layer).Distinct<Layer>(ReferenceEqualityComparer.Instance)];

    /// <summary>This layer, under the path "", and all inside it, parents first. A shared one comes once, under its first path.</summary>
    public IReadOnlyDictionary<string, Layer> NamedLayers() => new OrderedDictionary<string, Layer>(
        Inventory.Layers.DistinctBy(entry => entry.Layer, (IEqualityComparer<Layer>)ReferenceEqualityComparer.Instance)
            .Select(entry => KeyValuePair.Create(entry.Path, entry.Layer)));

    /// <summary>Calls an action on each layer inside this one, children before their parent, and last on this one.</summary>
    public Layer Apply(Action<Layer> action)
    {
        ArgumentNullException.ThrowIfNull(action);
        System.Runtime.CompilerServices.RuntimeHelpers.EnsureSufficientExecutionStack();
        foreach (Layer child in Children())
        {
            child.Apply(action);
        }

        action(this);
        return this;
    }

    /// <summary>Has a function called after each forward call of this layer, until the result is disposed.</summary>
    /// <remarks>
    /// Trainers and predictors run a model with hooks op by op, so that each hook sees the arrays of every call. A predictor has the
    /// hooks that there were when it was made. Saving traces the hooks, and stores what they do to the outputs.
    /// </remarks>
    public IDisposable RegisterForwardHook(ForwardHook hook)
    {
        ArgumentNullException.ThrowIfNull(hook);
        BeforeHooking();
        var registered = new RegisteredHook(this, hook);
        _members = _members.Hooked([.. _members.Hooks, registered]);
        Inventory.Invalidate();
        return registered;
    }

    internal void RemoveHook(RegisteredHook hook)
    {
        _members = _members.Hooked(Array.FindAll(_members.Hooks, other => other != hook));
        Inventory.Invalidate();
    }

    /// <summary>Throws if a hook on this layer would never be called.</summary>
    internal virtual void BeforeHooking()
    {
    }
}
