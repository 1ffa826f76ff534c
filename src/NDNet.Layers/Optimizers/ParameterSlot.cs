using NDNet.Autograd;
using NDNet.Kernels;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>One parameter in an optimizer, with its own state. The state follows the parameter to another dtype.</summary>
internal sealed unsafe class ParameterSlot
{
    private readonly UpdateFormula _formula;
    private readonly int _states;
    private readonly double _start;
    private Value[] _state = [];
    private ParameterUpdate? _update;
    private DType _dtype;

    public ParameterSlot(NDarray parameter, UpdateFormula formula, int states, double start)
    {
        Value value = parameter.Value;
        Require(
            value.DType.IsFloat() && value.Tape.Producer is null && !value.IsReadOnly
                && (parameter is StateArray { IsParameter: true } || value.RequiresGrad),
            $"An optimizer takes parameters, or writable arrays that require a gradient and were not computed from others; "
            + $"the {value.Spec} array is neither.");
        (Parameter, _formula, _states, _start) = (parameter, formula, states, start);
    }

    public NDarray Parameter { get; }

    public long Steps { get; private set; }

    public Value[] State
    {
        get
        {
            _ = Prepare();
            return _state;
        }
    }

    public void Restore(long steps, Value[] state) => (Steps, _state) = (steps, state);

    public double SquareSum(Value gradient)
    {
        double sum = Prepare().SquareSum(Checked(gradient));
        GC.KeepAlive(gradient);
        return sum;
    }

    public void Update(UpdateSettings settings, Value gradient)
    {
        ParameterUpdate update = Prepare();
        Value target = Parameter.Value, rows = target.Contiguous();
        Value[] state = _state;
        Span<nint> addresses = stackalloc nint[state.Length];
        for (int i = 0; i < state.Length; i++)
        {
            addresses[i] = (nint)Checked(state[i]);
        }

        using Region.WriteScope write = target.Region.Write();
        update.Apply(settings, Checked(rows), Checked(gradient), addresses);
        if (rows != target)
        {
            Eager.Write(target, rows);
        }

        Steps++;
        GC.KeepAlive(gradient);
        GC.KeepAlive(state);
    }

    private byte* Checked(Value value) => value.Spec == new Spec(_dtype, Parameter.Shape) && value.Layout.IsContiguous
        ? value.Address
        : throw Errors.State($"A parameter changed its dtype during an optimizer's step.");

    private ParameterUpdate Prepare()
    {
        Spec spec = Parameter.Value.Spec;
        if (_update is null || spec.DType != _dtype)
        {
            _state = _state.Length == _states ? Converted(spec.DType) : Fresh(spec);
            (_update, _dtype) = (new(spec, _formula, _states), spec.DType);
        }

        return _update;
    }

    private Value[] Converted(DType dtype) => Array.ConvertAll(_state, value => (Value)value.AsType(dtype));

    private Value[] Fresh(Spec spec) => [.. Enumerable.Range(0, _states).Select(_ => ND.Full(spec.Shape, _start, spec.DType).Value)];
}
