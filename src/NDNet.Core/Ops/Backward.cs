using NDNet.Storage;

namespace NDNet.Ops;

/// <summary>What a gradient rule is told about one use of its op, and where it leaves its answers.</summary>
internal abstract class Backward
{
    public abstract Attributes Attributes { get; }

    public abstract IReadOnlyList<Spec> Inputs { get; }

    /// <summary>
    /// Whether the gradients will be differentiated in their turn. An output past the results is a constant to that, so a rule that
    /// reads statistics from one must then compute them from the inputs.
    /// </summary>
    public abstract bool IsDifferentiated { get; }

    /// <summary>The gradient of the first result, for an op that has only one.</summary>
    public Term Grad => GradOf(0)!;

    /// <summary>The first input.</summary>
    public Term X => Input(0);

    /// <summary>The first output.</summary>
    public Term Y => Output(0);

    /// <summary>Null if nothing depends on that result.</summary>
    public abstract Term? GradOf(int result);

    /// <summary>A single bool that says whether a result's gradient exists in a run, if a branch or a loop decides that.</summary>
    public abstract Term? ConditionOf(int result);

    /// <summary>Reading a value makes it an error for that value to have changed in place, so read only what is needed.</summary>
    public abstract Term Input(int index);

    public abstract Term Output(int index);

    /// <summary>False too for an optional input that was not given.</summary>
    public abstract bool Needs(int input);

    /// <summary>Gives one input's gradient, computing it only if it is needed.</summary>
    public void Give(int input, Func<Term> gradient)
    {
        if (Needs(input))
        {
            Accept(input, gradient().SumTo(Inputs[input].Shape));
        }
    }

    /// <summary>
    /// Gives a gradient of the input's shape that exists under a condition of its own; with null, always. One from
    /// <see cref="Give"/> exists whenever that of any result does.
    /// </summary>
    public abstract void GiveIf(int input, Term gradient, Term? condition);

    /// <summary>Gives the first inputs the gradients that a fused backward op has computed together.</summary>
    public void GiveAll(Term[] gradients)
    {
        foreach (var (input, gradient) in gradients.Index())
        {
            Give(input, () => gradient);
        }
    }

    protected abstract void Accept(int input, Term gradient);
}
