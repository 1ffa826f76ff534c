using System.Collections.Concurrent;
using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>
/// During a call of a model, makes each weight that has a <see cref="LoraAdapter"/> stand for its updated form. It works on ops, so
/// it serves built-in layers, users' code and stored graphs alike, and merging gives what the model computed before.
/// </summary>
/// <param name="outer">The interceptor that there was before, which sees the ops that this one applies.</param>
internal sealed class AdaptedWeights(IOpInterceptor? outer) : IOpInterceptor
{
    /// <summary>The weights, and the transposes that this call has made of them. Code may hand its work to several threads.</summary>
    private readonly ConcurrentDictionary<Value, Use> _uses = new();

    /// <summary>A context in which the adapters of a model apply too.</summary>
    public static CallContext Including(CallContext context, Inventory model)
    {
        if (model.Adapters.Count == 0)
        {
            return context;
        }

        var weights = context.Interceptor as AdaptedWeights ?? new(context.Interceptor);
        foreach (var (weight, adapter) in model.Adapters)
        {
            if (weights._uses.GetOrAdd(weight.Value, new Use(adapter, weight, IsTransposed: false)).Adapter != adapter)
            {
                var names = from entry in model.State where ReferenceEquals(entry.Array, weight) select $"'{entry.Name}'";
                throw Errors.Value(
                    $"The tied weight {string.Join(", ", names)} has two LoRA adapters. Tie it first, then adapt the whole model.");
            }
        }

        return context with { Interceptor = weights };
    }

    public Value[]? Apply(Op op, Attributes attributes, Value[] inputs)
    {
        // The ops inside a subgraph have been through here already, and the node only lists what they read.
        int adapted = op is SubgraphOp ? 0 : inputs.Count(_uses.ContainsKey);
        if (adapted == 0)
        {
            if (outer is null)
            {
                return null;
            }

            using OpContext.Scope beneath = Beneath();
            return outer.Apply(op, attributes, inputs);
        }

        using OpContext.Scope plain = Beneath();
        if (op == ViewOps.PermuteDims && inputs is [{ Rank: 2 } matrix])
        {
            Value[] view = Engine.Apply(op, attributes, inputs);
            bool swaps = Axes.Resolve(attributes.List("axes"), 2)[0] == 1;
            _uses[view[0]] = _uses[matrix] with { IsTransposed = _uses[matrix].IsTransposed != swaps };
            return view;
        }

        bool isProduct = op == LinearOps.Linear || op == MatMulOps.MatMul;
        if (isProduct && adapted == 1 && inputs is [var x, { Rank: 2 } weight, ..] && _uses.TryGetValue(weight, out Use? use))
        {
            var y = NDarray.Of(Engine.Apply(op, attributes, inputs)[0]);
            return [use.Adapter.Complete(y, NDarray.Of(x), isTransposed: (op == LinearOps.Linear) != use.IsTransposed).Value];
        }

        return Engine.Apply(op, attributes, Array.ConvertAll(inputs, Read));
    }

    public Value Read(Value value)
    {
        if (!_uses.TryGetValue(value, out Use? use))
        {
            return value;
        }

        using OpContext.Scope plain = Beneath();
        NDarray merged = use.Adapter.Call(new([use.Weight]))[0];
        return (use.IsTransposed ? merged.Transpose() : merged).Value;
    }

    private OpContext.Scope Beneath() => (OpContext.Current with { Interceptor = outer }).Enter();

    private sealed record Use(LoraAdapter Adapter, StateArray Weight, bool IsTransposed);
}
