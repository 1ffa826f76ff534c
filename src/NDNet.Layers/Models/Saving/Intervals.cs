using static NDNet.Layers.Formula;

namespace NDNet.Layers;

/// <summary>Proves by interval arithmetic that conditions on the lengths of the inputs cannot all hold.</summary>
internal sealed class Intervals
{
    private static readonly Interval Unknown = new(double.NegativeInfinity, double.PositiveInfinity);

    private readonly Dictionary<Dim, Interval> _lengths = [];

    /// <summary>False if they can, and also where this way of reasoning is too coarse to tell.</summary>
    public static bool Contradict(IReadOnlyList<Formula> conditions)
    {
        var intervals = new Intervals();
        foreach (Formula condition in conditions)
        {
            intervals.Assume(condition, holds: true);
        }

        return intervals._lengths.Values.Any(length => length.Low > length.High)
            || conditions.Any(condition => intervals.Of(condition).High == 0);
    }

    /// <summary>A truth is 1 and a falsehood 0.</summary>
    private static Interval Truth(bool always, bool never) => new(always ? 1 : 0, never ? 0 : 1);

    private static Interval Hull(Interval a, Interval b, Func<double, double, double> monotone)
    {
        double[] corners = [monotone(a.Low, b.Low), monotone(a.Low, b.High), monotone(a.High, b.Low), monotone(a.High, b.High)];
        return corners.Any(double.IsNaN) ? Unknown : new(corners.Min(), corners.Max());
    }

    private static Interval Apply(string function, Interval[] arguments) => (function, arguments) switch
    {
        ("add", [var a, var b]) => Hull(a, b, (x, y) => x + y),
        ("mul", [var a, var b]) => Hull(a, b, (x, y) => x * y),
        ("min", [var a, var b]) => Hull(a, b, Math.Min),
        ("max", [var a, var b]) => Hull(a, b, Math.Max),
        ("div", [var a, { Low: > 0 } b]) => Hull(a, b, (x, y) => x / y),
        ("floordiv", [var a, { Low: > 0 } b]) => Hull(a, b, (x, y) => Math.Floor(x / y)),
        ("mod", [_, { Low: > 0 } b]) => new(0, b.High - 1),
        ("floor", [var a]) => new(Math.Floor(a.Low), Math.Floor(a.High)),
        ("select", [_, var a, var b]) => new(Math.Min(a.Low, b.Low), Math.Max(a.High, b.High)),
        ("less", [var a, var b]) => Truth(a.High < b.Low, a.Low >= b.High),
        ("equal", [var a, var b]) => Truth(a == b && a.Low == a.High, a.High < b.Low || b.High < a.Low),
        ("not", [var a]) => Truth(a.High == 0, a.Low == 1),
        ("or", _) => Truth(arguments.Any(a => a.Low == 1), arguments.All(a => a.High == 0)),
        _ => Unknown,
    };

    private Interval Of(Formula formula) => formula switch
    {
        Constant { Value: bool holds } => Truth(holds, !holds),
        Constant { Value: long or double } number => new(FormulaFunctions.Real(number.Value), FormulaFunctions.Real(number.Value)),
        Dim length => _lengths.GetValueOrDefault(length, new(1, int.MaxValue)),
        Function call => Apply(call.Name, Array.ConvertAll(call.Arguments, Of)),
        _ => Unknown,
    };

    /// <summary>Narrows a length that is compared with an integer.</summary>
    private void Assume(Formula condition, bool holds)
    {
        switch (condition)
        {
            case Function { Name: "not", Arguments: [var opposite] }:
                Assume(opposite, !holds);
                break;
            case Function { Name: "less", Arguments: [Dim length, Constant { Value: long bound }] }:
                Narrow(length, holds ? Unknown with { High = bound - 1.0 } : Unknown with { Low = bound });
                break;
            case Function { Name: "less", Arguments: [Constant { Value: long bound }, Dim length] }:
                Narrow(length, holds ? Unknown with { Low = bound + 1.0 } : Unknown with { High = bound });
                break;
            case Function { Name: "equal", Arguments: [Dim length, Constant { Value: long only }] } when holds:
                Narrow(length, new(only, only));
                break;
        }
    }

    private void Narrow(Dim length, Interval to) =>
        _lengths[length] = new(Math.Max(Of(length).Low, to.Low), Math.Min(Of(length).High, to.High));

    private readonly record struct Interval(double Low, double High);
}
