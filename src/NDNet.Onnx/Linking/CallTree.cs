using NDNet.Graphs;
using NDNet.Layers;

namespace NDNet.Onnx;

/// <summary>A run of instructions within one layer, or a subgraph's. Each step is an instruction or another call.</summary>
internal sealed class Call(string path)
{
    public string Path => path;

    public List<object> Steps { get; } = [];

    /// <summary>What it reads and does not make.</summary>
    public List<Tensor> Inputs { get; } = [];

    /// <summary>What it makes for later instructions.</summary>
    public List<Tensor> Outputs { get; } = [];
}

/// <summary>Drops the instructions that no output needs, and nests the rest into calls of their layers.</summary>
internal sealed class CallTree
{
    private readonly HashSet<Tensor> _needed = [];
    private readonly HashSet<Instruction> _live = [];
    private readonly Dictionary<Block, Tensor[]> _captured = [];

    public CallTree(Block main) => Mark(main);

    public bool IsLive(Instruction instruction) => _live.Contains(instruction);

    /// <param name="block">The main graph, or a subgraph.</param>
    /// <param name="path">The layer that runs it.</param>
    public Call Nest(Block block, string path)
    {
        Instruction[] body = [.. block.Body.Where(IsLive)];
        var lastRead = new Dictionary<Tensor, int>();
        for (int place = 0; place <= body.Length; place++)
        {
            foreach (Tensor read in place < body.Length ? Reads(body[place]) : block.Outputs)
            {
                lastRead[read] = place;
            }
        }

        List<OpenCall> open = [new(new(path))];
        for (int place = 0; place <= body.Length; place++)
        {
            string[] paths = place < body.Length ? Lineage(body[place].Scope, path) : [];
            while (open.Count > paths.Length + 1 || (open.Count > 1 && open[^1].Call.Path != paths[open.Count - 2]))
            {
                open[^1].Close(made => lastRead.GetValueOrDefault(made, -1) >= place);
                open.RemoveAt(open.Count - 1);
            }

            foreach (string inner in paths[(open.Count - 1)..])
            {
                open.Add(new(new(inner)));
                open[^2].Call.Steps.Add(open[^1].Call);
            }

            if (place < body.Length)
            {
                Tensor[] reads = [.. Reads(body[place])];
                open[^1].Call.Steps.Add(body[place]);
                open[1..].ForEach(call => call.Note(reads, body[place].Outputs));
            }
        }

        return open[0].Call;
    }

    /// <summary>The paths from just below a layer down to one inside it. None if it lies elsewhere.</summary>
    public static string[] Lineage(string path, string below = "")
    {
        var paths = new List<string>();
        for (string at = path; at != below; at = Members.Split(at).Parent)
        {
            if (at.Length == 0)
            {
                return [];
            }

            paths.Insert(0, at);
        }

        return [.. paths];
    }

    /// <summary>The data that an instruction and its subgraphs take. Derived tensors are made again by whoever needs them.</summary>
    private IEnumerable<Tensor> Reads(Instruction instruction) => instruction.Inputs
        .Concat(instruction.Leaves.OfType<Atom.Item>().Select(item => item.Tensor))
        .Concat(instruction.Subgraphs.SelectMany(Captured)).Where(tensor => !tensor.IsDerived);

    private Tensor[] Captured(Block block)
    {
        if (!_captured.TryGetValue(block, out Tensor[]? found))
        {
            Instruction[] body = [.. block.Body.Where(IsLive)];
            IEnumerable<Tensor> own = body.SelectMany(instruction => instruction.Outputs).Concat(block.Inputs);
            _captured[block] = found = [.. body.SelectMany(Reads).Concat(block.Outputs).Except(own)];
        }

        return found;
    }

    private void Mark(Block block)
    {
        Array.ForEach(block.Outputs, Need);
        for (int place = block.Body.Count - 1; place >= 0; place--)
        {
            if (block.Body[place].Op == DynamicOps.Check || Array.Exists(block.Body[place].Outputs, _needed.Contains))
            {
                Mark(block.Body[place]);
            }
        }
    }

    private void Mark(Instruction instruction)
    {
        _ = _live.Add(instruction);
        Array.ForEach(instruction.Inputs, Need);
        Array.ForEach(instruction.Subgraphs, Mark);
        foreach (Atom atom in instruction.Leaves)
        {
            Need(atom is Atom.Item item ? item.Tensor : ((Atom.Length)atom).Tensor);
        }
    }

    private void Need(Tensor tensor)
    {
        if (_needed.Add(tensor) && tensor.Producer is { IsDerived: true } producer)
        {
            Mark(producer);
        }
    }

    private sealed class OpenCall(Call call)
    {
        private readonly HashSet<Tensor> _known = [];
        private readonly List<Tensor> _made = [];

        public Call Call => call;

        public void Note(Tensor[] reads, Tensor[] results)
        {
            call.Inputs.AddRange(reads.Where(_known.Add));
            _known.UnionWith(results);
            _made.AddRange(results);
        }

        /// <summary>A layer gives something, even if only its shape is wanted.</summary>
        public void Close(Predicate<Tensor> isReadLater)
        {
            List<Tensor> wanted = _made.FindAll(isReadLater);
            call.Outputs.AddRange(wanted.Count > 0 ? wanted : _made[^1..]);
        }
    }
}
