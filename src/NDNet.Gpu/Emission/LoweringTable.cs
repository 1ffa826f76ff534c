using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>As <see cref="Op.Lower"/>, for a device: emits the launches, and returns where the outputs are.</summary>
internal delegate Operand[] Lowering(GpuEmitter e, Operand[] x, Spec[] y, Attributes a);

/// <summary>Which lowering serves which op.</summary>
internal sealed class LoweringTable
{
    private readonly Dictionary<Op, Lowering> _lowerings = [];
    private readonly HashSet<Op> _needNoFloat64 = [];
    private readonly List<Func<Op, Lowering?>> _rules = [];

    public void Add(Op op, Lowering lowering) => _lowerings.Add(op, lowering);

    /// <summary>For ops that are not fields, such as fused and backward ones. The rule gives null for an op that is not its own.</summary>
    public void Add(Func<Op, Lowering?> rule) => _rules.Add(rule);

    /// <summary>For a lowering that serves float64 arrays on any device, since it only moves them or computes in wide.</summary>
    public void AddForAnyDevice(Op op, Lowering lowering)
    {
        Add(op, lowering);
        _needNoFloat64.Add(op);
    }

    /// <summary>For ops whose own lowering is made only of views, copies, fills and other ops.</summary>
    public void AddComposite(params Op[] ops) => Array.ForEach(ops, op => AddForAnyDevice(op, op.Lower));

    public bool Has(Op op) => op.IsView || Find(op, withoutFloat64: false) is not null;

    /// <param name="op">The op.</param>
    /// <param name="withoutFloat64">Whether it is given float64 arrays on a device that cannot compute with them.</param>
    public Lowering? Find(Op op, bool withoutFloat64) => withoutFloat64 && !_needNoFloat64.Contains(op)
        ? null
        : _lowerings.GetValueOrDefault(op) ?? _rules.Select(rule => rule(op)).FirstOrDefault(lowering => lowering is not null);
}
