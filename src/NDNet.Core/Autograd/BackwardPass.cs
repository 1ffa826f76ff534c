using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Autograd;

/// <summary>One walk back along the tape. It changes nothing until it has succeeded, and computes only what is wanted.</summary>
internal sealed class BackwardPass
{
    private readonly GradientSums _gradients = new();
    private readonly HashSet<TapeNode> _useful = [];
    private readonly List<TapeNode> _nodes = [];
    private readonly HashSet<Edge> _ends;
    private readonly bool _allLeaves;
    private readonly bool _createGraph;

    /// <summary>Runs the pass from outputs with the given gradients.</summary>
    /// <param name="seeds">Each output with its gradient, of the same shape and dtype.</param>
    /// <param name="ends">Values whose gradients are wanted.</param>
    /// <param name="allLeaves">
    /// Whether the gradients of all leaves that require one are wanted too. The walk then stops at the ends; otherwise it goes on from
    /// one end to another.
    /// </param>
    /// <param name="createGraph">Whether the pass itself goes on the tape, for a higher derivative.</param>
    /// <param name="conditions">For each seed, its <see cref="Backward.ConditionOf"/>.</param>
    public BackwardPass(
        IReadOnlyList<(Value Output, Value Gradient)> seeds, IEnumerable<Edge> ends, bool allLeaves, bool createGraph = false,
        Value?[]? conditions = null)
    {
        _ends = [.. ends];
        _allLeaves = allLeaves;
        _createGraph = createGraph;
        using GradMode.Scope mode = GradMode.Use(createGraph);
        Discover(seeds.Select(seed => Edge.Of(seed.Output)));
        for (int i = 0; i < seeds.Count; i++)
        {
            Add(Edge.Of(seeds[i].Output), seeds[i].Gradient, conditions?[i]);
        }

        for (int i = _nodes.Count - 1; i >= 0; i--)
        {
            TapeNode node = _nodes[i];
            bool isPassed = !createGraph && Recorder.Current is null && PassInPlace(node);
            if (!isPassed)
            {
                PassByRule(node);
            }
        }
    }

    /// <summary>What <c>y.backward()</c> does.</summary>
    public static void Run(Value output, Value? gradient, bool retainGraph, bool createGraph)
    {
        if (Recorder.Current is { } recorder)
        {
            throw recorder.Refuse("it calls backward itself (nd.grad can be traced)");
        }

        ViewLink.Refresh(output);
        if (!output.RequiresGrad)
        {
            throw Errors.State(
                $"backward: this array does not depend on any array that requires a gradient, or was computed under no_grad.");
        }

        Require(
            gradient is not null || output.Shape.Size == 1,
            $"backward: an array of shape {output.Shape} needs a gradient of that shape; only a single number does not.");
        var pass = new BackwardPass([Seed(output, gradient)], [], allLeaves: true, createGraph);
        pass.Accumulate(createGraph);
        if (!retainGraph && !createGraph)
        {
            pass.Release();
        }
    }

    /// <summary>Checks a gradient against its output and converts it; null stands for ones.</summary>
    public static (Value Output, Value Gradient) Seed(Value output, Value? gradient)
    {
        ViewLink.Refresh(output);
        Engine.RequireCurrent("backward", output);
        Require(
            gradient is null || gradient.Shape == output.Shape,
            $"backward: expected a gradient of shape {output.Shape}, got {gradient!.Shape}.");
        var seed = (Value)(gradient?.AsType(output.DType) ?? output.Constant(1).BroadcastTo(output.Shape));
        Placement.RequireOn(Placement.Of(output), "backward", seed);
        return (output, Placement.Move(seed, Placement.Of(output)));
    }

    /// <summary>The gradient of one of the ends, or null if the outputs do not depend on it.</summary>
    public Value? GradientOf(Edge end) => _gradients.Find(end);

    /// <summary>As <see cref="GradientOf"/>, for a pass that may go through the node of a branch or a loop.</summary>
    public ConditionalGradient? Find(Edge end) => GradientOf(end) is { } gradient ? new(gradient, _gradients.ConditionOf(end)) : null;

    /// <summary>Adds each leaf's gradient into its Grad, which never shares memory with another array.</summary>
    public void Accumulate(bool createGraph = false)
    {
        using GradMode.Scope mode = GradMode.Use(createGraph);
        foreach (var (edge, gradient) in _gradients.All)
        {
            if (edge.Leaf is { } leaf)
            {
                lock (leaf)
                {
                    leaf.Grad = (Value)(leaf.Grad is null ? gradient.Apply(ConversionOps.Copy) : leaf.Grad + gradient);
                }
            }
        }
    }

    /// <summary>Frees what was saved for the ops that took part.</summary>
    public void Release()
    {
        foreach (TapeNode node in _useful)
        {
            node.Release();
        }
    }

    private void Discover(IEnumerable<Edge> starts)
    {
        var seen = new HashSet<TapeNode>();
        var pending = new Stack<Edge>(starts);

        // No end lies behind the node that made the earliest of them.
        long earliest = _allLeaves ? 0 : _ends.Min(end => end.Node?.Number ?? 0);
        while (pending.TryPop(out Edge edge))
        {
            edge = edge.Watcher ?? edge;
            if (edge.Node is { } node && node.Number > earliest && !StopsAt(edge) && seen.Add(node))
            {
                node.RequireUnspent();
                _nodes.Add(node);
                Array.ForEach(node.Edges, pending.Push);
            }
        }

        _nodes.Sort((a, b) => a.Number.CompareTo(b.Number));
        foreach (TapeNode node in _nodes)
        {
            if (Array.Exists(node.Edges, Wants))
            {
                _useful.Add(node);
            }
        }
    }

    private bool StopsAt(Edge edge) => _allLeaves && _ends.Contains(edge);

    private bool Wants(Edge edge) => _ends.Contains(edge) || (edge.Watcher is { } watcher && Wants(watcher))
        || (edge.Node is { } node ? _useful.Contains(node) : _allLeaves && edge.Leaf is { RequiresGrad: true });

    private void Add(Edge edge, Term gradient, Value? condition = null)
    {
        if (Wants(edge))
        {
            _gradients.Add(edge, (Value)gradient, condition);
        }

        if (edge.Watcher is { } watcher)
        {
            Add(watcher, gradient, condition);
        }
    }

    /// <summary>Takes the gradients of a node's results, and has its op's rule turn them into those of its inputs.</summary>
    private void PassByRule(TapeNode node)
    {
        var results = new ConditionalGradient?[node.Op.ResultsOf(node.Attributes)];
        Value? anyExists = null;
        bool hasGradient = false;
        for (int slot = 0; slot < results.Length; slot++)
        {
            Edge result = new(node, slot, null);
            Value? condition = _gradients.ConditionOf(result);
            if (!StopsAt(result) && (_ends.Contains(result) ? _gradients.Find(result) : _gradients.Remove(result)) is { } gradient)
            {
                results[slot] = new(gradient, condition);
                anyExists = hasGradient ? ConditionalGradient.Either(anyExists, condition) : condition;
                hasGradient = true;
            }
        }

        if (hasGradient && _useful.Contains(node))
        {
            using OpContext.Scope plain = OpContext.WithoutInterceptor();
            node.Op.Gradient(new Context(this, node, results, anyExists));
        }
    }

    private void Give(TapeNode node, int input, Term gradient, Value? condition = null) =>
        Add(node.Edges[input], Placement.Move((Value)gradient, node.DeviceOf(input)), condition);

    /// <summary>
    /// Passes a gradient through the reading or writing of a part at the cost of that part alone. The ops' own rules make a
    /// whole array each time, which would be quadratic in a loop over time steps.
    /// </summary>
    private bool PassInPlace(TapeNode node)
    {
        Edge result = new(node, 0, null);
        if (!(ReadsPart(node) || node.Op is UpdateOp) || !_useful.Contains(node) || _ends.Contains(result)
            || _gradients.Find(result) is null || node.Edges[0].Watcher is not null)
        {
            return false;
        }

        if (node.Op is UpdateOp update)
        {
            Value whole = _gradients.Own(result, node.Inputs[0], node.DeviceOf(0));
            Value part = (Value)whole.Apply(update.View, node.Attributes);
            _ = _gradients.Remove(result);
            Give(node, 1, part.Clone().SumTo(node.Inputs[1].Shape));
            Eager.Write(part, (Value)part.Constant(0).BroadcastTo(part.Shape));
            if (Wants(node.Edges[0]))
            {
                _gradients.Add(node.Edges[0], whole, owned: true);
            }

            return true;
        }

        // One index takes several of these steps, one for each axis.
        var steps = new Stack<TapeNode>([node]);
        while (steps.Count < Shape.MaxRank && steps.Peek().Edges[0] is { Node: { } earlier } edge
            && ReadsPart(earlier) && !_ends.Contains(edge) && earlier.Edges[0].Watcher is null)
        {
            steps.Push(earlier);
        }

        TapeNode first = steps.Peek();
        Value sum = _gradients.Own(first.Edges[0], first.Inputs[0], node.DeviceOf(0));
        Value place = steps.Aggregate(sum, (view, step) => (Value)view.Apply(step.Op, step.Attributes));
        Eager.RunInto(ArithmeticOps.Add, Attributes.None, [place, _gradients.Remove(result)!], place);
        return true;

        static bool ReadsPart(TapeNode node) => node.Op is SliceOp or SelectOp;
    }

    private sealed class Context(BackwardPass pass, TapeNode node, ConditionalGradient?[] results, Value? anyExists) : Backward
    {
        public override Attributes Attributes => node.Attributes;

        public override IReadOnlyList<Spec> Inputs => node.Inputs;

        public override bool IsDifferentiated => pass._createGraph;

        public override Term? GradOf(int result) => results[result]?.Under(anyExists);

        public override Term? ConditionOf(int result) => results[result]?.Condition;

        public override Term Input(int index) => node.Saved(index);

        public override Term Output(int index) => node.Saved(node.Inputs.Length + index);

        public override bool Needs(int input) => input < node.Edges.Length && pass.Wants(node.Edges[input]);

        public override void GiveIf(int input, Term gradient, Term? condition) => pass.Give(node, input, gradient, (Value?)condition);

        protected override void Accept(int input, Term gradient) => GiveIf(input, gradient, anyExists);
    }
}
