using System.Runtime.InteropServices;
using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>
/// One call of a model that reads data. It runs one <see cref="Stage"/> after another, each found by what has been read so far. Where
/// there is none, it traces the model, with what was read in place, and makes the stages that are missing or goes on op by op.
/// </summary>
/// <param name="predictor">Whose call it is.</param>
/// <param name="plans">The predictor's.</param>
/// <param name="start">What that knows for the inputs.</param>
internal sealed unsafe class StagedCall(Predictor predictor, PredictionPlans plans, PredictionPlan start) : IStages, IDisposable
{
    private const int MaxStages = 64;
    private const int Alignment = 64;

    /// <summary>The addresses of the inputs, and then of each stage's outputs. All are row-major.</summary>
    private readonly List<nint> _arrays = new(16);
    private readonly List<Lease> _leases = [];
    private readonly List<Stage> _done = [];
    private readonly List<byte> _path = [];
    private int _hash = start.Key.Hash;

    /// <summary>The arrays that some of those addresses lie in.</summary>
    private Value[] _inputs = [], _results = [];

    /// <summary>How many of the stages the trace has come to the end of.</summary>
    private int _traced;
    private bool _plansOn;
    private Trace? _left;

    /// <summary>Known once the call has run.</summary>
    public Spec[] Outputs { get; private set; } = [];

    public bool HasLeftPlans => _left is not null;

    private int FirstUnrun => _done is [.., var last] ? last.Nodes : 0;

    /// <summary>The trace's number for each of the arrays.</summary>
    private int[] Ids => [.. Enumerable.Range(0, start.Key.Inputs.Length), .. _done.SelectMany(stage => stage.Outputs)];

    public void Run(ReadOnlySpan<NDarray> inputs)
    {
        _inputs = new Value[inputs.Length];
        for (int i = 0; i < inputs.Length; i++)
        {
            _inputs[i] = inputs[i].Value.OnHost().Contiguous();
            _arrays.Add((nint)_inputs[i].Address);
        }

        Run();
    }

    /// <summary>Runs on row-major memory, which the caller keeps in place.</summary>
    public void Run(byte** inputs)
    {
        _arrays.AddRange(new ReadOnlySpan<nint>(inputs, start.Key.Inputs.Length));
        Run();
    }

    /// <summary>Copies an output to row-major memory of its size.</summary>
    public void Read(int output, byte* destination) => Copy(_arrays.Count - Outputs.Length + output, Outputs[output], destination);

    public NDarray[] NewOutputs()
    {
        using Ledger.DeferScope warm = Ledger.Defer();
        var outputs = new NDarray[Outputs.Length];
        for (int i = 0; i < outputs.Length; i++)
        {
            outputs[i] = NDarray.Of(CopyOf(_arrays.Count - outputs.Length + i, Outputs[i]));
        }

        return outputs;
    }

    public void Split(Trace trace, Value? read, IEnumerable<Value> live)
    {
        if (_traced == _done.Count)
        {
            StageEnd end = read is not null && _traced < MaxStages ? StageEnd.Read : StageEnd.Leave;
            Advance(plans.FindStage(_hash, start.Key, Path) ?? Compile(trace, end, Kept(trace, read, live)));
        }

        Stage stage = _done[_traced];
        if (stage.Nodes != trace.Nodes.Count)
        {
            // The stages' arrays would be taken for other values, of other sizes.
            throw trace.Refuse("it has changed since the predictor was made");
        }

        _traced++;
        int[] ids = Ids;
        if (stage.End == StageEnd.Read && (_traced < _done.Count || _plansOn))
        {
            Assume(Array.IndexOf(ids, stage.Outputs[0]));
            return;
        }

        plans.WarnOfLeaving();
        _left = trace;
        Array.ForEach(Axes.Range(ids.Length), Assume);

        void Assume(int place) => trace.Assume(ids[place], CopyOf(place, trace.Specs[ids[place]]));
    }

    public Value Resolve(Value array) => array.Symbol is null || _left is null ? array : _left.Compute(array, FirstUnrun);

    public void Dispose()
    {
        _leases.ForEach(lease => lease.End());
        GC.KeepAlive(_inputs);
        GC.KeepAlive(_results);
    }

    private ReadOnlySpan<byte> Path => CollectionsMarshal.AsSpan(_path);

    private void Run()
    {
        StageEnd end = StageEnd.Read;
        while (end == StageEnd.Read && plans.FindStage(_hash, start.Key, Path) is { } stage)
        {
            Advance(stage);
            end = stage.End;
        }

        if (end == StageEnd.Last)
        {
            return;
        }

        _plansOn = end == StageEnd.Read && (_done.Count == 0 || start.Paths!.IsWorthPlanning(_hash));
        try
        {
            predictor.Record(start.Key, this);
        }
        catch (UntraceableException refusal)
        {
            plans.WarnOf(refusal);
            Give(predictor.RunEagerly(start, [.. start.Key.Inputs.Select((spec, place) => NDarray.Of(CopyOf(place, spec)))], null).Outputs);
        }
    }

    /// <summary>Computes the model's outputs, while its trace is still open.</summary>
    public void Finish(Trace trace, Value[] outputs)
    {
        if (HasLeftPlans)
        {
            Give(Array.ConvertAll(outputs, output => Resolve(output).OnHost().Contiguous()));
            return;
        }

        Advance(plans.FindStage(_hash, start.Key, Path) ?? Compile(trace, StageEnd.Last, Array.ConvertAll(outputs, trace.IdOf)));
    }

    private void Give(Value[] results)
    {
        _results = results;
        Outputs = Array.ConvertAll(results, result => result.Spec);
        Array.ForEach(results, result => _arrays.Add((nint)result.Address));
    }

    /// <summary>The outputs of a stage that is not the last: what is read, and then what the rest needs and does not have yet.</summary>
    private int[] Kept(Trace trace, Value? read, IEnumerable<Value> live)
    {
        int[] first = read is null ? [] : [trace.IdOf(read)], others = [.. live.Select(trace.IdOf)];
        return [.. first.Union(StageGraph.Varying(trace, start.Key.Inputs.Length, others).Except(Ids))];
    }

    private Stage Compile(Trace trace, StageEnd end, int[] outputs)
    {
        int[] ids = Ids;
        Graph graph = StageGraph.Of(trace, [.. ids], FirstUnrun, outputs);
        int[] inputs = [.. graph.Sources.Select(id => Array.IndexOf(ids, id)).TakeWhile(place => place >= 0)];
        var (plan, held) = plans.CompileStage(graph, Array.ConvertAll(graph.Sources[inputs.Length..], id => trace.CapturedAs(id)!));
        return plans.AddStage(new(_hash, plan, held.Concat(_done.LastOrDefault()?.Held ?? []))
        {
            Key = start.Key,
            Path = [.. _path],
            Inputs = inputs,
            Outputs = outputs,
            Nodes = trace.Nodes.Count,
            End = end,
        });
    }

    private void Advance(Stage stage)
    {
        Outputs = stage.Plan.Outputs;
        int first = _arrays.Count;
        AddRoomForOutputs();
        using (Workspace workspace = stage.Plan.BorrowWorkspace())
        {
            for (int source = 0; source < stage.Inputs.Length; source++)
            {
                workspace.Bind(source, (byte*)_arrays[stage.Inputs[source]]);
            }

            fixed (nint* addresses = CollectionsMarshal.AsSpan(_arrays))
            {
                workspace.RunInto((byte**)addresses + first);
            }
        }

        _done.Add(stage);
        if (stage.End == StageEnd.Read)
        {
            _path.AddRange(new ReadOnlySpan<byte>((void*)_arrays[first], (int)Outputs[0].Bytes));
            var hash = default(HashCode);
            hash.Add(start.Key.Hash);
            hash.AddBytes(Path);
            _hash = hash.ToHashCode();
        }
    }

    private void AddRoomForOutputs()
    {
        long bytes = 0;
        foreach (Spec output in Outputs)
        {
            bytes += Padded(output);
        }

        using Ledger.DeferScope warm = Ledger.Defer();
        Lease lease = Pool.Take(bytes);
        _leases.Add(lease);
        byte* address = lease.Address;
        foreach (Spec output in Outputs)
        {
            _arrays.Add((nint)address);
            address += Padded(output);
        }

        static long Padded(Spec spec) => (spec.Bytes + Alignment - 1) & -Alignment;
    }

    private Value CopyOf(int place, Spec spec)
    {
        Value copy = Value.Allocate(spec);
        Copy(place, spec, copy.Address);
        return copy;
    }

    private void Copy(int place, Spec spec, byte* destination) =>
        Buffer.MemoryCopy((void*)_arrays[place], destination, spec.Bytes, spec.Bytes);
}
