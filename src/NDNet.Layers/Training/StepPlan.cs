using NDNet.Autograd;
using NDNet.Cpu;
using NDNet.Graphs;

namespace NDNet.Layers;

/// <summary>An objective compiled for one shape of batch: its measures, then the gradients of the parameters being trained.</summary>
internal sealed class StepPlan
{
    private readonly Graph _traced;
    private readonly int[] _wanted;
    private readonly int[] _reached;
    private readonly int _inputs;
    private readonly Plan _plan;
    private readonly IReadOnlyList<Value> _constants;
    private readonly Value[] _outputs;
    private (Value Value, bool Trained)[] _captured = [];
    private string[]? _names;
    private int _targets;
    private long _epoch;

    /// <param name="trace">The objective's forward pass.</param>
    /// <param name="wanted">The sources whose gradients are wanted.</param>
    public StepPlan(Trace trace, int[] wanted)
    {
        (_traced, _wanted, _reached) = (trace.Graph, wanted, []);
        _inputs = _traced.Sources.Length - trace.Captured.Count;
        Graph graph = Fusions.ForTraining(_traced);
        IReadOnlyList<Value> constants = [];
        if (wanted.Length > 0)
        {
            (graph, _reached, constants) = Rewrites.Differentiate(graph, wanted);
        }

        _constants = constants;
        _plan = CpuBackend.Instance.CreateCompiler().Compile(graph);
        _outputs = Array.ConvertAll(_plan.Outputs, Value.Allocate);
    }

    /// <summary>What the objective gave in the latest run.</summary>
    public ReadOnlySpan<Value> Results => _outputs.AsSpan(0, _traced.Outputs.Length);

    public Gradients Gradients { get; private set; } = null!;

    public Workspace BorrowWorkspace() => _plan.BorrowWorkspace();

    public unsafe void Run(Workspace workspace, ReadOnlySpan<Value> batch)
    {
        for (int source = 0; source < _plan.Sources.Length; source++)
        {
            workspace.Bind(source, source < _inputs ? batch[source]
                : source < _traced.Sources.Length ? _captured[source - _inputs].Value
                : _constants[source - _traced.Sources.Length]);
        }

        byte** addresses = stackalloc byte*[_outputs.Length];
        for (int i = 0; i < _outputs.Length; i++)
        {
            addresses[i] = _outputs[i].Address;
        }

        workspace.RunInto(addresses);
    }

    public bool Matches(Graph traced, int[] wanted) => _wanted.AsSpan().SequenceEqual(wanted) && _traced.Matches(traced);

    /// <summary>Whether nothing has changed that could make a built-in objective trace differently from the last time.</summary>
    public bool StillServes(ReadOnlySpan<Value> batch, int targets, string[]? names)
    {
        bool same = _epoch == Inventory.Epoch && batch.Length == _inputs && targets == _targets
            && names.AsSpan().SequenceEqual(_names);
        for (int i = 0; same && i < batch.Length; i++)
        {
            same = batch[i].Spec == _traced.Specs[_traced.Sources[i]];
        }

        foreach (var (value, trained) in _captured)
        {
            same &= value.RequiresGrad == trained;
        }

        return same;
    }

    /// <summary>Binds the arrays that the latest trace reached.</summary>
    /// <param name="trace">A trace that this plan matches.</param>
    /// <param name="optimizers">Who gets the gradients.</param>
    /// <param name="targets">How many of the inputs are targets.</param>
    /// <param name="names">The names of the other inputs.</param>
    /// <param name="epoch">The epoch until which the trace holds, or −1 if it may differ next time.</param>
    public void Bind(Trace trace, Optimizer[] optimizers, int targets, string[]? names, long epoch)
    {
        _captured = [.. trace.Captured.Select(value => (value, value.RequiresGrad))];
        var found = _reached.Index().ToDictionary(
            source => trace.Captured[source.Item - _inputs], source => _outputs[_traced.Outputs.Length + source.Index]);
        (Gradients, _targets, _names, _epoch) = (new(optimizers, found.GetValueOrDefault), targets, names, epoch);
    }
}
