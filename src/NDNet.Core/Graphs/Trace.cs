using NDNet.Autograd;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Graphs;

/// <summary>
/// Runs code in record-only mode, and so turns it into a <see cref="Graph"/>. It runs no kernel and changes nothing.
/// </summary>
internal sealed partial class Trace : Recorder
{
    private readonly List<Spec> _specs = [];
    private readonly List<int> _sources = [];
    private readonly List<Node> _nodes = [];
    private readonly List<Value> _captured = [];
    private readonly Dictionary<Value, int> _capturedIds = [];
    private readonly Dictionary<int, int> _viewOrigins = [];
    private readonly bool _marksNoGrad;
    private readonly int _nesting;

    /// <summary>For each dtype, the first literal that had some bits; null if each literal is a source of its own.</summary>
    private readonly Dictionary<long, Value>?[]? _numbers;

    private Trace(Trace? outer, bool marksNoGrad, Dictionary<long, Value>?[]? numbers)
        : base(outer)
    {
        _marksNoGrad = marksNoGrad;
        _nesting = outer is null ? 0 : outer._nesting + 1;
        _numbers = numbers;
        NotesLines = outer?.NotesLines ?? false;
    }

    public Graph Graph { get; private set; } = null!;

    /// <summary>The arrays that the code reached: the graph's sources after the inputs.</summary>
    public IReadOnlyList<Value> Captured => _captured;

    /// <summary>The nodes so far. The list is that of <see cref="Graph"/>, and so tells which subgraph came from this trace.</summary>
    public IReadOnlyList<Node> Nodes => _nodes;

    public IReadOnlyList<Spec> Specs => _specs;

    /// <summary>Whether the nodes from now on get their <see cref="Node.Line"/>, which is slow.</summary>
    public bool NotesLines { get; set; }

    /// <summary>Whether the code was given stand-ins, beside those that it captured.</summary>
    public bool HasInputs => _sources.Count > _captured.Count;

    public KnownIntegers Integers { get; } = new();

    /// <param name="inputs">The shapes and dtypes to record for.</param>
    /// <param name="code">Is given a stand-in for each input.</param>
    /// <param name="marksNoGrad">Whether results made with gradients off are detached in the graph, so that it remembers.</param>
    /// <param name="mergesNumbers">
    /// Whether equal literals are one source, so that expressions which use them can be seen to be common. A file must keep them
    /// apart, since each may follow the lengths in its own way.
    /// </param>
    /// <exception cref="UntraceableException">The code did something that a graph cannot express.</exception>
    public static Trace Of(
        IEnumerable<Spec> inputs, Func<Value[], IEnumerable<Value>> code, bool marksNoGrad = true, bool mergesNumbers = false) =>
        new Trace(null, marksNoGrad, mergesNumbers ? new Dictionary<long, Value>?[(int)DType.Float64 + 1] : null).Run(inputs, code);

    /// <summary>Traces a subgraph of this graph. Its code may also capture the stand-ins of the traces around it.</summary>
    public Trace Nested(IEnumerable<Spec> inputs, Func<Value[], Value[]> code)
    {
        if (_nesting == SubgraphOp.MaxNesting)
        {
            throw Refuse(FormattableString.Invariant($"it nests cond and while_loop more than {SubgraphOp.MaxNesting} deep"));
        }

        // A file numbers a subgraph's outputs, and an array with data has a name there instead.
        return new Trace(this, _marksNoGrad, _numbers).Run(
            inputs, given => code(given).Select(output => output.Symbol is null ? (Value)output.Apply(ViewOps.Alias) : output));
    }

    /// <summary>Keeps with the graph where the user's code is now, for a refusal that may come after that code has returned.</summary>
    public void NotePlace()
    {
        Graph = Graph with { Place = new() { Line = SourceLine.Host?.Invoke() } };
        Places.Add(Graph.Place);
    }

    /// <summary>A value's number in the graph. An array with data becomes a source, and so does a stand-in of an outer trace.</summary>
    public int IdOf(Value value)
    {
        if (value.Symbol is { Recorder: var recorder })
        {
            ViewLink.Refresh(IsWithin(recorder) ? value : throw value.Unreadable());
            if (BufferWrites.IsStale(value))
            {
                throw Refuse(BufferWrites.StaleView);
            }

            if (recorder == this)
            {
                return value.Symbol.Value.Id;
            }
        }

        value = FirstOfItsNumber(value);
        if (!_capturedIds.TryGetValue(value, out int id))
        {
            if (!BufferWrites.TryReach(value))
            {
                throw Refuse(BufferWrites.StaleView);
            }

            _capturedIds[value] = id = value is { Symbol: null, Tape: { Producer: not null, RequiresGrad: true } }
                ? throw Refuse("it uses an array that was computed outside it and needs a gradient")
                : AddSource(value.Spec);
            _captured.Add(value);
            Integers.Note(id, value.Spec, ConstantOf(value) is { } constant ? new(null, constant) : null);
        }

        return id;
    }

    /// <summary>Has a stand-in require a gradient. As on the tape, what was computed from it before does not count.</summary>
    public void RequireGradient(Value standIn)
    {
        int id = IdOf(standIn);
        if (standIn.Symbol?.Recorder == this && _nodes.Exists(node => node.Inputs.Contains(id)))
        {
            using GradMode.Scope mode = GradMode.Use(true);
            standIn.Become(Record(ViewOps.Alias, Attributes.None, [standIn], [standIn.Spec])[0]);
        }

        standIn.Tape = new(null, 0, RequiresGrad: true);
    }

    /// <summary>The number in an array, if that is a single integer which no input and no layer's state can change.</summary>
    public static Int128? ConstantOf(Value value)
    {
        ViewLink.Refresh(value);
        return value switch
        {
            _ when !KnownIntegers.IsSingleInteger(value.Spec) => null,
            { Symbol: { Recorder: Trace trace, Id: var id } } => trace.Integers[id] is { Input: null } known ? known.Offset : null,
            _ => value.Owner is null ? value.Item().Whole : null,
        };
    }

    /// <summary>The number in a value of the graph, if that is a single one which the code brought and no layer owns.</summary>
    public Scalar? NumberOf(int id) =>
        _specs[id].Shape.Size == 1 && _capturedIds.FirstOrDefault(entry => entry.Value == id).Key is { Symbol: null, Owner: null } value
            ? value.Number ?? value.Item()
            : null;

    /// <summary>The number of the value that a stand-in is a view of, however indirectly; or else its own.</summary>
    public int OriginOf(Symbol symbol) => OriginOf(symbol.Id);

    public override Value[] Record(Op op, Attributes attributes, Value[] inputs, Spec[] outputs)
    {
        int[] ids = new int[inputs.Length];
        for (int i = 0; i < ids.Length; i++)
        {
            ids[i] = IdOf(inputs[i]);
        }

        Node node = AddNode(op, attributes, ids, outputs);
        foreach (var (state, _) in op.Updates(attributes))
        {
            BufferWrites.Count(inputs[state]);
        }

        bool detaches = _marksNoGrad && op.IsDifferentiable && !GradMode.Enabled;
        var results = new Value[outputs.Length];
        for (int i = 0; i < results.Length; i++)
        {
            int id = node.Outputs[i];
            if (detaches && i < op.ResultsOf(attributes))
            {
                id = AddNode(ViewOps.Detach, Attributes.None, [id], [outputs[i]]).Outputs[0];
            }

            results[i] = new(outputs[i], new(this, id));
        }

        return results;
    }

    private int OriginOf(int id) => _viewOrigins.GetValueOrDefault(id, id);

    private Node AddNode(Op op, Attributes attributes, int[] inputs, Spec[] outputs)
    {
        var node = new Node(op, attributes, inputs, new int[outputs.Length]) { Line = NotesLines ? SourceLine.Find() : null };
        for (int i = 0; i < outputs.Length; i++)
        {
            node.Outputs[i] = AddValue(outputs[i]);
            if (op.IsView)
            {
                _viewOrigins[node.Outputs[i]] = OriginOf(inputs[0]);
            }
        }

        _nodes.Add(node);
        Integers.Note(node, _specs);
        return node;
    }

    private Trace Run(IEnumerable<Spec> inputs, Func<Value[], IEnumerable<Value>> code)
    {
        Value[] standIns = [.. inputs.Select(NewInput)];
        int[] outputs;
        try
        {
            using (Use(this))
            using (GradMode.Use(true))
            {
                outputs = [.. code(standIns).Select(IdOf)];
            }
        }
        catch (Exception) when (Refusal is not null)
        {
            throw Refusal;
        }
        finally
        {
            Close();
        }

        Graph = Refusal is null ? new(_specs, [.. _sources], _nodes, outputs) : throw Refusal;
        return this;
    }

    private bool IsWithin(Recorder recorder) => recorder == this || (Outer is Trace outer && outer.IsWithin(recorder));

    /// <summary>The caller would see a write to it.</summary>
    private Value NewInput(Spec spec)
    {
        int id = AddSource(spec);
        Integers.Note(id, spec, new(id, 0));
        var input = new Value(spec, new(this, id));
        input.Aliasing.HasUnlinkedAlias = true;
        return input;
    }

    private Value FirstOfItsNumber(Value value)
    {
        if (_numbers is null || value.Number is not { } number || value.RequiresGrad)
        {
            return value;
        }

        long bits = (long)number.Bits(value.DType);
        Dictionary<long, Value> known = _numbers[(int)value.DType] ??= [];
        return known.TryAdd(bits, value) ? value : known[bits];
    }

    private int AddValue(Spec spec)
    {
        _specs.Add(spec);
        return _specs.Count - 1;
    }

    private int AddSource(Spec spec)
    {
        _sources.Add(_specs.Count);
        return AddValue(spec);
    }
}
