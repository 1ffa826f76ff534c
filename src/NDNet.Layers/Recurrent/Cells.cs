using NDNet.Ops;

namespace NDNet.Layers;

/// <summary>The plain recurrent layer: h′ = φ(Wx + Uh + b).</summary>
public sealed class RNN : RecurrentLayer
{
    /// <param name="inputSize">The number of features.</param>
    /// <param name="hiddenSize">The number of units in each direction.</param>
    /// <param name="numLayers">How many layers are stacked.</param>
    /// <param name="options">Directions, activation, state and truncation.</param>
    public RNN(int inputSize, int hiddenSize, int numLayers = 1, RNNOptions? options = null)
        : base(inputSize, hiddenSize, numLayers, options ??= new(), CellOf(options))
    {
    }

    /// <summary>The settings beyond the sizes. The dropout, the activation and the truncation can change.</summary>
    public RNNOptions Options
    {
        get => (RNNOptions)CommonOptions;
        set => Reconfigure(value ?? throw new ArgumentNullException(nameof(value)), CellOf(value));
    }

    private static Cell CellOf(RNNOptions options)
    {
        Require(options.BpttTruncate is null or >= 0, $"RNN: bptt_truncate must not be negative, got {options.BpttTruncate}.");
        return new(RecurrentOps.Rnn, 1, new(("truncate", options.BpttTruncate)));
    }
}

/// <summary>Long short-term memory, with the gates i, f, g, o: c′ = σ(f)⊙c + σ(i)⊙φ(g) and h′ = σ(o)⊙φ(c′).</summary>
public sealed class LSTM : RecurrentLayer
{
    /// <param name="inputSize">The number of features.</param>
    /// <param name="hiddenSize">The number of units in each direction.</param>
    /// <param name="numLayers">How many layers are stacked.</param>
    /// <param name="options">Directions, activations, state and peepholes.</param>
    public LSTM(int inputSize, int hiddenSize, int numLayers = 1, LSTMOptions? options = null)
        : base(inputSize, hiddenSize, numLayers, options ??= new(), CellOf(options))
    {
    }

    /// <summary>The settings beyond the sizes. The dropout and the activations can change.</summary>
    public LSTMOptions Options
    {
        get => (LSTMOptions)CommonOptions;
        set => Reconfigure(value ?? throw new ArgumentNullException(nameof(value)), CellOf(value));
    }

    private static Cell CellOf(LSTMOptions options) =>
        new(RecurrentOps.Lstm, 4, new(("gate_activation", options.GateActivation), ("peephole", options.Peephole)));
}

/// <summary>The gated recurrent unit, with gates r, z, n: h′ = σ(z)⊙h + (1 − σ(z))⊙φ(n), where σ(r) scales h's part of n.</summary>
public sealed class GRU : RecurrentLayer
{
    /// <param name="inputSize">The number of features.</param>
    /// <param name="hiddenSize">The number of units in each direction.</param>
    /// <param name="numLayers">How many layers are stacked.</param>
    /// <param name="options">Directions, activations, state and the form of the reset.</param>
    public GRU(int inputSize, int hiddenSize, int numLayers = 1, GRUOptions? options = null)
        : base(inputSize, hiddenSize, numLayers, options ??= new(), CellOf(options))
    {
    }

    /// <summary>The settings beyond the sizes. The dropout, the activations and the form of the reset can change.</summary>
    public GRUOptions Options
    {
        get => (GRUOptions)CommonOptions;
        set => Reconfigure(value ?? throw new ArgumentNullException(nameof(value)), CellOf(value));
    }

    private static Cell CellOf(GRUOptions options) => new(
        RecurrentOps.Gru, 3,
        new(("gate_activation", options.GateActivation), ("reset_after", options.ResetAfter), ("diagonal", options.Diagonal)));
}
