using System.Numerics;
using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

internal enum CellKind
{
    Rnn,
    Lstm,
    Gru,
}

/// <summary>A run of gate blocks that one recurrent product serves: weight rows from Block on, read From and added To.</summary>
internal readonly record struct Link(int Block, int Blocks, Place To, Place From, LoopOperand Weight);

/// <summary>
/// What the attributes and shapes of one direction of a recurrent layer mean. The inputs are x of shape (batch, time,
/// features), weight_ih and weight_hh, and then, each only if the attribute of that name is true: bias (bias_ih and bias_hh),
/// peephole (weight_ch), state (h, and c for an LSTM, each (batch, hidden)) and lengths (int64). Further attributes:
/// reverse, activation, gate_activation; truncate for an RNN; reset_after and diagonal for a GRU.
/// </summary>
internal sealed class Recurrence
{
    public Recurrence(CellKind kind, IReadOnlyList<Spec> x, Attributes a)
    {
        Kind = kind;
        (Reverse, ResetAfter, Diagonal) = (a.Flag("reverse"), a.Flag("reset_after"), kind == CellKind.Gru && a.Flag("diagonal"));
        Squash = NamedActivation.Find(a.Text("activation"));
        Gate = kind == CellKind.Rnn ? Squash : NamedActivation.Find(a.Text("gate_activation"));
        int count = 3;
        (Bias, Peepholes) = (Next(a.Flag("bias"), 2), Next(kind == CellKind.Lstm && a.Flag("peephole"), 1));
        (State, Lengths) = (Next(a.Flag("state"), States), Next(a.Flag("lengths"), 1));
        Require(x.Count == count, $"the attributes call for {count} inputs, got {x.Count}.");

        var (input, weight) = (x[0].Shape, x[1].Shape);
        Require(weight is [> 0, > 0] && weight[0] % Gates == 0, $"expected weight_ih of shape ({Gates} * hidden, features), got {weight}.");
        Require(
            input is [_, > 0, _] && input[2] == weight[1],
            $"expected input of shape (batch, time, {weight[1]}) with at least one step, got {input}.");
        (Batch, Steps, Hidden) = (input[0], input[1], weight[0] / Gates);
        (Rows, Width) = (Shape.Length((long)Steps * Batch), Shape.Length((long)Hidden * (kind == CellKind.Gru ? 4 : Gates)));
        Expect(2, 1, Diagonal ? [weight[0]] : [weight[0], Hidden], "weight_hh");
        Expect(Bias, 2, [weight[0]], "each bias");
        Expect(Peepholes, 1, [3 * Hidden], "weight_ch");
        Expect(State, States, [Batch, Hidden], "the state");
        Expect(Lengths, 1, [Batch], "lengths");
        Require(Lengths is not { } lengths || x[lengths].DType == DType.Int64, $"lengths must be int64.");
        long limit = kind == CellKind.Rnn && a.Has("truncate") ? a.Whole("truncate") : long.MaxValue;
        Require(limit >= 0, $"bptt_truncate must not be negative, got {limit}.");
        Ages = limit < Steps - 1 ? (int)limit + 1 : null;

        int? Next(bool present, int inputs) => present ? (count += inputs) - inputs : null;

        void Expect(int? first, int inputs, Shape shape, string name)
        {
            for (int? at = first; at < first + inputs; at++)
            {
                Require(x[at.Value].Shape == shape, $"expected {name} of shape {shape}, got {x[at.Value].Shape}.");
            }
        }
    }

    public CellKind Kind { get; }

    public bool Reverse { get; }

    public bool ResetAfter { get; }

    public bool Diagonal { get; }

    /// <summary>The position of each optional input, or of the first of them.</summary>
    public int? Bias { get; }

    public int? Peepholes { get; }

    public int? State { get; }

    public int? Lengths { get; }

    /// <summary>If the gradient is truncated: through how many steps an output's error goes.</summary>
    public int? Ages { get; }

    public int Batch { get; }

    public int Steps { get; }

    public int Hidden { get; }

    /// <summary>Steps times batch.</summary>
    public int Rows { get; }

    /// <summary>The values in one row of gates. A GRU has a fourth block, for the part of its candidate that the reset touches.</summary>
    public int Width { get; }

    public int Gates => Kind switch { CellKind.Lstm => 4, CellKind.Gru => 3, _ => 1 };

    public int States => Kind == CellKind.Lstm ? 2 : 1;

    public Link[] Links => Kind != CellKind.Gru ? [FromState(Gates)] :
    [
        FromState(2),
        new(2, 1, Block(ResetAfter ? 3 : 2), ResetAfter ? new(LoopOperand.H) : Block(3), LoopOperand.SecondWeight),
    ];

    public NamedActivation Squash { get; }

    public NamedActivation Gate { get; }

    /// <summary>The steps of a (steps + 1, batch, hidden) history from which a step starts, or else those at which one ends.</summary>
    public Operand Before(Operand history, bool before = true) => history.Slice(0, Reverse == before ? 1 : 0, Steps);

    /// <summary>The initial state in a history, or else the final one.</summary>
    public Operand Initial(Operand history, bool initial = true) =>
        history.Slice(0, Reverse == initial ? Steps : 0, 1).View([Batch, Hidden]);

    /// <summary>Some blocks of the last axis.</summary>
    public Operand Blocks(Operand gates, long first, int count = 1) => gates.Slice(gates.Rank - 1, first * Hidden, (long)count * Hidden);

    /// <summary>A time-major (steps, batch, …) operand as a matrix.</summary>
    public Operand Flat(Operand x) => x.View([Rows, x.Shape[2]]);

    /// <summary>The checked lengths, and a (steps, batch, 1) mask of the steps within them; null without lengths.</summary>
    public (Operand Lengths, Operand Mask)? Limits(Emitter e, Operand[] x)
    {
        if (Lengths is not { } at)
        {
            return null;
        }

        var (lengths, mask) = SequenceMaskOp.Emit(e, x[at], Steps);
        return (lengths, mask.View([Steps, Batch, 1]));
    }

    /// <summary>Contiguous, and zero past each row's length. Padding may hold anything, and NaN times a zero gradient is NaN.</summary>
    public static Operand Masked(Emitter e, Operand timeMajor, Operand? mask) =>
        e.Arrange(mask is { } within ? e.Apply(ConversionOps.Where, within, timeMajor, e.Constant(timeMajor.DType, 0)) : timeMajor);

    /// <summary>The products of the links, forward or transposed, each with its weight as it wants it.</summary>
    public unsafe (Stage<T> Stage, Operand Weight)[] Products<T>(Emitter e, Operand weight, bool backward, int rowsEach = 1)
        where T : unmanaged, IFloatingPointIeee754<T> => Array.ConvertAll(Links, link =>
        {
            var (to, from) = backward ? (Gradient(link.From), Gradient(link.To)) : (link.To, link.From);
            Operand part = weight.Slice(0, (long)link.Block * Hidden, (long)link.Blocks * Hidden);
            if (Diagonal)
            {
                var diagonal = new DiagonalKernel<T>(Batch, Hidden, link.Blocks, Stride(to), Stride(from), backward);
                return (new Stage<T>(null, diagonal, to, from, link.Weight), e.Arrange(part));
            }

            part = backward ? part : part.Permute(1, 0);
            long size = sizeof(T);
            var product = new Product(
                (long)Batch * rowsEach, part.Shape[1], part.Shape[0], new(Stride(from) * size), new(size), 0, size, new(Stride(to) * size))
            {
                Beta = 1,
                AddendRow = Stride(to) * size,
                IsPacked = true,
            };
            return (new(null, product.ToRowKernel<T>(), to, from, link.Weight), Ops.Products.Pack<T>(e, part));
        });

    /// <summary>What a step does, in order. The backward pass has the same stages, the other way round.</summary>
    public Stage<T>[] Stages<T>(Stage<T>[] products, bool backward)
        where T : unmanaged, INumber<T>
    {
        var (gate, squash) = (Gate.For<T>(), Squash.For<T>());
        Stage<T>[] stages = Kind switch
        {
            CellKind.Rnn => [products[0], new(new PlainCell<T>(squash))],
            CellKind.Lstm => [products[0], new(new LstmCell<T>(gate, squash))],
            _ when ResetAfter => [.. products, new(new GruCell<T>(gate, squash, resetAfter: true))],
            _ => [products[0], new(new GruReset<T>(gate, squash)), products[1], new(new GruCell<T>(gate, squash, resetAfter: false))],
        };
        return backward ? [.. stages.Reverse()] : stages;
    }

    /// <summary>Emits a loop over the operands that are not null.</summary>
    public void Run(Emitter e, Func<Sequence, Kernel> loop, params (LoopOperand Role, Operand? Operand)[] operands)
    {
        var given = Array.FindAll(operands, entry => entry.Operand is not null);
        e.Run(
            loop(new(Steps, Batch, Hidden, Width, Reverse, Array.ConvertAll(given, entry => entry.Role))),
            Array.ConvertAll(given, entry => entry.Operand!.Value));
    }

    private static Place Gradient(Place place) =>
        place with { Operand = place.Operand == LoopOperand.H ? LoopOperand.DH : LoopOperand.DGates };

    private static Link FromState(int blocks) => new(0, blocks, new(LoopOperand.Gates), new(LoopOperand.H), LoopOperand.FirstWeight);

    private Place Block(int block) => new(LoopOperand.Gates, (long)block * Hidden);

    private long Stride(Place place) => place.Operand is LoopOperand.Gates or LoopOperand.DGates ? Width : Hidden;
}
