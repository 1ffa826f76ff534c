using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Autograd;

/// <summary>Writes to an existing array: in memory, on the tape, or in a trace. "Views" in docs/architecture.md has the rules.</summary>
internal static class InPlace
{
    /// <summary>Stores an op's only result in an existing array, which may overlap the inputs.</summary>
    public static void ApplyInto(Op op, Attributes attributes, Value[] inputs, Value target)
    {
        inputs = OpContext.Read(inputs);
        Spec result = Engine.Check(op, attributes, inputs)[0];
        Require(
            result.Shape == target.Shape || (op.IsPointwise && Axes.Broadcasts(result.Shape, target.Shape)),
            $"{op.Title}: the result has shape {result.Shape}, but the array to store it in has shape {target.Shape}.");
        if (!DTypes.CanStore(result.DType, target.DType))
        {
            throw Errors.Type($"{op.Title}: cannot store a {result.DType.Name()} result in a {target.DType.Name()} array.");
        }

        ViewLink.Refresh(target);
        bool recording = Recorder.Current is not null;
        bool tracked = Engine.IsTracked(op, [.. inputs, target]);
        if (!recording && !tracked && result == target.Spec)
        {
            RequireWritable(target);
            Eager.RunInto(op, attributes, inputs, target);
            return;
        }

        // The gradient may need the inputs as they were, so it gets its own copy of those about to be overwritten. Writes are
        // counted by region, so that holds for any input in the target's, though it be empty or lie elsewhere.
        Value[] kept = tracked && !recording ? Array.ConvertAll(inputs, input => IsOverwritten(input) ? Copy(input) : input) : inputs;
        Assign(target, Engine.Apply(op, attributes, kept)[0]);

        bool IsOverwritten(Value input) => input.Region == target.Region || input.Memory.Overlaps(target.Memory);
    }

    /// <summary>Does what <see cref="IndexingOps.Scatter"/> does, to the first input itself.</summary>
    public static void Scatter(Attributes attributes, Value[] inputs)
    {
        _ = Engine.Check(IndexingOps.Scatter, attributes, inputs);
        if (Recorder.Current is not null || Engine.IsTracked(IndexingOps.Scatter, inputs)
            || Placement.Of(IndexingOps.Scatter, inputs) is not null)
        {
            Assign(inputs[0], Engine.Apply(IndexingOps.Scatter, attributes, inputs)[0]);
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
        source = OpContext.Current.Interceptor?.Read(source) ?? source;
        ViewLink.Refresh(target);
        ViewLink.Refresh(source);
        Require(
            Axes.Broadcasts(source.Shape, target.Shape),
            $"assignment: values of shape {source.Shape} cannot be broadcast to {target.Shape}.");
        source = (Value)source.AsType(target.DType);
        if (Recorder.Current is { } recorder)
        {
            WriteInTrace(recorder, target, Replacing(target, source));
            return;
        }

        RequireWritable(target);
        source = (Value)source.BroadcastTo(target.Shape);
        bool takesNoHistory = (target.Owner is not null || target.Aliasing.ViewsOwnedArray) && !target.RequiresGrad;
        if (takesNoHistory || !Engine.IsTracked(ViewOps.Alias, [source, target]))
        {
            Eager.Write(target, source);
            return;
        }

        WriteOnTape(target, source);
    }

    public static void RequireWritable(Value target) => Require(
        !target.IsReadOnly, $"The array to write to is read-only{(target.Narrow is null ? "" : ", since it is a quantized weight")}.");

    /// <summary>Brackets a write through an address, which neither a trace nor the tape can follow.</summary>
    public static Region.WriteScope RawWrite(Value target)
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

        return target.Region.Write();
    }

    private static void WriteOnTape(Value target, Value source)
    {
        if (ViewLink.Lineage(target).Any(IsViewOfLeaf))
        {
            throw Errors.State($"An array whose gradient is being collected can be changed in place only under no_grad.");
        }

        Value root = ViewLink.RootOf(target);
        Value history = Engine.Apply(ViewOps.Alias, Attributes.None, Replacing(target, source))[0];
        if (root != target)
        {
            Engine.RequireCurrent("assignment", root);
        }

        Eager.Write(target, source);
        if (history.RequiresGrad || root.RequiresGrad)
        {
            // From now on, any array in this memory that no link connects with the target has a wrong history.
            target.Region.HistoryVersion++;
            foreach (Value value in ViewLink.Lineage(target))
            {
                value.Aliasing.HistoryVersion = target.Region.HistoryVersion;
            }
        }
        else if (root.Aliasing.IsView)
        {
            OpContext.Current.OnUnfollowedWrite();
        }

        ViewLink.Rewrite(target, history);
    }

    /// <summary>Where nothing else can see a stand-in, giving it a new symbol is the same as writing to it.</summary>
    private static void WriteInTrace(Recorder recorder, Value target, Value source)
    {
        Value root = ViewLink.RootOf(target);
        if (root.IsBuffer)
        {
            WriteToBuffer(recorder, target, source);
            return;
        }

        if (root.Symbol?.Recorder != recorder || root.Aliasing.HasUnlinkedAlias)
        {
            throw recorder.Refuse(
                "it writes in place to an input, a parameter, an outside array, or an array that was reshaped or detached "
                + "(write to a copy)");
        }

        // The target would keep its old history under a new value, which no node expresses.
        if (target.Tape.IsTracked && !GradMode.Enabled)
        {
            throw recorder.Refuse("it writes in place, under no_grad, to an array that needs a gradient");
        }

        // Whether the shapes are equal may depend on the axes' lengths, and the ops that are recorded must not.
        bool isWhole = target == root;
        bool isFresh = source.Symbol?.Recorder == recorder && source.Aliasing is { Link: null, HasUnlinkedAlias: false };
        if (!(isWhole && isFresh && source.Shape == target.Shape))
        {
            Value broadcast = Engine.Apply(ViewOps.BroadcastTo, new(("shape", target.Shape)), source)[0];
            source = isWhole ? Copy(broadcast) : broadcast;
        }

        // What the root held outside the view keeps its gradient, whatever the mode.
        using GradMode.Scope mode = GradMode.Use(true);
        ViewLink.Rewrite(target, source);
    }

    /// <summary>Records the buffer's next value, which takes no history with it. The views on the way to it see the write.</summary>
    private static void WriteToBuffer(Recorder recorder, Value target, Value source)
    {
        Value buffer = ViewLink.RootOf(target);
        Value[] views = [.. ViewLink.Lineage(target).SkipLast(1)];
        RequireWritable(buffer);
        if (Array.Exists(views, view => view.Symbol?.Recorder != recorder))
        {
            throw recorder.Refuse("it writes to a buffer through a view that it took outside the branch or the loop");
        }

        Value constant = Engine.Perform(ViewOps.Detach, Attributes.None, [source], [source.Spec])[0];
        ViewLink.Rewrite(target, Copy(Engine.Apply(ViewOps.BroadcastTo, new(("shape", target.Shape)), constant)[0]));
        if (!recorder.BufferWrites.TryAssign(buffer))
        {
            throw recorder.Refuse(BufferWrites.StaleView);
        }

        foreach (Value view in views)
        {
            view.Aliasing.ViewedBuffer = recorder.BufferWrites.ViewOf(buffer);
        }
    }

    /// <summary>An array that is overwritten with a constant keeps its place on the tape, and passes back zeros.</summary>
    private static Value Replacing(Value target, Value source) => target.RequiresGrad && !source.RequiresGrad && GradMode.Enabled
        ? Engine.Apply(ConversionOps.Where, Attributes.None, Value.Literal(DType.Bool, true), source, target)[0]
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

    private static Value Copy(Value value) => Engine.Apply(ConversionOps.Copy, Attributes.None, value)[0];
}
