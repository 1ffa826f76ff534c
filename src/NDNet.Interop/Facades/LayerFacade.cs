using NDNet.Layers;

namespace NDNet.Interop;

/// <summary>What Python needs of layers beyond their public members.</summary>
internal static class LayerFacade
{
    public static long Identity(object target) => Handles.IdentityOf(target);

    /// <summary>The built-in class that should wrap a layer, if any. A loaded Seq2Seq is one, so that it can generate.</summary>
    public static string? ClassOf(Layer layer) => layer is StoredLayer { Path: "", Kind: nameof(Seq2Seq) } ? layer.Kind
        : layer.GetType().Assembly == typeof(Layer).Assembly ? layer.GetType().Name
        : null;

    /// <summary>Null unless the layer is the whole of a loaded model.</summary>
    public static string? Metadata(Layer layer) => layer.Loaded?.Metadata;

    public static NDarray Parameter(NDarray initial) => Layer.NewState(initial, isParameter: true);

    public static NDarray Buffer(NDarray initial) => Layer.NewState(initial, isParameter: false);

    public static void Set(Layer layer, string name, object? member)
    {
        if (layer.Members.Child(name) is not null)
        {
            layer.BeforeReplacing(name, member as Layer);
        }
        else if (!ReferenceEquals(layer.Members.State(name), member))
        {
            layer.BeforeAssigning(name, member as StateArray);
        }

        layer.Set(name, member);
    }

    public static object? Member(Layer layer, string name) => (object?)layer.Members.Child(name) ?? layer.Members.State(name);

    public static IEnumerable<string> ChildNames(Layer layer) => layer.Members.Children.Select(child => child.Name);

    public static int ChildCount(Layer layer) => layer.Members.Children.Count;

    public static string ChildName(Layer layer, int index) => layer.Members.Children[index].Name;

    public static bool HasChild(Layer layer, string name) => layer.Members.Child(name) is not null;

    public static IEnumerable<Layer> Descendants(Layer layer) => layer.Inventory.Layers.Select(entry => entry.Layer);

    /// <summary>Calls a layer. The first arrays go by position, and as many as there are keywords by those.</summary>
    public static NDarray[] Call(Layer layer, NDarray[] arrays, string[] keywords) => layer.Call(Bind(layer, arrays, keywords));

    /// <summary>Makes a Python function count as the layer's call, for a forward that takes more than arrays.</summary>
    public static NDarray[] CallAs(Layer layer, NDarray[] arrays, PythonFunction body) =>
        LayerCall.Run(layer, Arguments.Of(arrays), arguments => body.Call<NDarray[]>((object)arguments.Arrays));

    /// <summary>Runs a function as plain eager code, whatever call or trace this thread is in the middle of.</summary>
    public static void RunApart(PythonFunction code)
    {
        using Autograd.OpContext.Scope fresh = CallContext.Fresh.Enter();
        using Storage.Ledger.DeferScope eager = Storage.Ledger.Defer(false);
        _ = code.Call<object?>();
    }

    /// <summary>The computation that C# defines, without what surrounds a call.</summary>
    public static NDarray[] Forward(
        Layer layer, NDarray[] arrays, string[] keywords, string method = Arguments.Forward, string[]? flags = null)
    {
        using Autograd.OpContext.Scope? adapted = CallContext.Current.Model is null ? LayerCall.WithAdapters(layer) : null;
        return layer is PythonLayer python
            ? python.InvokeInherited(Bind(python.Inherited, arrays, keywords, method) with { Flags = flags })
            : layer.Invoke(Bind(layer, arrays, keywords, method) with { Flags = flags });
    }

    public static void AddLora(Layer model, string[] targets, int rank, double alpha) => model.AddLora(targets, rank, alpha);

    public static void MergeLora(Layer model) => model.MergeLora();

    public static string Summary(Layer layer, NDarray[] arrays, string[]? names) =>
        Layers.Summary.Of(layer, Arguments.Of(arrays) with { Names = names });

    /// <summary>By position if there are no keywords, else all by name.</summary>
    public static Arguments Bind(Layer layer, NDarray[] arrays, string[] keywords, string method = Arguments.Forward)
    {
        if (keywords.Length == 0)
        {
            return new(arrays, Method: method);
        }

        var positional = layer.InputNames(method).Concat(Enumerable.Repeat("?", arrays.Length)).Take(arrays.Length - keywords.Length);
        return new(arrays, [.. positional, .. keywords], method);
    }
}
