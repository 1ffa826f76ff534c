using NDNet.Autograd;

namespace NDNet.Layers;

/// <summary>
/// Hands initial states to the recurrent layers inside some code, in the order in which they run, and collects their final
/// states. So an encoder or a decoder can be any layer, a user's own included, with no arguments for state.
/// </summary>
internal sealed class StateRelay
{
    private const string Remedy = "Use the same kinds of recurrent layer in both.";

    private readonly List<NDarray> _final = [];
    private readonly Recorder? _recorder = Recorder.Current;
    private Queue<NDarray>? _initial;

    public static bool IsCollecting => Current is not null;

    private static StateRelay? Current => CallContext.Current.Relay;

    /// <param name="initial">Each recurrent layer's h, and c if it has one; null leaves the layers to start as they would.</param>
    /// <param name="code">What runs them.</param>
    public static (NDarray[] Outputs, NDarray[] State) Run(NDarray[]? initial, Func<NDarray[]> code)
    {
        var relay = new StateRelay { _initial = initial is null ? null : new(initial) };
        using OpContext.Scope scope = (CallContext.Current with { Relay = relay }).Enter();
        NDarray[] outputs = code();
        Require(relay._final.Count > 0, $"Seq2Seq: the encoder and the decoder each need an RNN, LSTM or GRU inside them.");
        Require(
            relay._initial is null or { Count: 0 },
            $"Seq2Seq: the encoder's state has {initial?.Length} arrays, but the decoder takes {relay._final.Count}. {Remedy}");
        return (outputs, [.. relay._final]);
    }

    /// <summary>The next layer's initial state, if states are being handed out.</summary>
    public static NDarray[]? Take(int count)
    {
        if (Current is { } relay && Recorder.Current is { } recorder && recorder != relay._recorder)
        {
            throw recorder.Refuse("a Seq2Seq's recurrent layer runs inside a branch or a loop, which its state cannot leave");
        }

        if (Current?._initial is not { } initial)
        {
            return null;
        }

        Require(initial.Count >= count, $"Seq2Seq: the decoder takes more state than the encoder has. {Remedy}");
        return [.. Enumerable.Range(0, count).Select(_ => initial.Dequeue())];
    }

    /// <summary>A bidirectional layer's two halves are joined, to start a layer of twice its size.</summary>
    public static void Give(NDarray[] final, bool bidirectional) => Current?._final.AddRange(final.Select(state => bidirectional
        ? ND.Concat([state.At(Subscript.Slice(0, null, 2)), state.At(Subscript.Slice(1, null, 2))], 2)
        : state));
}
