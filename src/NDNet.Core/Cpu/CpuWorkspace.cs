using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Cpu;

/// <summary>One arena and one table of addresses, which grow to suit the largest plan that they have served.</summary>
internal sealed unsafe class CpuWorkspace : Workspace
{
    /// <summary>The row-major copies that were made of sources which are not.</summary>
    private readonly List<Region> _copies = [];
    private CpuPlan? _plan;
    private Region?[] _pinned = [];
    private byte*[] _addresses = [];

    /// <summary>Keeps the sources alive while their addresses are in the table.</summary>
    private Value?[] _bound = [];

    public Arena Arena { get; } = new();

    private CpuPlan Plan => _plan ?? throw new ObjectDisposedException(nameof(Workspace));

    /// <summary>Makes it ready for a plan, with nothing bound.</summary>
    public void Load(CpuPlan plan)
    {
        Arena.Reserve(plan.ArenaBytes);
        if (_addresses.Length < plan.Addresses.Length)
        {
            _addresses = new byte*[plan.Addresses.Length];
            _bound = new Value?[plan.Addresses.Length];
            _pinned = new Region?[plan.Addresses.Length];
        }

        Array.Copy(plan.Addresses, _addresses, plan.Addresses.Length);
        _addresses[plan.ArenaEntry] = Arena.Memory.Address;
        for (int output = 0; output < plan.Redirectable.Length; output++)
        {
            if (plan.Redirectable[output] is { } offset)
            {
                _addresses[plan.OutputPlaces[output].Slot] = Arena.Memory.Address + offset;
            }
        }

        _plan = plan;
    }

    public override void Bind(int source, Value value)
    {
        Spec expected = Plan.Sources[source];
        Require(value.Spec == expected, $"A plan made for {expected} was given {value.Spec}.");
        Value rows = value.Layout.IsContiguous ? value : Copy(value);
        Require(rows == value || !Plan.Written.Contains(source), $"A plan can write only to a row-major array.");
        _bound[source] = rows;
        _addresses[source] = rows.Address;
    }

    public override void Bind(int source, byte* address) => _addresses[source] = address;

    public override void Run() => Run(Plan.Steps);

    public override void RunInto(byte** outputs)
    {
        CpuPlan plan = Plan;
        for (int output = 0; output < plan.Outputs.Length; output++)
        {
            if (plan.Redirectable[output] is not null)
            {
                _addresses[plan.OutputPlaces[output].Slot] = outputs[output];
            }
        }

        Run(plan.Steps);
        for (int output = 0; output < plan.Outputs.Length; output++)
        {
            if (plan.Redirectable[output] is null)
            {
                Read(output, outputs[output]);
            }
        }
    }

    public override void Read(int output, byte* destination)
    {
        long bytes = Plan.Outputs[output].Bytes;
        Buffer.MemoryCopy(AddressOf(output), destination, bytes, bytes);
    }

    public override Scalar ReadScalar(int output)
    {
        Spec spec = Plan.Outputs[output];
        Require(spec.Shape.Size == 1, $"Expected a single number, got {spec}.");
        return Scalar.Read(spec.DType, AddressOf(output));
    }

    public override Value View(int output)
    {
        var (dtype, shape) = Plan.Outputs[output];
        long offset = (AddressOf(output) - Arena.Memory.Address) / dtype.Size();
        return new(dtype, Arena.Memory, new(shape, Layout.Dense(shape).Strides, offset));
    }

    public override void Commit()
    {
        int[] written = Plan.Written;
        int begun = 0;
        try
        {
            for (; begun < written.Length; begun++)
            {
                _bound[written[begun]]!.Region.BeginWrite();
            }

            Run(Plan.CommitSteps);
        }
        finally
        {
            foreach (int source in written.AsSpan(0, begun))
            {
                _bound[source]!.Region.EndWrite();
            }
        }
    }

    public override void Dispose()
    {
        if (_plan is not null)
        {
            Array.Clear(_bound, 0, _plan.Sources.Length);
            _copies.ForEach(copy => copy.Release());
            _copies.Clear();
            Arena.NoteUse(_plan.ArenaBytes);
            _plan = null;
            WorkspacePool.Return(this);
        }
    }

    private Value Copy(Value source)
    {
        using Ledger.DeferScope warm = Ledger.Defer();
        Value rows = source.Clone();
        _copies.Add(rows.Region);
        return rows;
    }

    private byte* AddressOf(int output)
    {
        StepOperand place = Plan.OutputPlaces[output];
        return _addresses[place.Slot] + place.Offset;
    }

    private void Run(Step[] steps)
    {
        fixed (byte** addresses = _addresses)
        {
            SharedSource.Run(steps, addresses, Plan.Shared, _pinned);
        }

        GC.KeepAlive(this);
    }
}
