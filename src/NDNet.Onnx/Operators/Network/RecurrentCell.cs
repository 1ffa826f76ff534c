using NDNet.Ops;

namespace NDNet.Onnx;

/// <summary>One direction of a recurrent operator: one op if NDNet's cells have its settings, and else a loop.</summary>
internal sealed class RecurrentCell
{
    /// <summary>An RNN with Relu whose attribute clip has this value is one with clipped_relu.</summary>
    private const double ReluCut = 20;

    private readonly string _kind;
    private readonly bool _reverse, _resetAfter, _couplesGates;
    private readonly double? _clip;
    private readonly Func<Tensor, Tensor>[] _activations;

    private RecurrentCell(Use n, bool reverse, Func<Tensor, Tensor>[] activations)
    {
        _kind = n.Node.Op;
        _reverse = reverse;
        _activations = activations;
        _resetAfter = _kind == "GRU" && n.Flag("linear_before_reset");
        _couplesGates = _kind == "LSTM" && n.Flag("input_forget");
        _clip = n.Attribute("clip") is null ? null : n.Float("clip", 0);
    }

    public static RecurrentCell[] Of(Use n)
    {
        bool[] reverses = n.Choice("direction", "forward", "reverse", "bidirectional") switch
        {
            "forward" => [false],
            "reverse" => [true],
            _ => [false, true],
        };
        string[] usual = n.Node.Op switch { "RNN" => ["Tanh"], "GRU" => ["Sigmoid", "Tanh"], _ => ["Sigmoid", "Tanh", "Tanh"] };
        string[] names = n.Texts("activations") ?? [.. usual, .. usual];
        int needed = usual.Length * reverses.Length;
        Require(names.Length >= needed, $"expected {needed} activations, got {names.Length}.");
        Queue<double> alphas = new(n.Floats("activation_alpha") ?? []), betas = new(n.Floats("activation_beta") ?? []);
        return [.. reverses.Zip(names.Chunk(usual.Length), (reverse, own) => new RecurrentCell(n, reverse, Array.ConvertAll(own, Find)))];

        double Next(string setting, float missing) => (setting == "alpha" ? alphas : betas).TryDequeue(out double next) ? next : missing;

        Func<Tensor, Tensor> Find(string name) => ActivationOperators.Named(name, Next)
            ?? throw Errors.Value($"'{name}' is not an activation that a recurrent operator may have.");
    }

    /// <summary>Gives the outputs of shape (batch, time, hidden), and the last state.</summary>
    /// <param name="x">Of shape (batch, time, features).</param>
    /// <param name="weights">As the stored op takes them.</param>
    /// <param name="peepholes">For the input, forget and output gates.</param>
    /// <param name="state">The first state, or none for zeros.</param>
    /// <param name="lengths">Each row's number of steps.</param>
    public Tensor[] Run(Tensor x, Tensor[] weights, Tensor? peepholes, Tensor[] state, Tensor? lengths)
    {
        Require(weights[0].Rank == 2 && weights[1].Rank == 2, $"the weights must be matrices.");
        foreach (Tensor row in lengths is null ? state : [.. state, lengths])
        {
            Require(row.Rank == (row == lengths ? 1 : 2), $"the lengths must have 1 axis, and the state 3.");
            _ = x.Builder.Match(x.Shape[0], row.Shape[0]);
        }

        Expr[] stateShape = [x.Shape[0], weights[1].Shape[1]];
        int states = _kind == "LSTM" ? 2 : 1;
        if (BuiltInActivations(x) is not [var gate, ..] names)
        {
            state = state.Length > 0 ? state : [.. Enumerable.Repeat(x.Builder.Full(stateShape, x.DType, 0.0), states)];
            return RunSteps(x, weights, peepholes, state, lengths);
        }

        return x.Builder.Emit(
            _kind switch { "RNN" => RecurrentOps.Rnn, "GRU" => RecurrentOps.Gru, _ => RecurrentOps.Lstm },
            [x, .. weights, peepholes, .. state, lengths],
            [(x.DType, x.With(2, stateShape[1])), .. Enumerable.Repeat((x.DType, (Expr?[])stateShape), states)],
            [
                ("activation", names[^1]), ("gate_activation", _kind == "RNN" ? null : gate),
                ("reset_after", _kind == "GRU" ? _resetAfter : null), ("reverse", _reverse), ("bias", weights.Length > 2),
                ("peephole", _kind == "LSTM" ? peepholes is not null : null),
                ("state", state.Length > 0), ("lengths", lengths is not null),
            ],
            []);
    }

    /// <summary>The name of the activation of NDNet's cells that a function is, if it is just one op with its usual settings.</summary>
    private static string? NameOf(Func<Tensor, Tensor> activation, Tensor x)
    {
        Instruction last = activation(x).Producer!;
        if (last.Inputs is not [var only] || only != x || Array.Find(NamedActivation.All, each => each.Op == last.Op) is not { } named)
        {
            return null;
        }

        bool isUsual = named.Defaults.Items.All(item => (float)last.Settings.Real(item.Name) == (float)named.Defaults.Real(item.Name));
        return isUsual ? named.Name : null;
    }

    private string[]? BuiltInActivations(Tensor x)
    {
        string?[] names = Array.ConvertAll(_activations, activation => NameOf(activation, x));
        if (_clip is not null)
        {
            return _clip == ReluCut && names is ["relu"] ? ["clipped_relu"] : null;
        }

        return _couplesGates || names.Any(name => name is null) || (names.Length == 3 && names[1] != names[2]) ? null : [.. names!];
    }

    private Tensor[] RunSteps(Tensor x, Tensor[] weights, Tensor? peepholes, Tensor[] first, Tensor? lengths)
    {
        Expr steps = x.Shape[1];
        Tensor projected = ProductOperators.Linear(x, weights[0], weights.ElementAtOrDefault(2));
        if (lengths is not null)
        {
            // The op gives the lengths back once it has checked them.
            (DType, Expr?[])[] lengthsAndMask = [(DType.Int64, lengths.Shape), (DType.Bool, x.Shape[..2])];
            lengths = x.Builder.Emit(SequenceOps.SequenceMask, [x, lengths], lengthsAndMask, [], [])[0];
        }

        Tensor[] results = Loops.Record(x.Builder, steps, null, first, (iteration, _, state) =>
        {
            Tensor step = _reverse ? iteration.LikeInteger(steps - 1) - iteration : iteration;
            Tensor[] next = Step(projected.Take(1, step), state, weights[1], weights.ElementAtOrDefault(3), peepholes);
            Tensor? isWithin = lengths is null ? null : (step < lengths).ExpandDims(1);
            return (null, isWithin is null
                ? [.. next, next[0]]
                : [.. next.Zip(state, (now, before) => Tensor.Where(isWithin, now, before)), Tensor.Where(isWithin, next[0], x.Like(0))]);
        });
        return [(_reverse ? results[^1].Slice(0, null, null, -1) : results[^1]).Swap(0, 1), .. results[..^1]];
    }

    private Tensor[] Step(Tensor input, Tensor[] state, Tensor weight, Tensor? bias, Tensor? peepholes)
    {
        Tensor h = state[0], recurrent = ProductOperators.Linear(h, weight, bias);
        if (_kind == "RNN")
        {
            return [Gate(input + recurrent, 0)];
        }

        if (_kind == "GRU")
        {
            Tensor[] fromInput = input.Chunk(1, 3), fromState = recurrent.Chunk(1, 3);
            Tensor reset = Gate(fromInput[0] + fromState[0], 0), update = Gate(fromInput[1] + fromState[1], 0);
            Tensor recalled = _resetAfter
                ? reset * fromState[2]
                : ProductOperators.Linear(reset * h, weight.Chunk(0, 3)[2], bias?.Chunk(0, 3)[2]);
            return [((1 - update) * Gate(fromInput[2] + recalled, 1)) + (update * h)];
        }

        Tensor[] gates = (input + recurrent).Chunk(1, 4);
        Tensor admit = Gate(Peeping(gates[0], 0, state[1]), 0);
        Tensor keep = _couplesGates ? 1 - admit : Gate(Peeping(gates[1], 1, state[1]), 0);
        Tensor c = (keep * state[1]) + (admit * Gate(gates[2], 1));
        return [Gate(Peeping(gates[3], 2, c), 0) * _activations[2](c), c];

        Tensor Peeping(Tensor gate, int block, Tensor cell) => peepholes is null ? gate : gate + (peepholes.Chunk(0, 3)[block] * cell);
    }

    private Tensor Gate(Tensor sum, int activation) =>
        _activations[activation](_clip is { } limit ? sum.Map(ArithmeticOps.Clip, sum.Like(-limit), sum.Like(limit)) : sum);
}
