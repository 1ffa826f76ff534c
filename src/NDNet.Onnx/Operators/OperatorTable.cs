namespace NDNet.Onnx;

/// <summary>How NDNet carries out an operator.</summary>
internal sealed class Operator(int mostInputs, Func<Use, GraphValue?[]> translate)
{
    public int MostInputs => mostInputs;

    /// <summary>Records its ops, and gives its outputs. One that nothing reads may be null or left off.</summary>
    public Func<Use, GraphValue?[]> Translate => translate;

    /// <summary>Words for a form that is not supported, such as "with mode 'cubic'"; null for one that is.</summary>
    public Func<OnnxNode, string?>? Lacks { get; init; }
}

/// <summary>The operators by name: ONNX's, and in lower case those that rewrites make.</summary>
internal sealed class OperatorTable
{
    /// <summary>As the number of inputs of an operator that takes any.</summary>
    public const int Any = int.MaxValue;

    private readonly Dictionary<string, Operator> _operators = [];

    private OperatorTable()
    {
        ElementwiseOperators.AddTo(this);
        ShapeOperators.AddTo(this);
        ConvolutionOperators.AddTo(this);
        PoolOperators.AddTo(this);
        ResizeOperators.AddTo(this);
        BlockOperators.AddTo(this);
        SamplingOperators.AddTo(this);
        DetectionOperators.AddTo(this);
        ActivationOperators.AddTo(this);
        ProductOperators.AddTo(this);
        NormalizationOperators.AddTo(this);
        LossOperators.AddTo(this);
        AttentionOperators.AddTo(this);
        RecurrentOperators.AddTo(this);
        QuantizeOperators.AddTo(this);
        IntegerOperators.AddTo(this);
        Branches.AddTo(this);
        LoopOperators.AddTo(this);
        SequenceOperators.AddTo(this);
        SlicingOperators.AddTo(this);
        IndexingOperators.AddTo(this);
        ScatterOperators.AddTo(this);
        SelectionOperators.AddTo(this);
        ReductionOperators.AddTo(this);
        CreationOperators.AddTo(this);
        RandomOperators.AddTo(this);
        LinalgOperators.AddTo(this);
        SignalOperators.AddTo(this);
    }

    public static OperatorTable All { get; } = new();

    public IEnumerable<string> Names => _operators.Keys;

    public Operator? Find(string name) => _operators.GetValueOrDefault(name);

    public void Add(string name, int mostInputs, Func<Use, GraphValue> translate, Func<OnnxNode, string?>? lacks = null) =>
        AddSeveral(name, mostInputs, use => [translate(use)], lacks);

    /// <summary>For an operator that has several outputs.</summary>
    public void AddSeveral(string name, int mostInputs, Func<Use, GraphValue?[]> translate, Func<OnnxNode, string?>? lacks = null) =>
        _operators.Add(name, new(mostInputs, translate) { Lacks = lacks });

    /// <summary>Names at once all that a graph needs and NDNet lacks.</summary>
    public void RequireSupport(OnnxGraph graph)
    {
        string[] lacking = [.. graph.AllNodes.Select(Lack).OfType<string>().CountBy(what => what)
            .Select(kind => kind.Value == 1 ? kind.Key : FormattableString.Invariant($"{kind.Key} ({kind.Value} nodes)"))
            .Order(StringComparer.Ordinal)];
        Expect(lacking.Length == 0, $"the model uses operators that NDNet lacks: {string.Join(", ", lacking)}.");
    }

    private string? Lack(OnnxNode node) =>
        Find(node.Op) is not { } known ? node.Op : known.Lacks?.Invoke(node) is { } form ? $"{node.Op} {form}" : null;
}
