using NDNet.Autograd;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>The settings of <see cref="Seq2Seq.Generate(Layer, NDarray, GenerateOptions)"/>.</summary>
public sealed record GenerateOptions
{
    /// <summary>The decoder's first input: a token id, or for a decoder that takes floats, one step's features.</summary>
    public required NDarray Start { get; init; }

    /// <summary>The most steps to take.</summary>
    public required int MaxLength { get; init; }

    /// <summary>The token that ends a row, which is then filled up with it. Generation stops once every row has ended.</summary>
    public long? End { get; init; }

    /// <summary>The number of steps in each row of the source.</summary>
    public NDarray? Lengths { get; init; }
}

/// <summary>
/// An encoder, and a decoder that starts from its final state. Each may be any layer with recurrent layers inside it; these
/// pair up in the order in which they run, and a bidirectional one starts one of twice its size. The inputs are the source,
/// the target and perhaps the source's lengths. The target is what the decoder reads: the start token, then the expected
/// output without its last step. A saved file has the entry points "encode" and "step" too.
/// </summary>
public sealed class Seq2Seq : Layer
{
    internal const string Encode = "encode", Step = "step";

    /// <param name="encoder">Reads the source. Only its state is used.</param>
    /// <param name="decoder">Maps (batch, time, …) to (batch, time, outputs).</param>
    public Seq2Seq(Layer encoder, Layer decoder)
    {
        AddLayer("encoder", encoder);
        AddLayer("decoder", decoder);
    }

    internal override bool IsBuiltIn => true;

    /// <summary>
    /// Generates greedily, in evaluation mode: each step reads the most likely token of the step before, or if
    /// <see cref="GenerateOptions.Start"/> holds floats, its output itself.
    /// </summary>
    /// <param name="model">A <see cref="Seq2Seq"/>, or one that was loaded.</param>
    /// <param name="source">Of shape (batch, time, …).</param>
    /// <param name="options">The start, the end and the limit.</param>
    /// <returns>Tokens of shape (batch, steps), or outputs of shape (batch, steps, …). The start is left out.</returns>
    public static NDarray Generate(Layer model, NDarray source, GenerateOptions options)
    {
        ArgumentNullException.ThrowIfNull(model);
        ArgumentNullException.ThrowIfNull(options);
        Require(options.MaxLength > 0, $"generate: max_length must be positive, got {options.MaxLength}.");
        NDarray start = Promotion.Given(options.Start);
        bool tokens = !start.DType.IsFloat();
        Require(!tokens || start.Rank == 0, $"generate: start must be one token id or floats, got integers of shape {start.Shape}.");
        Require(tokens || options.End is null, $"generate: only tokens have an end, but start holds floats.");
        using GradMode.Scope off = GradMode.Use(false);

        // Inside a forward function this is part of that model's work, on the weights that it sees.
        using OpContext.Scope scope = (CallContext.Current with { Training = false, Carries = new(), Log = null }).Enter();
        Arguments given = Arguments.Of(options.Lengths is { } lengths ? [source, lengths] : [source]);
        NDarray[] state = model.Call(given with { Method = Encode });
        int batch = source.Shape[0];
        DType dtype = model.Loaded?.ExampleSpecs(Step)[0].DType ?? start.DType;
        NDarray x = start.BroadcastTo([batch, 1, .. start.Shape]), ended = ND.Zeros([batch, 1], DType.Bool);
        List<NDarray> steps = [];
        while (steps.Count < options.MaxLength && (steps.Count == 0 || batch == 0 || ended.Min().Item() == 0))
        {
            NDarray[] outputs = model.Call(new([x.AsType(dtype), .. state], null, Step));
            (x, state) = (tokens ? outputs[0].ArgMax(-1) : outputs[0], outputs[1..]);
            if (options.End is { } end)
            {
                x = ND.Where(ended, end, x);
                ended = ND.Equal(x, end);
            }

            steps.Add(x);
        }

        return ND.Concat(steps, 1);
    }

    /// <inheritdoc cref="Generate(Layer, NDarray, GenerateOptions)"/>
    public NDarray Generate(NDarray source, GenerateOptions options) => Generate(this, source, options);

    internal override IReadOnlyList<string> InputNames(string method) => method switch
    {
        Encode => ["source", Lengths.Name],
        Step => ["target"],
        _ => ["source", "target", Lengths.Name],
    };

    internal override NDarray[] Invoke(Arguments arguments)
    {
        NDarray[] inputs = arguments.InOrder(InputNames(arguments.Method), Kind);
        return (arguments.Method, inputs) switch
        {
            (Arguments.Forward, [_, _] or [_, _, _]) => Decoded(inputs[1], Encoded(inputs[0], inputs.ElementAtOrDefault(2))).Outputs,
            (Encode, [_] or [_, _]) => Encoded(inputs[0], inputs.ElementAtOrDefault(1)),
            (Step, [_, _, ..]) when Decoded(inputs[0], inputs[1..]) is var (outputs, state) => [Single(outputs), .. state],
            (Step, _) => throw Errors.Value($"Seq2Seq: expected one step of the target and the state, got {inputs.Length} inputs."),
            (Arguments.Forward or Encode, _) => throw Errors.Value(
                $"Seq2Seq: expected the inputs ({string.Join(", ", InputNames(arguments.Method))}), got {inputs.Length}."),
            _ => throw Errors.Value($"Seq2Seq has no method '{arguments.Method}'."),
        };
    }

    private NDarray[] Encoded(NDarray source, NDarray? lengths)
    {
        Layer encoder = Sublayer("encoder");
        Require(lengths is null || Lengths.AreTakenBy(encoder), $"Seq2Seq: the encoder, a {encoder.Kind}, takes no lengths.");
        return StateRelay.Run(null, () => Lengths.Call(encoder, [source], lengths)).State;
    }

    private (NDarray[] Outputs, NDarray[] State) Decoded(NDarray target, NDarray[] state) =>
        StateRelay.Run(state, () => Sublayer("decoder").Call(new([target])));
}
