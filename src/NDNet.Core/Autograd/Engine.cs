using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Autograd;

/// <summary>The one door through which ops are applied: it validates, then runs or records, then extends the tape.</summary>
internal static class Engine
{
    /// <summary>While a model runs on this thread: the parameters and buffers that it has registered.</summary>
    [field: ThreadStatic]
    public static IReadOnlySet<Value>? Registered { get; set; }

    /// <summary>Counts this thread's writes through a view that spoil a history kept for <c>Layer.Backward</c> alone.</summary>
    [field: ThreadStatic]
    public static int UnfollowedWrites { get; private set; }

    public static Value[] Apply(Op op, Attributes attributes, params Value[] inputs)
    {
        Value[] outputs = Perform(op, attributes, inputs, Check(op, attributes, inputs));
        if (op is ViewOp view)
        {
            ViewLink.Connect(outputs[0], inputs[0], view, attributes);
        }

        return outputs;
    }

    /// <summary>Applies an op whose use has been checked already.</summary>
    public static Value[] Perform(Op op, Attributes attributes, Value[] inputs, Spec[] specs)
    {
        bool tracked = IsTracked(op, inputs);
        Value[] outputs;
        if (Recorder.Current is { } recorder)
        {
            outputs = recorder.Record(op, attributes, inputs, specs);
        }
        else
        {
            outputs = Eager.Run(op, attributes, inputs, specs);
            foreach (var (state, next) in op.Updates(attributes))
            {
                RequireWritable(inputs[state]);
                Eager.Write(inputs[state], outputs[next]);
            }
        }

        if (tracked)
        {
            TapeNode.Record(op, attributes, inputs, outputs);
        }

        return outputs;
    }

    /// <summary>Stores an op's only result in an existing array, which may overlap the inputs.</summary>
    public static void ApplyInto(Op op, Attributes attributes, Value[] inputs, Value target)
    {
        Spec result = Check(op, attributes, inputs)[0];
        Require(
            result.Shape == target.Shape || (op.IsPointwise && Axes.Broadcasts(result.Shape, target.Shape)),
            $"{op.Title}: the result has shape {result.Shape}, but the array to store it in has shape {target.Shape}.");
        if (!DTypes.CanStore(result.DType, target.DType))
        {
            throw Errors.Type($"{op.Title}: cannot store a {result.DType.Name()} result in a {target.DType.Name()} array.");
        }

        ViewLink.Refresh(target);
        bool recording = Recorder.Current is not null, tracked = IsTracked(op, [.. inputs, target]);
        if (!recording && !tracked && result == target.Spec)
        {
            RequireWritable(target);
            Eager.RunInto(op, attributes, inputs, target);
            return;
        }

        // The gradient may need the inputs as they were, so it gets its own copy of those about to be overwritten. Writes are
        // counted by region, so that holds for any input in the target's, though it be empty or lie elsewhere.
        Value[] kept = Array.ConvertAll(
            inputs, input => tracked && !recording && (input.Region == target.Region || input.Overlaps(target)) ? Copy(input) : input);
        Assign(target, Apply(op, attributes, kept)[0]);
    }

    /// <summary>Does what <see cref="IndexingOps.Scatter"/> does, to the first input itself.</summary>
    public static void Scatter(Attributes attributes, Value[] inputs)
    {
        _ = Check(IndexingOps.Scatter, attributes, inputs);
        if (Recorder.Current is not null || IsTracked(IndexingOps.Scatter, inputs))
        {
            Assign(inputs[0], Apply(IndexingOps.Scatter, attributes, inputs)[0]);
            return;
        }

        RequireWritable(inputs[0]);
        Eager.Change(inputs, (e, operands) => ScatterOp.InPlace(e, operands, attributes));
    }

    /// <summary>
    /// Overwrites an array with another, broadcast and converted. The target takes over the source's history, and so does
    /// that part of the array that it views.
    /// </summary>
    public static void Assign(Value target, Value source)
    {
        ViewLink.Refresh(target);
        ViewLink.Refresh(source);
        Require(
            Axes.Broadcasts(source.Shape, target.Shape),
            $"assignment: values of shape {source.Shape} cannot be broadcast to {target.Shape}.");
        source = (Value)source.AsType(target.DType);
        if (Recorder.Current is { } recorder)
        {
            Redefine(recorder, target, Replacing(target, source));
            return;
        }

        RequireWritable(target);
        source = (Value)source.BroadcastTo(target.Shape);

        // A buffer outlives the step, and a history would tie every later step to this one.
        bool isBuffer = (target.IsLayerState || target.ViewsLayerState) && !target.RequiresGrad;
        if (isBuffer || !IsTracked(ViewOps.Alias, [source, target]))
        {
            Eager.Write(target, source);
            return;
        }

        if (ViewLink.Lineage(target).Any(IsViewOfLeaf))
        {
            throw Errors.State($"An array whose gradient is being collected can be changed in place only under no_grad.");
        }

        Value root = target.Root, history = Apply(ViewOps.Alias, Attributes.None, Replacing(target, source))[0];
        if (root != target)
        {
            RequireCurrent("assignment", root);
        }

        Eager.Write(target, source);
        if (history.RequiresGrad || root.RequiresGrad)
        {
            foreach (Value value in ViewLink.Lineage(target))
            {
                value.Stamp = target.Region.RewrittenAt = target.Region.Version;
            }
        }
        else if (root.IsView)
        {
            UnfollowedWrites++;
        }

        ViewLink.Rewrite(target, history);
    }

    public static void RequireWritable(Value target) => Require(!target.IsReadOnly, $"The array to write to is read-only.");

    /// <summary>To be called before writing through an address, which neither a trace nor the tape can follow.</summary>
    public static void BeforeRawWrite(Value target)
    {
        if (Recorder.Current is { } recorder)
        {
            throw recorder.Refuse("it writes single elements in place");
        }

        RequireWritable(target);
        ViewLink.Refresh(target);
        if (target.RequiresGrad && GradMode.Enabled)
        {
            throw Errors.State($"An element of an array that requires a gradient can be set only under NoGrad.");
        }

        target.Region.Version++;
    }

    /// <summary>
    /// Refuses a value whose memory was given a new history through an array that is not linked to it.
    /// A leaf has no history to go stale.
    /// </summary>
    public static void RequireCurrent(string title, Value value)
    {
        if (value.Recorder is null && value.Stamp != value.Region.RewrittenAt && Edge.Of(value).Leaf is null)
        {
            throw new InvalidOperationException(
                $"{title}: an input shares memory with an array that was since changed in place, so its gradient would be wrong. "
                + "Make a new array instead of writing in place.");
        }
    }

    /// <summary>Where nothing else can see a stand-in, giving it a new meaning is the same as writing to it.</summary>
    private static void Redefine(Recorder recorder, Value target, Value source)
    {
        if (target.Root.Recorder != recorder || target.Root.IsShared)
        {
            throw recorder.Refuse(
                "it writes in place to an input, a parameter, an outside array, or an array that was reshaped or detached");
        }

        // The target would keep its old history under a new value, which no node expresses.
        if (target.IsTracked && !GradMode.Enabled)
        {
            throw recorder.Refuse("it writes in place, under no_grad, to an array that needs a gradient");
        }

        // Whether the shapes are equal may depend on the axes' lengths, and the ops that are recorded must not.
        bool stands = target.Link is null && source is { Link: null, IsShared: false } && source.Recorder == recorder
            && source.Shape == target.Shape;
        using GradMode.Scope mode = GradMode.Use(GradMode.Enabled);
        if (!stands)
        {
            source = Apply(ViewOps.BroadcastTo, new(("shape", target.Shape)), source)[0];
        }

        Value contents = stands || target.Link is not null ? source : Copy(source);

        // What the root held outside the view keeps its gradient, whatever the mode.
        GradMode.Enabled = true;
        ViewLink.Rewrite(target, contents);
    }

    /// <summary>An array that is overwritten with a constant keeps its place on the tape, and passes back zeros.</summary>
    private static Value Replacing(Value target, Value source) => target.RequiresGrad && !source.RequiresGrad && GradMode.Enabled
        ? Apply(ConversionOps.Where, Attributes.None, Value.Literal(DType.Bool, true), source, target)[0]
        : source;

    /// <summary>True of the leaf itself too.</summary>
    private static bool IsViewOfLeaf(Value value)
    {
        Edge edge = Edge.Of(value);
        while (edge.Node is { Op.IsView: true, Edges: [var source] })
        {
            edge = source;
        }

        return edge.Leaf?.Region == value.Region;
    }

    private static Value Copy(Value value) => Apply(ConversionOps.Copy, Attributes.None, value)[0];

    private static Spec[] Check(Op op, Attributes attributes, Value[] inputs)
    {
        var specs = new Spec[inputs.Length];
        for (int i = 0; i < specs.Length; i++)
        {
            Value input = inputs[i];
            specs[i] = input.Spec;
            ViewLink.Refresh(input);
            if (input.IsLayerState && Registered?.Contains(input) == false)
            {
                throw new InvalidOperationException(
                    $"The model uses a parameter or buffer of shape {input.Shape} that it never registered, so it would be "
                    + "neither trained nor saved. In Python, assign layers and parameters to attributes, through nn.LayerList "
                    + "or nn.LayerDict rather than a plain list or dict. In C#, call AddLayer or AddParameter.");
            }

            if (op.IsDifferentiable && GradMode.Enabled)
            {
                RequireCurrent(op.Title, input);
            }
        }

        return op.Check(specs, attributes);
    }

    private static bool IsTracked(Op op, Value[] inputs) =>
        op.IsDifferentiable && Array.Exists(inputs, input => input.IsTracked) && GradMode.Enabled;
}
