using NDNet.Autograd;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Graphs;

internal static class ControlOps
{
    public static readonly CondOp Cond = new();
    public static readonly WhileLoopOp WhileLoop = new();
    public static readonly ReverseLoopOp ReverseLoop = new();
}

/// <summary>Code that becomes a subgraph under a trace, and is simply called otherwise.</summary>
internal delegate Value[] SubgraphCode(Value[] parameters);

/// <summary>
/// An op whose attributes hold subgraphs. It exists only in graphs, and a back end lowers it. All the subgraphs of a node have
/// the same sources, for which the node's last inputs stand. Its outputs are its results, then the next value of any state
/// that a subgraph updates, and last the residuals that its gradient reads. Attribute: results, how many there are.
/// </summary>
/// <param name="name">As for any op.</param>
/// <param name="roles">The names of the attributes that hold the subgraphs.</param>
/// <param name="stored">As for any op.</param>
/// <param name="inputs">As for any op; by default, one or more.</param>
internal abstract class SubgraphOp(string name, string[] roles, bool stored = true, Arity? inputs = null)
    : Op(name, inputs ?? new(1, int.MaxValue), stored)
{
    public const int MaxNesting = 32;

    public IReadOnlyList<string> Roles => roles;

    /// <summary>The input for which the subgraphs' first source stands.</summary>
    public abstract int FirstSource { get; }

    /// <summary>Whether only a later backward pass runs the subgraphs. The results are then the first inputs.</summary>
    public virtual bool RunsLater => false;

    public sealed override bool IsVariadic => true;

    public sealed override int ResultsOf(Attributes a) => (int)a.Whole("results");

    /// <summary>How many sources the op itself gives values to. The rest were captured.</summary>
    public abstract int Parameters(Attributes a);

    /// <summary>How many of the node's inputs are the op's own. The rest were captured.</summary>
    public virtual int OwnInputs(Attributes a) => FirstSource + Parameters(a);

    public Subgraph[] Subgraphs(Attributes a) => Array.ConvertAll(roles, role => a.Get<Subgraph>(role, "a subgraph"));

    /// <summary>The positions of the sources that any of the subgraphs updates.</summary>
    public int[] State(Attributes a) => [.. Subgraphs(a).SelectMany(subgraph => subgraph.State).Distinct().Order()];

    public sealed override (int Input, int Output)[] Updates(Attributes a) =>
        [.. State(a).Select((source, index) => (FirstSource + source, ResultsOf(a) + index))];

    /// <summary>The attributes that a file holds. Tracing works out the others again.</summary>
    public virtual Attributes Settings(Attributes a) => Attributes.None;

    /// <summary>The attributes with other subgraphs.</summary>
    public Attributes With(Attributes a, IEnumerable<Graph> graphs) =>
        roles.Zip(graphs).Aggregate(a, (changed, pair) => changed.With(pair.First, new Subgraph(pair.Second)));

    /// <summary>What calling code does with this op: it runs the code at once, or records a node if there is a trace.</summary>
    /// <param name="a">Its <see cref="Settings"/>.</param>
    /// <param name="inputs">The op's own inputs, without what the code captures.</param>
    /// <param name="code">For each role.</param>
    /// <returns>The results, which share memory with nothing.</returns>
    public Value[] Call(Attributes a, Value[] inputs, SubgraphCode[] code) => RunOrRecord(
        a, OpContext.Read(inputs), Array.ConvertAll<SubgraphCode, SubgraphCode>(code, run => given => OpContext.Read(run(given))));

    /// <summary>The attributes of a node that also gives the residuals which <see cref="Op.Gradient"/> may need.</summary>
    public virtual Attributes WithResiduals(Attributes a) => a;

    /// <summary>The node without the outputs, inner nodes and inputs that nothing needs.</summary>
    public virtual Node Trim(Node node, Predicate<int> isNeeded)
    {
        Attributes a = node.Attributes;
        Subgraph[] subgraphs = Subgraphs(a);

        // A parameter's next value is a result, which the next iteration may read.
        int results = ResultsOf(a), firstResidual = FirstResidual(a), carried = Math.Min(Parameters(a), results);
        bool[] keeps = [.. node.Outputs.Select((id, at) => isNeeded(id) || at < carried || (at >= results && at < firstResidual))];
        keeps[0] |= !keeps.Contains(true);
        Graph[] graphs = [.. subgraphs.Select((subgraph, role) => Rewrites.Prune(subgraph.Graph with
        {
            Outputs = [.. subgraph.Graph.Outputs.Where((_, output) => PlaceOf(a, role, output) is not { } at || keeps[at])],
        }))];

        bool[] reads = [.. graphs[0].Sources.Select((_, source) => source < carried)];
        foreach (Graph graph in graphs)
        {
            HashSet<int> read = [.. graph.Nodes.SelectMany(inner => inner.Inputs), .. graph.Outputs];
            reads = [.. reads.Zip(graph.Sources, (earlier, id) => earlier || read.Contains(id))];
        }

        return new(
            this,
            With(a, graphs.Select(graph => graph with { Sources = Those(graph.Sources, reads) }))
                .With("results", keeps.AsSpan(0, results).Count(true)),
            [.. node.Inputs[..FirstSource], .. Those(node.Inputs[FirstSource..], reads)],
            Those(node.Outputs, keeps));

        static int[] Those(int[] ids, bool[] chosen) => [.. ids.Where((_, at) => chosen[at])];
    }

    /// <summary>Where the residuals start among the node's outputs.</summary>
    public virtual int FirstResidual(Attributes a) => ResultsOf(a) + State(a).Length;

    /// <summary>Which output of the node an output of a subgraph becomes; null if the op itself consumes it.</summary>
    public abstract int? PlaceOf(Attributes a, int role, int output);

    /// <summary>Copies, so that a later write to one does the same whether or not there was a trace.</summary>
    protected static Value[] Copies(Value[] values) => Array.ConvertAll(values, value => (Value)value.Apply(ConversionOps.Copy));

    /// <summary>The work of <see cref="Call"/>.</summary>
    protected virtual Value[] RunOrRecord(Attributes a, Value[] inputs, SubgraphCode[] code) =>
        throw Errors.State($"{Title} cannot be called.");

    protected static Spec[] SpecsOf(IEnumerable<Value> values) => [.. values.Select(value => value.Spec)];

    protected void RequirePredicate(Spec spec, string what)
    {
        if (spec.DType != DType.Bool)
        {
            throw Errors.Type($"{Title}: {what} must be a bool, got {spec}. Compare it with something, as in x > 0.");
        }

        Require(spec.Shape.Size == 1, $"{Title}: {what} must be a single bool, got shape {spec.Shape}. Reduce it with any or all.");
    }

    /// <summary>Records a node of this op on its own inputs and on what the traces captured, and returns its results.</summary>
    protected Value[] Record(Attributes a, int results, Value[] inputs, params Trace[] traces)
    {
        var (subgraphs, captured) = Subgraph.Close(traces);
        a = roles.Zip(subgraphs).Aggregate(a.With("results", results), (changed, pair) => changed.With(pair.First, pair.Second));
        return Engine.Apply(this, a, [.. inputs, .. captured])[..results];
    }

    /// <summary>The state among the inputs, once those are known to suit the subgraphs.</summary>
    protected Spec[] CheckSources(Spec[] sources, Attributes a)
    {
        Require(
            Subgraphs(a).All(subgraph => subgraph.Sources.SequenceEqual(sources)), $"the inputs are not those that were traced.");
        return Array.ConvertAll(State(a), source => sources[source]);
    }
}
