using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Autograd;

/// <summary>The one door through which ops are applied: it validates, then runs or records, then extends the tape.</summary>
internal static class Engine
{
    public static Value[] Apply(Op op, Attributes attributes, params Value[] inputs)
    {
        if (OpContext.Current.Interceptor?.Apply(op, attributes, inputs) is { } intercepted)
        {
            return intercepted;
        }

        Spec[] specs = Check(op, attributes, inputs);
        if (Array.Exists(inputs, input => input.Narrow is not null) && Recorder.Current is not { IsForFile: true })
        {
            return NarrowDispatch.Apply(op, attributes, inputs, specs);
        }

        Value[] outputs = Perform(op, attributes, inputs, specs);
        if (op is ViewOp view)
        {
            ViewLink.Connect(outputs[0], inputs[0], view, attributes);
        }

        return outputs;
    }

    /// <summary>Applies an op whose use has been checked already.</summary>
    public static Value[] Perform(Op op, Attributes attributes, Value[] inputs, Spec[] specs)
    {
        bool tracked = IsTracked(op, inputs);
        Value[] outputs;
        if (Recorder.Current is { } recorder)
        {
            outputs = recorder.Record(op, attributes, inputs, specs);
        }
        else
        {
            outputs = Eager.Run(op, attributes, inputs, specs);
            foreach (var (state, next) in op.Updates(attributes))
            {
                InPlace.RequireWritable(inputs[state]);
                Eager.Write(inputs[state], outputs[next]);
            }
        }

        if (tracked)
        {
            TapeNode.Record(op, attributes, inputs, outputs);
        }

        return outputs;
    }

    /// <summary>
    /// Refuses a value whose memory was given a new history through an array that is not linked to it.
    /// A leaf has no history to go stale.
    /// </summary>
    public static void RequireCurrent(string title, Value value)
    {
        if (value.Symbol is null && value.Aliasing.HistoryVersion != value.Region.HistoryVersion && !value.Tape.IsLeaf)
        {
            throw new InvalidOperationException(
                $"{title}: an input shares memory with an array that was since changed in place, so its gradient would be wrong. "
                + "Make a new array instead of writing in place.");
        }
    }

    /// <summary>Validates a use of an op, with each input's history brought up to date, and gives the outputs.</summary>
    public static Spec[] Check(Op op, Attributes attributes, Value[] inputs)
    {
        var specs = new Spec[inputs.Length];
        for (int i = 0; i < specs.Length; i++)
        {
            Value input = inputs[i];
            specs[i] = input.Spec;
            ViewLink.Refresh(input);
            input.Owner?.CheckUse(input);
            if (op.IsDifferentiable && GradMode.Enabled)
            {
                RequireCurrent(op.Title, input);
            }
        }

        return op.Check(specs, attributes);
    }

    public static bool IsTracked(Op op, Value[] inputs) =>
        op.IsDifferentiable && Array.Exists(inputs, input => input.Tape.IsTracked) && GradMode.Enabled;
}
