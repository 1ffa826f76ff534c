using NDNet.Autograd;
using NDNet.Storage;

namespace NDNet.Layers;

/// <content>The parameters and buffers.</content>
public abstract partial class Layer
{
    /// <summary>
    /// Each parameter once, those of sublayers included. The handles stay good through loading and <see cref="AsType"/>.
    /// </summary>
    public IReadOnlyList<NDarray> Parameters() => [.. Inventory.Arrays.Where(array => array.IsParameter)];

    /// <summary>As <see cref="Parameters"/>, in the same order, under names such as <c>"0.weight"</c>.</summary>
    public IReadOnlyDictionary<string, NDarray> NamedParameters() =>
        Ordered(Inventory.State.Where(entry => entry.Array.IsParameter).DistinctBy(entry => entry.Array), array => array);

    /// <summary>Copies of all parameters and buffers, named and laid out as in PyTorch.</summary>
    /// <remarks>That of a quantized weight reads as floats, but is still held narrow, and is read-only.</remarks>
    public IReadOnlyDictionary<string, NDarray> StateDict()
    {
        using WeightLock.Scope whole = WeightLock.ForCopy();
        Snapshot? snapshot = CallContext.Current.Snapshot;
        return Ordered(Inventory.State, array => NDarray.Of((snapshot?.ValueOf(array) ?? array.Settled).CloneAsStored()));
    }

    /// <summary>Copies arrays into the parameters and buffers: all of them, or on any error none.</summary>
    /// <remarks>A tied array needs only one of its names, and BatchNorm's <c>num_batches_tracked</c> may be left out.</remarks>
    /// <param name="state">The arrays by name. Each is converted to the dtype, or narrow form, of what it is loaded into.</param>
    /// <param name="strict">Whether a missing or an unexpected name is an error. A wrong shape always is.</param>
    /// <returns>The names that were left out on either side, of which there are none if it is strict.</returns>
    public (IReadOnlyList<string> Missing, IReadOnlyList<string> Unexpected) LoadStateDict(
        IReadOnlyDictionary<string, NDarray> state, bool strict = true)
    {
        var targets = StateLoading.Expected(Inventory.State, state);
        Dictionary<string, Value> values =
            StateLoading.Match([.. targets.Select(entry => (entry.Name, entry.Array.Live.Spec))], state, strict);
        var loaded = Array.FindAll(targets, entry => values.ContainsKey(entry.Name));
        foreach (var (name, array) in loaded)
        {
            values[name] = array.Live.Narrow?.Encode(values[name], array.Live, name) ?? values[name];
        }

        using WeightLock.Scope whole = WeightLock.ForUpdate();
        foreach (var (name, array) in loaded)
        {
            array.Assign(values[name]);
        }

        return StateLoading.Unmatched(targets.Select(entry => entry.Name), state);
    }

    /// <summary>Forgets the parameters' gradients.</summary>
    public Layer ZeroGrad()
    {
        Array.ForEach(Inventory.Arrays, array => array.Grad = null);
        return this;
    }

    /// <summary>Converts all float parameters and buffers to float32 or float64.</summary>
    public Layer AsType(DType dtype)
    {
        Require(dtype.IsFloat(), $"A layer computes in float32 or float64, not {dtype.Name()}.");
        StateArray[] arrays = Array.FindAll(Inventory.Arrays, array => array.DType.IsFloat() && array.DType != dtype);
        foreach (var (array, value) in arrays.Zip(Array.ConvertAll(arrays, array => array.Converted(dtype))))
        {
            array.Become(value);
        }

        Inventory.Invalidate();
        return this;
    }

    /// <summary>
    /// Makes a parameter's handle: for a new array, a float32 copy of it; for a parameter, itself, which ties the two uses.
    /// </summary>
    internal static StateArray NewState(NDarray initial, bool isParameter)
    {
        if (initial is StateArray existing && existing.IsParameter == isParameter)
        {
            return existing;
        }

        using OpContext.Scope eager = Recorder.Use(null);
        Value value = Promotion.Given(initial).Value.Bare();
        return new(NDarray.Of(isParameter || value.DType.IsFloat() ? (Value)value.AsType(DType.Float32) : value), isParameter);
    }

    /// <summary>Registers a sublayer, and returns it.</summary>
    protected TLayer AddLayer<TLayer>(string name, TLayer layer)
        where TLayer : Layer => Add(name, layer ?? throw new ArgumentNullException(nameof(layer)));

    /// <summary>
    /// Registers a float32 copy of an array as a parameter, and returns its handle. Passing another parameter ties the two.
    /// </summary>
    protected NDarray AddParameter(string name, NDarray initial) => Add(name, NewState(initial, isParameter: true));

    /// <summary>
    /// Registers a copy of an array as state that is saved but not trained, and returns its handle. Floats become float32.
    /// </summary>
    protected NDarray AddBuffer(string name, NDarray initial) => Add(name, NewState(initial, isParameter: false));

    /// <summary>
    /// A parameter or buffer that a built-in layer needs. It is looked up each time, since Python may assign another.
    /// </summary>
    private protected NDarray State(string name) =>
        Members.State(name) ?? throw Errors.State($"{Kind} has lost its '{name}'.");

    /// <summary>Registers "weight", and perhaps "bias", as PyTorch draws them: its fan-in is all the axes but the first.</summary>
    private protected void AddWeightAndBias(Shape weight, int outputs, bool bias)
    {
        AddParameter("weight", DefaultInit.Uniform(weight, weight[1..].Size));
        if (bias)
        {
            AddParameter("bias", DefaultInit.Uniform([outputs], weight[1..].Size));
        }
    }

    private static OrderedDictionary<string, NDarray> Ordered(
        IEnumerable<(string Name, StateArray Array)> entries, Func<StateArray, NDarray> take) =>
        new(entries.Select(entry => KeyValuePair.Create(entry.Name, take(entry.Array))));

    private TMember Add<TMember>(string name, TMember member)
    {
        Require(Members.Child(name) is null && Members.State(name) is null, $"{Kind} already has a member named '{name}'.");
        Set(name, member);
        return member;
    }
}
