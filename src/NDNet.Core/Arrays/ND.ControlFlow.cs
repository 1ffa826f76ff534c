using NDNet.Autograd;
using NDNet.Graphs;
using NDNet.Ops;

namespace NDNet;

public static partial class ND
{
    /// <summary>
    /// Runs one of two functions, as <c>if</c> does, but in a way that a trainer, a predictor and a model file can hold. The
    /// functions may use any array or layer in reach, and must return the same shape and dtype. The result is a new array.
    /// </summary>
    /// <param name="predicate">A single bool.</param>
    /// <param name="whenTrue">Runs if it is true.</param>
    /// <param name="whenFalse">Runs if it is false.</param>
    public static NDarray Cond(NDarray predicate, Func<NDarray> whenTrue, Func<NDarray> whenFalse)
    {
        ArgumentNullException.ThrowIfNull(whenTrue);
        ArgumentNullException.ThrowIfNull(whenFalse);
        return Cond(predicate, () => [whenTrue()], () => [whenFalse()])[0];
    }

    /// <summary>Runs one of two functions that each return several arrays.</summary>
    /// <inheritdoc cref="Cond(NDarray, Func{NDarray}, Func{NDarray})" path="/param"/>
    public static NDarray[] Cond(NDarray predicate, Func<NDarray[]> whenTrue, Func<NDarray[]> whenFalse)
    {
        ArgumentNullException.ThrowIfNull(whenTrue);
        ArgumentNullException.ThrowIfNull(whenFalse);
        return ArraysOf(ControlOps.Cond.Call(
            Attributes.None, ValuesOf([predicate]), [_ => ValuesOf(whenTrue()), _ => ValuesOf(whenFalse())]));
    }

    /// <summary>
    /// Replaces an array by what the body makes of it for as long as the condition holds, as <c>while</c> does, but in a way
    /// that a trainer, a predictor and a model file can hold. The array must keep its shape and dtype. The result is a new array.
    /// </summary>
    /// <param name="condition">Gives a single bool.</param>
    /// <param name="body">Gives the next value. It may use any array or layer in reach.</param>
    /// <param name="carried">The first value.</param>
    /// <param name="maxIterations">
    /// Ends the loop after so many iterations, whatever the condition. A trainer compiles a loop's gradient if it has this, or
    /// a counter with a fixed end.
    /// </param>
    public static NDarray WhileLoop(
        Func<NDarray, NDarray> condition, Func<NDarray, NDarray> body, NDarray carried, long? maxIterations = null)
    {
        ArgumentNullException.ThrowIfNull(condition);
        ArgumentNullException.ThrowIfNull(body);
        return WhileLoop(values => condition(values[0]), values => [body(values[0])], [carried], maxIterations)[0];
    }

    /// <summary>A loop that carries several arrays.</summary>
    /// <inheritdoc cref="WhileLoop(Func{NDarray, NDarray}, Func{NDarray, NDarray}, NDarray, long?)" path="/param"/>
    public static NDarray[] WhileLoop(
        Func<NDarray[], NDarray> condition, Func<NDarray[], NDarray[]> body, IReadOnlyList<NDarray> carried, long? maxIterations = null)
    {
        ArgumentNullException.ThrowIfNull(condition);
        ArgumentNullException.ThrowIfNull(body);
        return ArraysOf(ControlOps.WhileLoop.Call(
            new(("max_iterations", maxIterations)),
            ValuesOf(carried),
            [values => ValuesOf([condition(ArraysOf(values))]), values => ValuesOf(body(ArraysOf(values)))]));
    }

    private static NDarray[] ArraysOf(Value[] values) => [.. values.Select(NDarray.Of)];

    private static Value[] ValuesOf(IReadOnlyList<NDarray> arrays)
    {
        ArgumentNullException.ThrowIfNull(arrays);
        return [.. arrays.Select(array => Promotion.Given(array).Value)];
    }
}
