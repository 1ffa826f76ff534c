using System.Runtime.CompilerServices;

namespace NDNet.Layers;

/// <summary>
/// Parameters, sublayers and a forward function made of array functions. A subclass registers what it holds with
/// <see cref="AddLayer"/>, <see cref="AddParameter"/> and <see cref="AddBuffer"/>, and overrides one of the two
/// <c>Compute</c> methods. Gradients, training, saving and prediction then follow by themselves.
/// </summary>
public abstract partial class Layer
{
    private Members _members = Members.None;
    private Inventory? _inventory;
    private Dictionary<string, Func<IReadOnlyList<NDarray>, IReadOnlyList<NDarray>>>? _methods;

    /// <summary>
    /// The name that each replaced child had. A C# subclass calls its children through its own fields, which Replace cannot reach.
    /// </summary>
    private ConditionalWeakTable<Layer, string>? _formerChildren;
    private string[] _inputNames = ["x"];
    private bool _hasHadParent;
    private bool _training = true;
    private bool _trainable = true;

    /// <summary>Whether the layer is in training mode, as a new one is. Trainers and predictors run it in their own mode.</summary>
    public bool Training => CallContext.Current.Training ?? ThreadedCall.TrainingOf(this) ?? (_training && !IsStrayInEvaluation);

    /// <summary>
    /// False freezes the parameters and running statistics of this layer and all inside it. Gradients still flow through it,
    /// and a frozen <see cref="BatchNorm"/> normalizes as in evaluation. Quantized weights stay frozen either way.
    /// </summary>
    public bool Trainable
    {
        get => _trainable;
        set
        {
            Inventory.Layers.ForEach(entry => entry.Layer.SetOwnTrainable(value));
            foreach (NDarray parameter in Parameters())
            {
                parameter.RequiresGrad = value && parameter.Value.Narrow is null;
            }
        }
    }

    /// <summary>The name of the layer's type, for messages.</summary>
    internal virtual string Kind => GetType().Name;

    /// <summary>The same, but for a Python class, that of the built-in layer that it derives from.</summary>
    internal virtual string BaseKind => Kind;

    internal bool HasReplaced => _formerChildren is not null;

    /// <summary>False if a user's code decides what the layer does, which may then differ from call to call.</summary>
    internal virtual bool IsBuiltIn => false;

    /// <summary>Whether training mixes the rows of a batch, so that a batch of one will not do.</summary>
    internal virtual bool UsesBatchStatistics => false;

    /// <summary>Whether its computation may write to a buffer of the model, other than as BatchNorm does.</summary>
    internal virtual bool MayWriteBuffers => !IsBuiltIn;

    /// <summary>What the inputs are called, as far as the layer knows.</summary>
    internal virtual IReadOnlyList<string> InputNames(string method) => method == Arguments.Forward ? _inputNames : ["x"];

    /// <summary>Null unless this is the whole of a model that was loaded from a file.</summary>
    internal virtual ILoadedModel? Loaded => null;

    /// <summary>Null unless the layer's code knows its inputs so well that it needs no example.</summary>
    internal virtual OwnSignature? Signature => null;

    internal LayerMemory Memory { get; private set; } = new();

    /// <summary>The mode that was set, whatever a running model or trainer imposes.</summary>
    internal bool OwnTraining => _training;

    internal Members Members => CallContext.Current.Snapshot?.MembersOf(this) ?? _members;

    internal Inventory Inventory => CallContext.Current.Snapshot is { } snapshot ? snapshot.InventoryOf(this)
        : _inventory is { IsCurrent: true } known ? known
        : _inventory = new(this);

    /// <summary>Whether a model in evaluation mode is using this layer without holding it, so that Eval could not reach it.</summary>
    private bool IsStrayInEvaluation => CallContext.Current.Model is { Root._training: false } && LayerCall.IsInsideModelWithout(this);

    /// <summary>Runs a layer that has one output. Float inputs are converted to the dtype of its parameters.</summary>
    public NDarray Forward(params IReadOnlyList<NDarray> inputs) => Single(ForwardMany(inputs));

    /// <summary>Runs a layer that has any number of outputs.</summary>
    public IReadOnlyList<NDarray> ForwardMany(params IReadOnlyList<NDarray> inputs) =>
        (CallContext.Current.Caller?.Meaning(this) ?? this).Call(Arguments.Of(inputs));

    /// <summary>
    /// Goes back, once, through this layer's latest call on this thread that no other layer made. It adds the parameters'
    /// gradients into their <see cref="NDarray.Grad"/>, and changes no weight.
    /// </summary>
    /// <param name="accumGrad">The gradient of the output.</param>
    /// <returns>The gradient of the first input; null if that holds integers.</returns>
    /// <exception cref="InvalidOperationException">There is no such call, or the weights have changed since.</exception>
    public NDarray? Backward(NDarray accumGrad) => BackwardMany(accumGrad) is [var first, ..] ? first : null;

    /// <summary>As <see cref="Backward"/>, with a gradient for each output and each input.</summary>
    public IReadOnlyList<NDarray?> BackwardMany(params IReadOnlyList<NDarray> accumGrads) =>
        LayerCall.Backward(this, Arguments.Of(accumGrads).Arrays);

    /// <summary>Sets the mode of this layer and all inside it.</summary>
    public Layer Train(bool mode = true)
    {
        Inventory.Layers.ForEach(entry => entry.Layer._training = mode);
        return this;
    }

    /// <summary>Puts this layer and all inside it in evaluation mode.</summary>
    public Layer Eval() => Train(false);

    /// <summary>Makes the stateful layers inside this one start from zeros again, at any batch size.</summary>
    public Layer ResetState()
    {
        Inventory.Layers.ForEach(entry => entry.Layer.Memory.Own.Forget());
        Inventory.Invalidate();
        return this;
    }

    /// <summary>The layer at a path such as <c>"backbone.0"</c>.</summary>
    public Layer Sublayer(string path)
    {
        ArgumentNullException.ThrowIfNull(path);
        return Descend(path);
    }

    /// <summary>
    /// Puts another layer at a path, in the mode of the one that was there. Optimizers made earlier do not know its
    /// parameters.
    /// </summary>
    public Layer Replace(string path, Layer layer)
    {
        ArgumentNullException.ThrowIfNull(layer);
        Layer old = Sublayer(path);
        Require(path.Length > 0, $"replace: the path must name a sublayer.");
        var (place, name) = Members.Split(path);
        Layer parent = Sublayer(place);
        parent.BeforeReplacing(name, layer);
        parent._formerChildren ??= [];
        parent.Set(name, layer);
        parent._formerChildren.AddOrUpdate(old, name);
        layer.Train(old._training);
        return this;
    }

    /// <summary>
    /// A table of the layers' output shapes and parameter counts, which notes what is frozen, tied, called several times or never
    /// called. Nothing is computed.
    /// </summary>
    /// <param name="example">The inputs. A loaded model needs none.</param>
    public string Summary(params IReadOnlyList<NDarray> example) => Layers.Summary.Of(this, Arguments.Of(example));

    /// <summary>The layer's type and settings, and those of the layers inside it.</summary>
    public override string ToString()
    {
        string inner = string.Concat(Members.Children.Select(
            child => $"\n  {child.Name}: {child.Layer.ToString().Replace("\n", "\n  ", StringComparison.Ordinal)}"));
        return $"{Kind}({FormattableString.Invariant(Settings)}{inner}{(inner.Length > 0 ? "\n" : "")})";
    }

    /// <summary>The constructor's arguments. Checkpoints store and compare this text, so its wording stays for good.</summary>
    internal virtual FormattableString Settings => $"";

    /// <summary>As <see cref="Sublayer"/>, for a part of a string.</summary>
    internal Layer Descend(ReadOnlySpan<char> path)
    {
        Layer layer = this;
        if (path.IsEmpty)
        {
            return layer;
        }

        foreach (Range name in path.Split('.'))
        {
            layer = layer.Members.Child(path[name]) ?? throw Errors.Value(
                $"{Kind} has no sublayer '{path.ToString()}': where '{path[name].ToString()}' should be, there is {Choices(layer)}.");
        }

        return layer;

        static string Choices(Layer layer) =>
            layer.Members.Children is [_, ..] children ? string.Join(", ", children.Select(child => $"'{child.Name}'")) : "none";
    }

    internal NDarray[] Call(Arguments arguments) =>
        CallContext.Current.Model?.Inventory.SuccessorOf(this) is { } other
            ? other.Call(arguments)
            : LayerCall.Run(this, arguments, Invoke);

    /// <summary>What now has the name of a child that was replaced; null if there was no such child.</summary>
    internal Layer? SuccessorOf(Layer former) =>
        _formerChildren is not null && _formerChildren.TryGetValue(former, out string? name) ? Members.Child(name) : null;

    /// <summary>What a layer that this one calls stands for, since it may have been replaced here or further in.</summary>
    internal Layer Meaning(Layer called) => SuccessorOf(called) is { } successor && !Members.Children.Any(child => child.Layer == called)
        ? successor
        : Inventory.SuccessorOf(called) ?? called;

    internal virtual NDarray[] Invoke(Arguments arguments)
    {
        Func<IReadOnlyList<NDarray>, IReadOnlyList<NDarray>> compute = arguments.Method == Arguments.Forward
            ? Compute
            : _methods?.GetValueOrDefault(arguments.Method) ?? throw Errors.Value($"{Kind} has no method '{arguments.Method}'.");
        NDarray[] inputs = arguments.InOrder(InputNames(arguments.Method), Kind);
        if (IsBuiltIn)
        {
            return Arguments.Of(compute(inputs)).Arrays;
        }

        using ((CallContext.Current with { Caller = this }).Enter())
        {
            return Arguments.Of(compute(inputs)).Arrays;
        }
    }

    internal NDarray Single(IReadOnlyList<NDarray> outputs)
    {
        RequireSingle(outputs.Count);
        return outputs[0];
    }

    internal void RequireSingle(int outputs)
    {
        if (outputs != 1)
        {
            throw Errors.State($"{Kind} gives {outputs} outputs: call ForwardMany or RunMany.");
        }
    }

    /// <summary>
    /// Registers a layer or a <see cref="StateArray"/> under a name, in place of whatever had it; null removes the name.
    /// </summary>
    internal void Set(string name, object? member)
    {
        Members.CheckName(name);
        if (member is Layer child)
        {
            // Nothing contains a new layer, so wrapping a model in one need not search it.
            bool isCycle = child == this || (_hasHadParent && child.Contains(this));
            Require(!isCycle, $"{Kind}: '{name}' cannot be a layer that contains this one.");
            child._hasHadParent = true;
        }

        Members next = _members.With(name, member);
        Check(next, firstNewChild: next.Children.Count > _members.Children.Count ? _members.Children.Count : 0);
        _members = next;
        Inventory.Invalidate();
    }

    /// <summary>Takes on another layer's members and modes, so as to compute on its behalf.</summary>
    internal void Mirror(Layer other)
    {
        _members = other.Members;
        _training = other._training;
        _trainable = other._trainable;
        Memory = other.Memory;
    }

    /// <summary>Another layer with the same settings and members, for a built-in one: those look their members up by name.</summary>
    internal Layer ShallowCopy()
    {
        var copy = (Layer)MemberwiseClone();
        copy._inventory = null;
        copy._formerChildren = null;
        copy.Memory = new() { IsStateful = Memory.IsStateful, IsCached = Memory.IsCached };
        return copy;
    }

    /// <summary>Takes these members and modes in place of its own. Those of the layers inside it stay as they are.</summary>
    internal void Restore(IEnumerable<(string Name, object Member)> members, bool training, bool trainable)
    {
        _members = Members.None.Configured(_members.Configuration);
        _training = training;
        SetOwnTrainable(trainable);
        foreach (var (name, member) in members)
        {
            Set(name, member);
        }
    }

    internal void SetOwnTrainable(bool trainable)
    {
        _trainable = trainable;
        Inventory.Invalidate();
    }

    /// <summary>Replaces the settings that can change, which must be immutable. Trainers then trace the layer again.</summary>
    internal void Configure(object? configuration)
    {
        if (!Equals(configuration, _members.Configuration))
        {
            _members = _members.Configured(configuration);
            Inventory.Invalidate();
        }
    }

    /// <summary>What <see cref="Configure"/> was given; under a snapshot, as it stood then.</summary>
    internal T Configuration<T>() => (T)Members.Configuration!;

    /// <summary>Throws if the members that the layer is about to have do not go together.</summary>
    /// <param name="members">All of them.</param>
    /// <param name="firstNewChild">The children before this position have been checked already.</param>
    internal virtual void Check(Members members, int firstNewChild)
    {
    }

    /// <summary>Throws if a new child under this name would not take the old one's part in the computation.</summary>
    internal virtual void BeforeReplacing(string name, Layer? next)
    {
    }

    /// <summary>Throws if the computation would not follow a new parameter or buffer under this name, or its removal.</summary>
    internal virtual void BeforeAssigning(string name, StateArray? array)
    {
    }

    /// <summary>
    /// Offers another entry point beside the forward function, for <see cref="SaveOptions.Methods"/> and predictors.
    /// </summary>
    protected void AddMethod(string name, Func<IReadOnlyList<NDarray>, IReadOnlyList<NDarray>> compute)
    {
        ArgumentNullException.ThrowIfNull(compute);
        Members.CheckName(name);
        Require(name != Arguments.Forward && (_methods ??= []).TryAdd(name, compute), $"{Kind} already has a method '{name}'.");
    }

    /// <summary>
    /// Names the forward function's inputs, for signatures in files. A <see cref="Sequential"/> passes its lengths to a layer
    /// that has an input named "lengths".
    /// </summary>
    protected void NameInputs(params string[] names)
    {
        ArgumentNullException.ThrowIfNull(names);
        Require(
            names.Distinct().Count(name => !string.IsNullOrEmpty(name)) == names.Length,
            $"{Kind}: each input needs a name of its own, got ({string.Join(", ", names)}).");
        _inputNames = [.. names];
    }

    /// <summary>The forward function of a layer with one input and one output.</summary>
    protected virtual NDarray Compute(NDarray x) => throw Errors.State($"{Kind} does not override Compute.");

    /// <summary>The forward function of a layer with several inputs or outputs.</summary>
    protected virtual IReadOnlyList<NDarray> Compute(IReadOnlyList<NDarray> inputs)
    {
        Require(inputs.Count == 1, $"{Kind}: expected one input, got {inputs.Count}.");
        return [Compute(inputs[0])];
    }

    private bool Contains(Layer layer)
    {
        RuntimeHelpers.EnsureSufficientExecutionStack();
        return this == layer || _members.Children.Any(child => child.Layer.Contains(layer));
    }
}
