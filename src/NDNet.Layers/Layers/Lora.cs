using NDNet.Autograd;

namespace NDNet.Layers;

/// <summary>Low-rank adaptation: fine-tunes a frozen weight W as W + (alpha / rank)·B·A, with two thin matrices that train.</summary>
public static class Lora
{
    private const int MaxCandidates = 40;

    /// <summary>
    /// Gives weights of a model adapters, freezes all else, and returns the same model. Its outputs stay as they were, since each B
    /// starts at zero. Make the optimizer afterwards.
    /// </summary>
    /// <param name="model">Any model: built in, a subclass, loaded or imported.</param>
    /// <param name="targets">
    /// Parts of paths, such as "q_proj" or "0.attention.query". A parameter's names that one, and a layer's all those inside it that
    /// have two axes or more. Each must match something.
    /// </param>
    /// <param name="rank">The inner size of B·A.</param>
    /// <param name="alpha">The update is scaled by alpha / rank.</param>
    public static TLayer AddLora<TLayer>(this TLayer model, IEnumerable<string> targets, int rank = 8, double alpha = 16)
        where TLayer : Layer
    {
        ArgumentNullException.ThrowIfNull(model);
        ArgumentNullException.ThrowIfNull(targets);
        Require(rank > 0, $"add_lora: rank must be positive, got {rank}.");
        Require(alpha > 0 && float.IsFinite((float)alpha), $"add_lora: alpha must be positive and finite, got {alpha}.");
        using OpContext.Scope fresh = CallContext.Fresh.Enter();
        Place[] places = Chosen(Candidates(model), [.. targets]);
        Array.ForEach(places, RequireFree);
        var adapters = places.Select(place => place.Weight).Distinct()
            .ToDictionary(weight => weight, weight => LoraAdapter.For(weight, rank, alpha / rank));
        foreach (Place place in places)
        {
            place.Holder.Set(LoraAdapter.NameFor(place.Name), adapters[place.Weight].Train(place.Holder.OwnTraining));
        }

        model.Trainable = false;
        foreach (var (_, _, adapter, _) in AdaptersOf(model))
        {
            adapter.Trainable = true;
        }

        return model;
    }

    /// <summary>
    /// Adds each adapter's update into its weight, removes the adapters, and returns the same model. It then has the parameters and the
    /// speed that it had without them, and is still frozen. A model that was saved with its adapters can be merged after loading.
    /// </summary>
    /// <remarks>A quantized weight becomes a float one, since rounding it again would erase most of the update.</remarks>
    public static TLayer MergeLora<TLayer>(this TLayer model)
        where TLayer : Layer
    {
        ArgumentNullException.ThrowIfNull(model);
        using OpContext.Scope fresh = CallContext.Fresh.Enter();
        using IDisposable noGrad = ND.NoGrad();
        var found = AdaptersOf(model).GroupBy(entry => entry.Adapter).ToList();
        Require(found.Count > 0, $"merge_lora: the model has no LoRA adapters.");
        foreach (var holders in found)
        {
            // Weights that were tied when they got their adapter may have been untied since.
            Layer adapter = holders.Key;
            var updates = holders.Select(entry => entry.Weight).Distinct()
                .ToDictionary(weight => weight, weight => LoraAdapter.Merged(adapter, weight));
            using WeightLock.Scope whole = WeightLock.ForUpdate();
            foreach (var (weight, merged) in updates)
            {
                weight.Assign(merged.Value);
            }

            // A layer outside this model may share the weight, and would otherwise add the update a second time.
            Init.Constant(adapter.Members.State("scale")!, 0);
            foreach (var (holder, name, _, _) in holders)
            {
                holder.Set(name, null);
            }
        }

        return model;
    }

    private static List<(Layer Holder, string Name, Layer Adapter, StateArray Weight)> AdaptersOf(Layer model) =>
    [
        .. from entry in model.Inventory.Layers
           from child in entry.Layer.Members.Children
           let weight = LoraAdapter.WeightOf(entry.Layer.Members, child.Name, child.Layer)
           where weight is not null
           select (entry.Layer, child.Name, child.Layer, weight),
    ];

    /// <summary>A Sequential would run an adapter as one of its layers, so it can hold none.</summary>
    private static Place[] Candidates(Layer model) =>
    [
        .. from entry in model.Inventory.Layers
           where entry.Layer is not Sequential && entry.Layer.Kind != LoraAdapter.StoredKind
           from member in entry.Layer.Members.Arrays
           where member.Array is { IsParameter: true, Rank: >= 2, Size: > 0 }
           select new Place(Members.Join(entry.Path, member.Name), entry.Layer, member.Name, member.Array),
    ];

    /// <summary>Every place of each weight that a target names. A tied weight has one adapter, which all its holders share.</summary>
    private static Place[] Chosen(Place[] candidates, string[] targets)
    {
        Require(targets.Length > 0, $"add_lora: at least one target is needed. {Describe(candidates)}");
        HashSet<StateArray> weights = [];
        foreach (string target in targets)
        {
            Place[] matches = Array.FindAll(candidates, place => $".{place.Path}.".Contains($".{target}.", StringComparison.Ordinal));
            Require(matches.Length > 0, $"add_lora: the target '{target}' matches no weight. {Describe(candidates)}");
            weights.UnionWith(matches.Select(place => place.Weight));
        }

        return Array.FindAll(candidates, place => weights.Contains(place.Weight));
    }

    private static void RequireFree(Place place)
    {
        string name = LoraAdapter.NameFor(place.Name);
        Members members = place.Holder.Members;
        Require(
            members.Child(name)?.Kind != LoraAdapter.StoredKind,
            $"add_lora: '{place.Path}' has an adapter already. Go on training that one, or call merge_lora first.");
        Require(
            members.Child(name) is null && members.State(name) is null,
            $"add_lora: the adapter of '{place.Path}' needs the name '{name}', which its layer has given to something else.");
    }

    /// <summary>The first block of a deep model shows what all have, so paths that differ only in a number are listed once.</summary>
    private static string Describe(Place[] candidates)
    {
        string[] paths = [.. candidates.Select(place => place.Path)];
        string[] shown = paths.Length <= MaxCandidates ? paths : [.. paths.DistinctBy(WithoutDigits).Take(MaxCandidates)];
        return paths.Length == 0
            ? "The model has no parameter with two axes or more."
            : $"A target is a run of whole names from one of these paths: {string.Join(", ", shown)}"
                + (shown.Length < paths.Length ? $", and {paths.Length - shown.Length} more." : ".");

        static string WithoutDigits(string path) => string.Concat(path.Where(character => !char.IsAsciiDigit(character)));
    }

    private sealed record Place(string Path, Layer Holder, string Name, StateArray Weight);
}
