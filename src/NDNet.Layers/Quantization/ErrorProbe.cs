using NDNet.Autograd;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>While a float model runs, repeats each op that reads a weight with that weight's narrow twin, and adds up the errors.</summary>
internal sealed class ErrorProbe : IOpInterceptor
{
    /// <summary>The weights, and the views that the call has made of them.</summary>
    private readonly Dictionary<Value, (string Name, Value Narrow)> _twins = [];
    private readonly Dictionary<string, (double Error, double Signal)> _squares = [];

    public void Watch(string name, Value weight, Value twin)
    {
        if (twin.Narrow is not null)
        {
            _twins[weight] = (name, twin.Bare());
        }
    }

    public Value[]? Apply(Op op, Attributes attributes, Value[] inputs)
    {
        if (!Array.Exists(inputs, _twins.ContainsKey))
        {
            return null;
        }

        using OpContext.Scope plain = OpContext.WithoutInterceptor();
        Value[] results = Engine.Apply(op, attributes, inputs);
        foreach (Value weight in inputs.Where(_twins.ContainsKey))
        {
            var (name, twin) = _twins[weight];
            Value rough = Engine.Apply(op, attributes, Array.ConvertAll(inputs, input => input == weight ? twin : input))[0];
            if (op.IsView)
            {
                _twins[results[0]] = (name, rough);
            }
            else
            {
                Compare(name, NDarray.Of(results[0]), NDarray.Of(rough));
            }
        }

        return results;
    }

    public Value Read(Value value) => value;

    /// <summary>Counts a result towards a name's error. What is not finite in the exact one, such as a masked logit, is left out.</summary>
    public void Compare(string name, NDarray exact, NDarray rough)
    {
        if (exact.DType.IsFloat() && exact.Shape == rough.Shape)
        {
            var (error, signal) = _squares.GetValueOrDefault(name);
            _squares[name] = (error + SumOfSquares(rough - exact), signal + SumOfSquares(exact));
        }

        double SumOfSquares(NDarray x) => ND.Where(ND.IsFinite(exact), x, 0).AsType(DType.Float64).Square().Sum().Item();
    }

    public double? ErrorOf(string name) =>
        !_squares.TryGetValue(name, out var sums) ? null : sums.Error == 0 ? 0 : Math.Sqrt(sums.Error / sums.Signal);
}
