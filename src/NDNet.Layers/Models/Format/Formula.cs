using System.Globalization;
using System.Text.Json;
using System.Text.Json.Nodes;

namespace NDNet.Layers;

/// <summary>What a formula may ask about the call that it is part of.</summary>
internal interface IFormulaScope
{
    int Length(int value, int axis);

    /// <summary>The layer that the node belongs to.</summary>
    Layer Layer { get; }
}

/// <summary>
/// An attribute in a model file: a constant, a list, or a function of the lengths of earlier values or of a layer's mode.
/// It evaluates to what <see cref="Ops.Attributes"/> holds. In JSON a function is an object of one key, with a list of
/// arguments: <c>{"mul": [{"dim": [0, 1]}, 4]}</c>.
/// </summary>
internal abstract record Formula
{
    public const string Training = "training";
    public const string TrainingUnfrozen = "training_unfrozen";

    private static readonly Dictionary<string, int> Arity = new()
    {
        ["dim"] = 2,
        ["add"] = 2,
        ["mul"] = 2,
        ["floordiv"] = 2,
        ["div"] = 2,
        ["sqrt"] = 1,
        [Training] = 0,
        [TrainingUnfrozen] = 0,
    };

    /// <summary>Whether it asks nothing of the scope.</summary>
    public virtual bool IsConstant => false;

    public static Formula Of(object value) =>
        value is long[] list ? new List([.. list.Select(item => Of(item))]) : new Constant(value);

    public static Formula Call(string function, params Formula[] arguments) => new Function(function, arguments);

    public static Formula ListOf(IEnumerable<Formula> items) => new List([.. items]);

    public static Formula Read(JsonElement json) => json.ValueKind switch
    {
        JsonValueKind.True or JsonValueKind.False => Of(json.GetBoolean()),
        JsonValueKind.String => Of(json.GetString()!),
        JsonValueKind.Number => json.GetRawText().AsSpan().ContainsAny(".eE") ? Of(json.GetDouble()) : Of(json.GetInt64()),
        JsonValueKind.Array => ListOf(json.EnumerateArray().Select(Read)),
        _ => ReadFunction(json.EnumerateObject().Single()),
    };

    public abstract object Evaluate(IFormulaScope scope);

    public abstract JsonNode ToJson();

    private static Formula ReadFunction(JsonProperty json)
    {
        if (json.Name == "float")
        {
            string text = json.Value.GetString()!;
            double real = double.Parse(text, NumberStyles.Float, CultureInfo.InvariantCulture);
            return Of(double.CopySign(real, text.StartsWith('-') ? -1 : 1));
        }

        Formula[] arguments = [.. json.Value.EnumerateArray().Select(Read)];
        Expect(
            Arity.GetValueOrDefault(json.Name, -1) == arguments.Length,
            $"'{json.Name}' with {arguments.Length} arguments is not a function that attributes may use.");
        return Call(json.Name, arguments);
    }

    private sealed record Constant(object Value) : Formula
    {
        public override bool IsConstant => true;

        public override object Evaluate(IFormulaScope scope) => Value;

        public override JsonNode ToJson() => Value switch
        {
            bool flag => flag,
            long whole => whole,

            // JSON has no infinity or NaN, and a whole number would come back as an integer, without the sign of a zero.
            double real when !double.IsFinite(real) || double.IsInteger(real) => new JsonObject
            {
                ["float"] = (double.IsNegative(real) ? "-" : "") + Math.Abs(real).ToString("R", CultureInfo.InvariantCulture),
            },
            double real => real,
            _ => (string)Value,
        };
    }

    private sealed record List(Formula[] Items) : Formula
    {
        public override bool IsConstant => Array.TrueForAll(Items, item => item.IsConstant);

        public override object Evaluate(IFormulaScope scope) => Array.ConvertAll(
            Items, item => item.Evaluate(scope) as long? ?? throw Errors.Value($"A list in an attribute holds whole numbers only."));

        public override JsonNode ToJson() => new JsonArray([.. Items.Select(item => item.ToJson())]);
    }

    private sealed record Function(string Name, Formula[] Arguments) : Formula
    {
        public override object Evaluate(IFormulaScope scope) => (Name, Array.ConvertAll(Arguments, item => item.Evaluate(scope))) switch
        {
            (Training, _) => scope.Layer.Training,
            (TrainingUnfrozen, _) => scope.Layer.Training && scope.Layer.Trainable,
            ("dim", [long value, long axis]) => (long)scope.Length(int.CreateSaturating(value), int.CreateSaturating(axis)),
            ("add", [long a, long b]) => long.CreateSaturating((Int128)a + b),
            ("mul", [long a, long b]) => long.CreateSaturating((Int128)a * b),
            ("floordiv", [long a, long b and > 0]) => a / b - (a % b < 0 ? 1 : 0),
            ("mul", [var a, var b]) => Real(a) * Real(b),
            ("div", [var a, var b]) => Real(a) / Real(b),
            ("sqrt", [var a]) => (object)Math.Sqrt(Real(a)),
            _ => throw Errors.Value($"The arguments of '{Name}' in an attribute are of the wrong kind."),
        };

        public override JsonNode ToJson() => new JsonObject { [Name] = ListOf(Arguments).ToJson() };

        private double Real(object value) => value switch
        {
            long whole => whole,
            double real => real,
            _ => throw Errors.Value($"'{Name}' in an attribute takes numbers."),
        };
    }
}
