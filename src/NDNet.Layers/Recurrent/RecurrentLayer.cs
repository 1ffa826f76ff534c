using System.Globalization;
using NDNet.Autograd;
using NDNet.Ops;
using NDNet.Storage;
using static NDNet.Layers.RecurrentOptions;

namespace NDNet.Layers;

/// <summary>
/// Maps (batch, time, features) to (batch, time, directions·hidden), with PyTorch's parameters and gate order. After x,
/// <see cref="Layer.Forward"/> takes the initial state's arrays and integer lengths, each if wanted. With lengths, each row
/// behaves as if run alone: its outputs past its length are zero, and its final state is the one at its length.
/// </summary>
public abstract class RecurrentLayer : Layer
{
    /// <summary>The entry point that gives the final state's arrays after the output.</summary>
    internal const string WithState = "with_state";

    private static readonly string[] StateNames = ["h", "c"];

    private protected RecurrentLayer(int inputSize, int hiddenSize, int numLayers, RecurrentOptions options, Cell cell)
    {
        Require(
            inputSize > 0 && hiddenSize is > 0 and < 1 << 28 && numLayers is > 0 and <= 1024,
            $"{Kind}: the sizes must be positive, with at most 1024 layers, got {inputSize}, {hiddenSize} and {numLayers}.");
        (InputSize, HiddenSize, NumLayers) = (inputSize, hiddenSize, numLayers);
        Configure(options, cell);
        Memory.IsStateful = options.Stateful;
        int rows = cell.Gates * hiddenSize;
        for (int index = 0; index < numLayers * Directions; index++)
        {
            int features = (index < Directions ? inputSize : Directions * hiddenSize) / (options.SplitInputs ? 2 : 1);
            foreach (string name in ParameterNames)
            {
                AddParameter(name + Suffix(index), name switch
                {
                    "weight_ih" => DefaultInit.Uniform([rows, features], hiddenSize),
                    "weight_hh" when !cell.Settings.Flag("diagonal") => DefaultInit.Uniform([rows, hiddenSize], hiddenSize),
                    "weight_ch" => DefaultInit.Constant([3 * hiddenSize], 0.0),
                    _ => DefaultInit.Uniform([rows], hiddenSize),
                });
            }
        }
    }

    /// <summary>The number of features.</summary>
    public int InputSize { get; }

    /// <summary>The number of units in each direction.</summary>
    public int HiddenSize { get; }

    /// <summary>How many layers are stacked.</summary>
    public int NumLayers { get; }

    /// <summary>Whether the layer runs both ways.</summary>
    public bool Bidirectional => CommonOptions.Bidirectional;

    internal override bool IsBuiltIn => true;

    internal override FormattableString Settings =>
        $"{InputSize}, {HiddenSize}{Changed("num_layers", NumLayers, 1)}{CommonOptions.Changes}";

    private protected RecurrentOptions CommonOptions => Configuration<(RecurrentOptions Options, Cell Cell)>().Options;

    private Cell CurrentCell => Configuration<(RecurrentOptions Options, Cell Cell)>().Cell;

    private int Directions => Bidirectional ? 2 : 1;

    private int States => CurrentCell.Op.Results - 1;

    private string[] ParameterNames =>
    [
        "weight_ih", "weight_hh", .. CommonOptions.Bias ? ["bias_ih", "bias_hh"] : (string[])[],
        .. CurrentCell.Settings.Flag("peephole") ? ["weight_ch"] : (string[])[],
    ];

    /// <summary>Runs the layer, and gives its final state too.</summary>
    /// <param name="x">Of shape (batch, time, features).</param>
    /// <param name="state">h, and for an LSTM c, each of shape (layers·directions, batch, hidden). By default, zeros.</param>
    /// <param name="lengths">Each row's number of steps, from 1 to the length of the time axis.</param>
    public (NDarray Output, IReadOnlyList<NDarray> State) ForwardWithState(
        NDarray x, IReadOnlyList<NDarray>? state = null, NDarray? lengths = null)
    {
        string[] names = [.. InputNames(WithState).SkipLast(1).Take(1 + (state?.Count ?? 0))];
        Require(state is null || state.Count == States, $"{Kind}: expected a state of {States} arrays, got {state?.Count}.");
        Arguments given = Arguments.Of(lengths is null ? [x, .. state ?? []] : [x, .. state ?? [], lengths]);
        NDarray[] outputs = Call(new(given.Arrays, lengths is null ? names : [.. names, Lengths.Name], WithState));
        return (outputs[0], outputs[1..]);
    }

    internal override IReadOnlyList<string> InputNames(string method) =>
        States == 1 ? ["x", "state", Lengths.Name] : ["x", .. StateNames, Lengths.Name];

    internal override NDarray[] Invoke(Arguments arguments)
    {
        Require(arguments.Method is Arguments.Forward or WithState, $"{Kind} has no method '{arguments.Method}'.");
        var (rest, lengths) = Lengths.Split(arguments);
        NDarray[] given = rest.InOrder(InputNames(arguments.Method), Kind);
        Require(
            given is [{ Rank: 3 } first, ..] && first.Shape[2] == InputSize,
            $"{Kind}: expected input of shape (batch, time, {InputSize}), got {given.FirstOrDefault()?.Shape}.");
        NDarray x = given[0].AsType(State("weight_ih_l0").DType);
        var spec = new Spec(x.DType, [NumLayers * Directions, x.Shape[0], HiddenSize]);
        NDarray[] state = given.Length > 1 ? given[1..] : StateRelay.Take(States) ?? Carried(spec);
        string wanted = States == 1 ? "a state" : "a state (h, c), each";
        Require(
            state.Length == 0 || (state.Length == States && Array.TrueForAll(state, part => part.Shape == spec.Shape)),
            $"{Kind}: expected {wanted} of shape {spec.Shape}, got {string.Join(" and ", state.Select(part => part.Shape))}.");

        var finals = new List<NDarray[]>();
        for (int layer = 0; layer < NumLayers; layer++)
        {
            NDarray input = layer > 0 && CommonOptions.Dropout > 0 ? ND.Dropout(x, CommonOptions.Dropout, Training) : x;
            NDarray[][] results = [.. Enumerable.Range(layer * Directions, Directions).Select(i => Run(i, input, state, lengths))];
            x = Bidirectional ? ND.Concat([results[0][0], results[1][0]], 2) : results[0][0];
            finals.AddRange(results.Select(result => result[1..]));
        }

        if (arguments.Method != WithState && !CommonOptions.Stateful && !StateRelay.IsCollecting)
        {
            return [x];
        }

        NDarray[] final = [.. Enumerable.Range(0, States).Select(part => ND.Stack([.. finals.Select(last => last[part])]))];
        StateRelay.Give(final, Bidirectional);
        for (int part = 0; part < States && CommonOptions.Stateful; part++)
        {
            _ = Carries.Write(this, StateNames[part], final[part]);
        }

        return arguments.Method == WithState ? [x, .. final] : [x];
    }

    /// <summary>Takes other options, if the parameters and the carried state can stay as they are.</summary>
    private protected void Reconfigure(RecurrentOptions options, Cell cell)
    {
        FixedSetting.Keep(Kind, "bidirectional", Bidirectional, options.Bidirectional);
        FixedSetting.Keep(Kind, "bias", CommonOptions.Bias, options.Bias);
        FixedSetting.Keep(Kind, "split_inputs", CommonOptions.SplitInputs, options.SplitInputs);
        FixedSetting.Keep(Kind, "stateful", CommonOptions.Stateful, options.Stateful);
        FixedSetting.Keep(Kind, "peephole", CurrentCell.Settings.Flag("peephole"), cell.Settings.Flag("peephole"));
        FixedSetting.Keep(Kind, "diagonal", CurrentCell.Settings.Flag("diagonal"), cell.Settings.Flag("diagonal"));
        Configure(options, cell);
    }

    private void Configure(RecurrentOptions options, Cell cell)
    {
        Require(options.Dropout is >= 0 and <= 1, $"{Kind}: dropout must be from 0 to 1, got {options.Dropout}.");
        Require(
            !options.SplitInputs || (options.Bidirectional && InputSize % 2 == 0),
            $"{Kind}: split_inputs needs a bidirectional layer and an even number of features, got {InputSize}.");
        Require(
            !(options.Stateful && options.Bidirectional),
            $"{Kind}: a bidirectional layer cannot be stateful, as its backward half would need the next call's input.");
        _ = NamedActivation.Find(options.Activation);
        _ = cell.Settings.Has("gate_activation") ? NamedActivation.Find(cell.Settings.Text("gate_activation")) : null;
        Configure((options, cell));
    }

    private NDarray[] Carried(Spec spec) => CommonOptions.Stateful
        ? Array.ConvertAll(StateNames[..States], name => Carries.Read(this, name, ND.Zeros(spec.Shape, spec.DType)))
        : [];

    /// <summary>One direction of one layer: its outputs, and then its final state.</summary>
    private NDarray[] Run(int index, NDarray x, NDarray[] state, NDarray? lengths)
    {
        bool reverse = index % Directions == 1;
        int half = x.Shape[2] / 2;
        x = CommonOptions.SplitInputs ? x.At(.., .., reverse ? half.. : ..half) : x;
        Attributes attributes = CurrentCell.Settings.With("activation", CommonOptions.Activation).With("reverse", reverse)
            .With("bias", CommonOptions.Bias).With("state", state.Length > 0).With("lengths", lengths is not null);
        IEnumerable<NDarray> weights = ParameterNames.Select(name => State(name + Suffix(index)));
        Value[] floats = Promotion.To(x.DType, [x, .. weights, .. state.Select(part => part.At(index))]);
        Value[] outputs = Engine.Apply(CurrentCell.Op, attributes, lengths is null ? floats : [.. floats, Lengths.Whole(lengths)]);
        return Array.ConvertAll(outputs[..CurrentCell.Op.Results], NDarray.Of);
    }

    private string Suffix(int index) =>
        $"_l{(index / Directions).ToString(CultureInfo.InvariantCulture)}{(index % Directions == 1 ? "_reverse" : "")}";

    /// <summary>What sets one kind of recurrent layer apart: its op, its number of gates and its own attributes.</summary>
    internal sealed record Cell(Op Op, int Gates, Attributes Settings);
}
