using NDNet.Graphs;
using NDNet.Layers;
using NDNet.Ops;

namespace NDNet.Onnx;

/// <summary>Writes instructions out as the graph of a model file, with its numbered values, its calls and its tensors' names.</summary>
internal sealed class Linker
{
    private readonly CallTree _tree;
    private readonly List<StoredNode?> _nodes = [];
    private readonly List<StoredCall?> _calls = [];
    private readonly Dictionary<Tensor, int> _numbers = [];
    private readonly Dictionary<NDarray, string> _constants = new(ReferenceEqualityComparer.Instance);
    private Frame _frame = new("", 0, null);
    private int _values;

    public Linker(Block main, CallTree tree)
    {
        _tree = tree;
        _calls.Add(null);
        var (inputs, outputs) = WriteBlock(main);
        _calls[0] = new("", 0, 0, _nodes.Count, inputs, outputs);
        Graph = new([.. _nodes!], [.. _calls!]);
    }

    public StoredGraph Graph { get; }

    /// <summary>The constants and the state, by their names in a model file.</summary>
    public Dictionary<string, NDarray> Tensors { get; } = [];

    /// <summary>The state that the graph reads, in the order of its first use.</summary>
    public List<OnnxState> State { get; } = [];

    /// <summary>The layers that hold state or run nodes, in the order of their first use, with the operators that each runs.</summary>
    public OrderedDictionary<string, HashSet<string>> Layers { get; } = new() { [""] = [] };

    private (int[] Inputs, int[] Outputs) WriteBlock(Block block)
    {
        int[] inputs = Array.ConvertAll(block.Inputs, Define);
        WriteSteps(_tree.Nest(block, _frame.Path));
        return (inputs, Array.ConvertAll(block.Outputs, NumberOf));
    }

    private void WriteSteps(Call call)
    {
        foreach (object step in call.Steps)
        {
            if (step is Call inner)
            {
                WriteCall(inner);
            }
            else
            {
                Write((Instruction)step);
            }
        }
    }

    private void WriteCall(Call call)
    {
        int index = _calls.Count, start = _nodes.Count;
        _calls.Add(null);
        Frame outer = _frame;
        _frame = new(call.Path, outer.Depth + 1, outer);
        int[] inputs = [.. call.Inputs.Select(input => _frame.See(input, _numbers[input]))];
        WriteSteps(call);
        _frame = outer;
        int[] outputs = [.. call.Outputs.Select(output => outer.See(output, _numbers[output]))];
        _calls[index] = new(call.Path, outer.Depth + 1, start, _nodes.Count, inputs, outputs);
    }

    private void Write(Instruction instruction)
    {
        Reference[] inputs = Array.ConvertAll(instruction.Inputs, Refer);

        // A formula takes a length from the value last seen to have it, so the first input is seen last.
        for (int i = inputs.Length - 1; i >= 0; i--)
        {
            if (inputs[i].Tensor is null)
            {
                _ = _frame.See(instruction.Inputs[i], inputs[i].Value);
            }
        }

        var formulas = new FormulaWriter(_frame.AxisOfLength, NumberOf);
        (string, Formula)[] attributes = [.. instruction.Settings.Items.Select(item => (item.Name, formulas.Write(item.Value)))];
        string layer = instruction.IsDerived ? _frame.Path : instruction.Scope;
        HashSet<string> operators = AddLayer(layer);
        if (!instruction.IsDerived && instruction.Origin is { } origin)
        {
            _ = operators.Add(origin.Op);
        }

        // A node's results are numbered before its subgraphs' values, but exist only after them.
        int index = _nodes.Count;
        int[] outputs = [.. Enumerable.Range(_values, instruction.Outputs.Length)];
        _values += outputs.Length;
        _nodes.Add(null);
        StoredSubgraph[] subgraphs =
            [.. instruction.Subgraphs.Select((block, role) => WriteSubgraph(block, ((SubgraphOp)instruction.Op).Roles[role]))];
        _nodes[index] = new(instruction.Op, layer, inputs, outputs, attributes) { Subgraphs = subgraphs };
        Dictionary<Tensor, int> numbers = instruction.IsDerived ? _frame.Derived : _numbers;
        for (int i = 0; i < outputs.Length; i++)
        {
            numbers[instruction.Outputs[i]] = _frame.See(instruction.Outputs[i], outputs[i]);
        }
    }

    private StoredSubgraph WriteSubgraph(Block block, string role)
    {
        Frame outer = _frame;
        _frame = new(outer.Path, outer.Depth, outer);
        var (inputs, outputs) = WriteBlock(block);
        _frame = outer;
        return new(role, inputs, _nodes.Count, outputs);
    }

    private int Define(Tensor input) => _numbers[input] = _frame.See(input, _values++);

    private Reference Refer(Tensor tensor) => tensor.Source is null ? new(NumberOf(tensor)) : new(-1, NameOf(tensor));

    /// <summary>Each call makes the derived tensors that it needs, so that it takes only data.</summary>
    private int NumberOf(Tensor tensor)
    {
        if (tensor.Source is not null)
        {
            _nodes.Add(new(ConversionOps.Copy, _frame.Path, [Refer(tensor)], [_values], []));
            return _values++;
        }

        if (tensor.IsDerived && !_frame.Derived.ContainsKey(tensor))
        {
            Write(tensor.Producer!);
        }

        return (tensor.IsDerived ? _frame.Derived : _numbers)[tensor];
    }

    private string NameOf(Tensor source)
    {
        NDarray array = source.Source!;
        if (source.State is { } state)
        {
            if (Tensors.TryAdd(state.Path, array))
            {
                State.Add(state);
                Array.ForEach([state.Path, .. state.Aliases], path => AddLayer(Members.Split(path).Parent));
            }

            return state.Path;
        }

        if (!_constants.TryGetValue(array, out string? name))
        {
            _constants[array] = name = Description.ConstantName(_constants.Count);
            Tensors[name] = array;
        }

        return name;
    }

    private HashSet<string> AddLayer(string path)
    {
        foreach (string layer in Layers.ContainsKey(path) ? [] : CallTree.Lineage(path))
        {
            _ = Layers.TryAdd(layer, []);
        }

        return Layers[path];
    }

    /// <summary>A call or a subgraph that is being written, with the values that stay in reach if a layer inside it is replaced.</summary>
    private sealed class Frame(string path, int depth, Frame? outer)
    {
        private readonly Dictionary<Expr, Formula> _lengths = [];

        public string Path => path;

        public int Depth => depth;

        public Dictionary<Tensor, int> Derived { get; } = [];

        public int See(Tensor tensor, int number)
        {
            for (int axis = 0; axis < tensor.Rank; axis++)
            {
                if (tensor.Shape[axis].Constant is null)
                {
                    _lengths[tensor.Shape[axis]] = new Formula.Dim(number, axis);
                }
            }

            return number;
        }

        /// <summary>An outer frame is asked only for what cannot be taken apart, since the parts may be at hand here.</summary>
        public Formula? AxisOfLength(Expr length) =>
            _lengths.GetValueOrDefault(length) ?? (length.Atom is null ? null : outer?.AxisOfLength(length));
    }
}
