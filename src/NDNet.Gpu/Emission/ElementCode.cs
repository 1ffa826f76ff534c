using System.Globalization;
using System.Text;
using System.Text.RegularExpressions;
using NDNet.Kernels;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>
/// The code for element i of a loop over arrays of one shape, counted in the memory order of the first. Lengths and strides are
/// arguments. The text tells only how many axes are left after merging, and which arrays are dense or a single number.
/// </summary>
internal sealed partial class ElementCode
{
    private readonly string _prefix;
    private readonly bool _hasFloat64, _movesBits;
    private readonly List<Layout> _layouts;
    private readonly StridedLoop _loop;
    private readonly Dictionary<Expression, string> _values = [];
    private readonly Dictionary<(int Slot, DType DType, long Offset, string Place), string> _loaded = [];
    private readonly Dictionary<string, string> _places = [];
    private readonly StringBuilder _body = new();
    private int _defined;

    /// <param name="prefix">Starts each name, so that several pieces of code can share a kernel.</param>
    /// <param name="first">Gives the shape and the order.</param>
    /// <param name="assignments">What is written, after all else has been read.</param>
    /// <param name="result">What <see cref="Result"/> names.</param>
    /// <param name="hasFloat64">Whether the device computes in float64.</param>
    public ElementCode(string prefix, Operand first, Assignment[] assignments, Expression? result, bool hasFloat64)
    {
        _prefix = prefix;
        _hasFloat64 = hasFloat64;
        List<Expression> expressions = InOrder([.. assignments.Select(each => each.Value), .. result is null ? [] : new[] { result }]);
        _movesBits = result is null && expressions.TrueForAll(expression => expression is Load or Immediate);
        _layouts = [first.Layout, .. assignments.Select(each => each.To.Layout), .. expressions.OfType<Indexed>().Select(x => x.Layout)];
        _loop = new(first.Shape, [.. _layouts.Select(layout => layout.Strides)], longRows: false);
        foreach (Expression expression in expressions)
        {
            _values[expression] = Compute(expression);
        }

        foreach (var (to, value) in assignments)
        {
            string place = PlaceOf(to.Layout);
            Line($"{Declare($"GLOBAL {TypeOf(to.DType)}*", to)}[{place}] = {_values[value]};");
        }

        Result = result is null ? null : _values[result];
    }

    /// <summary>What the code needs from its kernel, each with its argument.</summary>
    public List<(string Declaration, string Name, object Argument)> Parameters { get; } = [];

    public IEnumerable<string> Declarations => Parameters.Select(each => $"{each.Declaration} {each.Name}");

    /// <summary>The files whose functions it calls, and for which types.</summary>
    public List<(string File, DType DType)> Libraries { get; } = [];

    public string Body => _body.ToString();

    /// <summary>The name of the result.</summary>
    public string? Result { get; }

    /// <summary>Each expression once, after those that it is made of.</summary>
    public static List<Expression> InOrder(IEnumerable<Expression> roots)
    {
        List<Expression> ordered = [];
        HashSet<Expression> seen = [];
        foreach (Expression root in roots)
        {
            Visit(root);
        }

        return ordered;

        void Visit(Expression expression)
        {
            if (seen.Add(expression))
            {
                Array.ForEach((expression as Call)?.Inputs ?? [], Visit);
                ordered.Add(expression);
            }
        }
    }

    private string Compute(Expression expression) => expression switch
    {
        Load load => Read(load.View),
        Position position => Define("i64", $"{Declare("i64", position.Layout.Offset)} + {PlaceOf(position.Layout)}"),
        Immediate number => Pass(number),
        Call call => Apply(call),
        _ => expression.DType == DType.Bool ? Define("u8", "value != 0") : "value",
    };

    private string Read(Operand view)
    {
        string place = PlaceOf(view.Layout), type = TypeOf(view.DType);
        if (!_loaded.TryGetValue((view.Slot, view.DType, view.Layout.Offset, place), out string? name))
        {
            string truth = view.DType == DType.Bool && !_movesBits ? " != 0" : "";
            name = Define(type, $"{Declare($"GLOBAL const {type}*", view)}[{place}]{truth}");
            _loaded[(view.Slot, view.DType, view.Layout.Offset, place)] = name;
        }

        return name;
    }

    private string Pass(Immediate number) =>
        _movesBits ? Declare(TypeOf(number.DType), number.Value.Bits(number.DType))
        : number.DType == DType.Bool ? Declare("u8", number.Value.Real != 0)
        : number.DType == DType.Float64 && !_hasFloat64 ? Define("f64", $"{{{Declare("u64", number.Value.Bits(DType.Float64))}}}")
        : Declare(TypeOf(number.DType), number.Value);

    private string Apply(Call call)
    {
        var (code, file) = call.Formula;
        DType dtype = call.Inputs[^1].DType;
        if (file is not null && !Libraries.Contains((file, dtype)))
        {
            Libraries.Add((file, dtype));
        }

        code = Input().Replace(FunctionLibrary.Specialize(code, file, dtype), input => input.Value == "$check"
            ? Declare("Check", call.Formula.Refusal!.From(call.Origin))
            : _values[call.Inputs[int.Parse(input.ValueSpan[1..], CultureInfo.InvariantCulture)]]);
        string type = TypeOf(call.DType);
        return Define(type, call.DType == DType.Float64 && !_hasFloat64 ? code : $"({type})({code})");
    }

    /// <summary>The offset of element i in an array. Arrays with the same strides share it.</summary>
    private string PlaceOf(Layout layout)
    {
        int operand = _layouts.IndexOf(layout);
        long[] strides = [.. Enumerable.Range(0, _loop.Rank).Select(axis => _loop.Stride(axis, operand))];
        if (_loop.Count == 1 || IsDense(strides))
        {
            return "i";
        }

        if (Array.TrueForAll(strides, stride => stride == 0))
        {
            return "0";
        }

        string key = string.Join(' ', strides);
        if (!_places.TryGetValue(key, out string? place))
        {
            if (_places.Count == 0)
            {
                Decompose();
            }

            place = Define("idx", string.Join(" + ", strides.Select((stride, axis) => $"at{axis} * {Declare("idx", stride)}")));
            _places[key] = place;
        }

        return place;
    }

    private bool IsDense(long[] strides)
    {
        long expected = 1;
        for (int axis = 0; axis < strides.Length; expected *= _loop.Length(axis++))
        {
            if (strides[axis] != expected)
            {
                return false;
            }
        }

        return true;
    }

    /// <summary>Finds the element's position along each axis, innermost first.</summary>
    private void Decompose()
    {
        string rest = "i";
        for (int axis = 0; axis < _loop.Rank - 1; axis++)
        {
            string length = Declare("idx", _loop.Length(axis)), outer = Define("idx", $"{rest} / {length}");
            Line($"const idx at{axis} = {rest} - {outer} * {length};");
            rest = outer;
        }

        Line($"const idx at{_loop.Rank - 1} = {rest};");
    }

    private string TypeOf(DType dtype) => DeviceKernel.NameOf(_movesBits ? DeviceKernel.BitsOf(dtype) : dtype);

    private string Declare(string declaration, object argument)
    {
        string name = $"{_prefix}{Parameters.Count}";
        Parameters.Add((declaration, name, argument));
        return name;
    }

    private string Define(string type, string code)
    {
        string name = $"v{_defined++}";
        Line($"const {type} {name} = {code};");
        return name;
    }

    private void Line(string code) => _body.Append("    ").Append(code).Append('\n');

    [GeneratedRegex(@"\$(\d+|check)")]
    private static partial Regex Input();
}
