using System.Text.Json.Nodes;
using NDNet.Layers;

namespace NDNet.Benchmarks;

/// <summary>Builds the lists of layers in workloads.py and architectures.py, as side_torch.py does.</summary>
internal static class Networks
{
    public static Layer Build(JsonNode layers) =>
        layers.AsArray() is { Count: > 0 } list ? new Sequential([.. list.Select(layer => BuildOne(layer!.AsArray()))]) : new Identity();

    private static Layer BuildOne(JsonArray layer)
    {
        return (string)layer[0]! switch
        {
            "dense" => new Dense(N(1), N(2)),
            "conv" => new Conv2D(N(1), N(2), N(3), new() { Padding = "same" }),
            "filters" => new Conv2D(N(1), N(2), N(3), new() { Stride = N(4), Padding = N(3) / 2, Groups = N(5), Bias = false }),
            "patches" => new Conv2D(N(1), N(2), N(3), new() { Stride = N(3) }),
            "unpatches" => new ConvTranspose2D(N(1), N(2), N(3), new() { Stride = N(3) }),
            "norm1d" or "norm2d" => new BatchNorm(N(1)),
            "layernorm" => new LayerNorm([N(1)]),
            "relu" => new ReLU(),
            "hardswish" => new HardSwish(),
            "hardsigmoid" => new HardSigmoid(),
            "silu" => new SiLU(),
            "sigmoid" => new Sigmoid(),
            "gelu" => new GELU(),
            "pool" => new MaxPool2D(N(1), layer.Count == 2 ? null : new() { Stride = N(2), Padding = N(3) }),
            "average" => new GlobalAvgPool(keepDims: true),
            "flatten" => new Flatten(layer.Count == 1 ? 1 : N(1)),
            "lstm" => new LSTM(N(1), N(2), options: new() { Bidirectional = (bool)layer[3]! }),
            "gru" => new GRU(N(1), N(2), options: new() { Bidirectional = (bool)layer[3]! }),
            "last" => new RecurrentLast(bidirectional: (bool)layer[1]!),
            "embedding" => new Embedding(N(1), N(2)),
            "position" => new PositionEmbedding(N(1), N(2)),
            "attention" => new Attention(N(1), N(2)),
            "causal" => new CausalSelfAttention(N(1), N(2), N(3)),
            "permute" => new Function(x => x[0].Transpose([.. Enumerable.Range(1, layer.Count - 1).Select(N)]), new Identity()),
            "mean" => new Function(x => x[0].Mean(N(1)), new Identity()),
            "add" => Join(x => x[0] + x[1]),
            "multiply" => Join(x => x[0] * x[1]),
            "concat" => Join(x => ND.Concat(x, 1)),
            var kind => throw new InvalidDataException($"There is no layer '{kind}'."),
        };

        int N(int index) => (int)layer[index]!;

        Function Join(Func<NDarray[], NDarray> function) => new(function, Build(layer[1]!), Build(layer[2]!));
    }

    /// <summary>A function of what each of some layers makes of the input.</summary>
    private sealed class Function : Layer
    {
        private readonly Func<NDarray[], NDarray> _function;
        private readonly Layer[] _branches;

        public Function(Func<NDarray[], NDarray> function, params Layer[] branches)
        {
            _function = function;
            _branches = [.. branches.Select((branch, index) => AddLayer($"branch{index}", branch))];
        }

        protected override NDarray Compute(NDarray x) => _function(Array.ConvertAll(_branches, branch => branch.Forward(x)));
    }

    private sealed class Attention : Layer
    {
        private readonly Dense _inward, _outward;
        private readonly int _heads;

        public Attention(int width, int heads)
        {
            _inward = AddLayer("inward", new Dense(width, 3 * width));
            _outward = AddLayer("outward", new Dense(width, width));
            _heads = heads;
        }

        protected override NDarray Compute(NDarray x)
        {
            int length = x.Shape[1], width = x.Shape[2];
            NDarray parts = _inward.Forward(x).Reshape(-1, length, 3, _heads, width / _heads).Transpose(2, 0, 3, 1, 4);
            NDarray mixed = ND.ScaledDotProductAttention(parts[0], parts[1], parts[2]);
            return _outward.Forward(mixed.Transpose(0, 2, 1, 3).Reshape(-1, length, width));
        }
    }
}
