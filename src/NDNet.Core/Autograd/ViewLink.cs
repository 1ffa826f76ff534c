using NDNet.Ops;

namespace NDNet.Autograd;

/// <summary>
/// How a view was made from its parent. A write through the view is carried up these links to the root, whose history then
/// accounts for it; the root's other views are made anew from it when they are next used.
/// </summary>
internal sealed class ViewLink
{
    /// <summary>Keeps a loop such as <c>x = x[1:]</c> from holding every view that it ever made.</summary>
    private const int MaxDepth = 64;

    private readonly Value _parent;
    private readonly ViewOp _op;
    private readonly Attributes _attributes;
    private readonly int _depth;

    // What the parent was, on the tape and in a trace, when the view last agreed with it.
    private TapeNode? _parentProducer;
    private int _parentId;

    private ViewLink(Value parent, ViewOp op, Attributes attributes)
    {
        _parent = parent;
        _op = op;
        _attributes = attributes;
        _depth = (parent.Aliasing.Link?._depth ?? 0) + 1;
        NoteParent();
    }

    private int ParentId => _parent.Symbol?.Id ?? 0;

    private bool ParentHasChanged => _parentProducer != _parent.Tape.Producer || _parentId != ParentId;

    /// <summary>Links a new view to its parent, if writes to either can be followed.</summary>
    public static void Connect(Value view, Value parent, ViewOp op, Attributes attributes)
    {
        bool traced = view.Symbol is not null;
        bool sharesMemory = traced ? !op.MayCopy : view.Aliasing.IsView;
        view.Aliasing.ViewedBuffer = view.Symbol?.Recorder.BufferWrites.ViewOf(parent);

        // A buffer has no gradient to cut off, and is usually written to under no_grad.
        bool follows = view.Aliasing.ViewedBuffer is not null || (op.IsDifferentiable && GradMode.Enabled);
        if (sharesMemory && follows && parent.Aliasing.Link is not { _depth: MaxDepth })
        {
            view.Aliasing.Link = new(parent, op, attributes);
        }
        else if (traced)
        {
            view.Aliasing.HasUnlinkedAlias = true;
            RootOf(parent).Aliasing.HasUnlinkedAlias = true;
        }
    }

    /// <summary>Where the links end.</summary>
    public static Value RootOf(Value view) => view.Aliasing.Link is { } link ? RootOf(link._parent) : view;

    /// <summary>The view, then each array that it was made from, up to the root.</summary>
    public static IEnumerable<Value> Lineage(Value view)
    {
        for (Value? value = view; value is not null; value = value.Aliasing.Link?._parent)
        {
            yield return value;
        }
    }

    /// <summary>Brings a view's history up to date with its root's. A leaf has none.</summary>
    public static void Refresh(Value view)
    {
        if (view.Aliasing.Link is not { } link || view.Tape.IsLeaf)
        {
            return;
        }

        Refresh(link._parent);
        if (link.ParentHasChanged)
        {
            link.Remake(view);
        }
    }

    /// <summary>Gives an array new contents as far as the tape or the trace goes, and the arrays that it views likewise.</summary>
    public static void Rewrite(Value target, Value contents)
    {
        if (target.Symbol is null && contents.Symbol is not null)
        {
            _ = Engine.Apply(StateOps.NextState, Attributes.None, target, contents);
            return;
        }

        target.Become(contents);
        if (target.Aliasing.Link is { } link)
        {
            Rewrite(link._parent, link.ParentWith(contents));
            link.NoteParent();
        }
    }

    private void NoteParent()
    {
        _parentProducer = _parent.Tape.Producer;
        _parentId = ParentId;
    }

    private void Remake(Value view)
    {
        using GradMode.Scope mode = GradMode.Use(true);

        // A view from outside a subgraph stays a value of the graph that it was made in.
        Recorder? own = view.Symbol?.Recorder;
        using OpContext.Scope recording = Recorder.Use(own is { IsOpen: false } ? Recorder.Current : own);
        view.Become(Engine.Perform(_op, _attributes, [_parent], [view.Spec])[0]);
        view.Aliasing.HistoryVersion = _parent.Aliasing.HistoryVersion;
        NoteParent();
    }

    /// <summary>The parent, with the part in the view's place. Memory holds that already, so only a trace needs it computed.</summary>
    private Value ParentWith(Value part)
    {
        var (op, attributes) = _op.Inverse(_parent.Shape, _attributes);
        Value[] inputs = op.IsView ? [part] : [_parent, part];
        if (part.Symbol is not null)
        {
            return Engine.Perform(op, attributes, inputs, [_parent.Spec])[0];
        }

        Value updated = _parent.Bare();
        if (Array.Exists(inputs, input => input.Tape.IsTracked))
        {
            TapeNode.Record(op, attributes, inputs, [updated]);
        }

        return updated;
    }
}
