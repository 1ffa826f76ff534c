using NDNet.Autograd;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>One parameter in an optimizer, with its own state. The state follows the parameter to another dtype.</summary>
internal sealed class ParameterSlot
{
    private Value[] _state = [];

    public ParameterSlot(TrainedGroup group, NDarray parameter)
    {
        Value value = parameter.Value;
        Require(
            value.DType.IsFloat() && value.Tape.Producer is null && !value.IsReadOnly
                && (parameter is StateArray { IsParameter: true } || value.RequiresGrad),
            $"An optimizer takes parameters, or writable arrays that require a gradient and were not computed from others; "
            + $"the {value.Spec} array is neither.");
        Group = group;
        Parameter = parameter;
    }

    public TrainedGroup Group { get; }

    public NDarray Parameter { get; }

    /// <summary>What the parameter holds now. A layer's gets another when its dtype changes.</summary>
    public Value Value => Parameter is StateArray state ? state.Live : Parameter.Value;

    public long Steps { get; private set; }

    /// <summary>Row-major, in the parameter's present dtype. The arrays are made on first use, and may be others the next time.</summary>
    public Value[] State
    {
        get
        {
            Spec spec = Value.Spec;
            if (_state.Length < States)
            {
                _state = [.. _state, .. Own(Fresh(spec, States - _state.Length))];
            }

            if (_state is [var first, ..] && first.DType != spec.DType)
            {
                _state = Own(Converted(_state, spec.DType));
            }

            return _state;
        }
    }

    private int States => Group.Rule.StateNames.Length;

    public void Restore(long steps, Value[] state)
    {
        Steps = steps;
        _state = Own(state);
    }

    public void DropUnusedState() => _state = _state[..Math.Min(_state.Length, States)];

    public void CountStep() => Steps++;

    /// <summary>Takes over new arrays, which every step will write to.</summary>
    private static Value[] Own(Value[] state)
    {
        Array.ForEach(state, value => value.Region.NeverShare());
        return state;
    }

    private static Value[] Converted(Value[] state, DType dtype) => Array.ConvertAll(state, value => (Value)value.AsType(dtype));

    private Value[] Fresh(Spec spec, int count) =>
        [.. Enumerable.Range(0, count).Select(_ => ND.Full(spec.Shape, Group.Rule.Start, spec.DType).Value)];
}
