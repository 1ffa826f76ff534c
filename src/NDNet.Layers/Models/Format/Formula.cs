using System.Globalization;
using System.Text.Json;
using System.Text.Json.Nodes;
using NDNet.Ops;

namespace NDNet.Layers;

/// <summary>What a formula may ask about the call that it is part of.</summary>
internal interface IFormulaScope
{
    int Length(int value, int axis);

    /// <summary>An element of a value, as a bool, a long or a double.</summary>
    object Item(int value, int index);

    /// <summary>The layer that the node belongs to.</summary>
    Layer Layer { get; }
}

/// <summary>
/// An attribute in a model file: a constant, a list, or a function of earlier values or of a layer's mode.
/// It evaluates to what <see cref="Attributes"/> holds. In JSON a function is an object of one key, with a list of
/// arguments: <c>{"mul": [{"dim": [0, 1]}, 4]}</c>. Two formulas are equal if they are spelled alike.
/// <see cref="Algebra"/> builds them.
/// </summary>
internal abstract record Formula
{
    public const string Training = "training";
    public const string TrainingUnfrozen = "training_unfrozen";

    /// <summary>Whether it asks nothing of the scope.</summary>
    public virtual bool IsConstant => false;

    /// <summary>Itself, and all the formulas inside it.</summary>
    public IEnumerable<Formula> Parts => Children.SelectMany(child => child.Parts).Prepend(this);

    /// <summary>How many lists and functions lie within each other.</summary>
    public int Depth => Children.Select(child => child.Depth + 1).DefaultIfEmpty().Max();

    protected virtual Formula[] Children => [];

    public static Formula Of(object value) =>
        value is long[] list ? new List([.. list.Select(item => Of(item))]) : new Constant(value);

    /// <summary>A function just as it is given, with nothing simplified.</summary>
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

    /// <summary>The value in evaluation mode, given the length of each value's axes. Null if it has none, as after dividing by 0.</summary>
    public object? At(Func<int, int, int> length)
    {
        try
        {
            return Evaluate(new LengthScope(length));
        }
        catch (ArgumentException)
        {
            return null;
        }
    }

    /// <summary>Simplified, with other formulas in the place of the lengths. Null if one of those is, or if it reads an item.</summary>
    public Formula? Substitute(Func<int, int, Formula?> length)
    {
        if (this is Dim dim)
        {
            return length(dim.Value, dim.Axis);
        }

        Formula[] children = [.. Children.Select(child => child.Substitute(length)).OfType<Formula>()];
        return children.Length < Children.Length ? null : this switch
        {
            Function function => Algebra.Apply(function.Name, children),
            List => ListOf(children),
            Item => null,
            _ => this,
        };
    }

    /// <summary>Spelled as it is, but with other numbers for the values that it reads.</summary>
    public Formula Renumbered(Func<int, int> number) => this switch
    {
        Dim dim => new Dim(number(dim.Value), dim.Axis),
        Item item => new Item(number(item.Value), item.Index),
        Function function => Call(function.Name, [.. Children.Select(child => child.Renumbered(number))]),
        List => ListOf(Children.Select(child => child.Renumbered(number))),
        _ => this,
    };

    public abstract JsonNode ToJson();

    public sealed override string ToString() => ToJson().ToJsonString();

    private static Formula ReadFunction(JsonProperty json)
    {
        if (json.Name == "float")
        {
            string text = json.Value.GetString()!;
            double real = double.Parse(text, NumberStyles.Float, CultureInfo.InvariantCulture);
            return Of(double.CopySign(real, text.StartsWith('-') ? -1 : 1));
        }

        Formula[] arguments = [.. json.Value.EnumerateArray().Select(Read)];
        if (json.Name is "dim" or "item" && arguments is [Constant { Value: long first }, Constant { Value: long second }])
        {
            int value = int.CreateSaturating(first), place = int.CreateSaturating(second);
            return json.Name == "dim" ? new Dim(value, place) : new Item(value, place);
        }

        Expect(
            FormulaFunctions.Takes(json.Name, arguments.Length),
            $"'{json.Name}' with these {arguments.Length} arguments is not a function that attributes may use.");
        return Call(json.Name, arguments);
    }

    public sealed record Constant(object Value) : Formula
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

        public bool Equals(Constant? other) => Attributes.Same(Value, other?.Value);

        public override int GetHashCode() => Value.GetHashCode();
    }

    /// <summary>The length of an axis of a value, which goes by its number.</summary>
    public sealed record Dim(int Value, int Axis) : Formula
    {
        public override object Evaluate(IFormulaScope scope) => (long)scope.Length(Value, Axis);

        public override JsonNode ToJson() => new JsonObject { ["dim"] = new JsonArray((JsonNode)Value, (JsonNode)Axis) };
    }

    /// <summary>An element of a value, by its position in row-major order.</summary>
    public sealed record Item(int Value, int Index) : Formula
    {
        public override object Evaluate(IFormulaScope scope) => scope.Item(Value, Index);

        public override JsonNode ToJson() => new JsonObject { ["item"] = new JsonArray((JsonNode)Value, (JsonNode)Index) };
    }

    public sealed record List(Formula[] Items) : Formula
    {
        public override bool IsConstant => Array.TrueForAll(Items, item => item.IsConstant);

        protected override Formula[] Children => Items;

        public override object Evaluate(IFormulaScope scope) => Array.ConvertAll(
            Items, item => item.Evaluate(scope) as long? ?? throw Errors.Value($"A list in an attribute holds whole numbers only."));

        public override JsonNode ToJson() => new JsonArray([.. Items.Select(item => item.ToJson())]);

        public bool Equals(List? other) => other is not null && Items.SequenceEqual(other.Items);

        public override int GetHashCode() => Items.Aggregate(0, HashCode.Combine);
    }

    public sealed record Function(string Name, Formula[] Arguments) : Formula
    {
        protected override Formula[] Children => Arguments;

        public override object Evaluate(IFormulaScope scope) => Name switch
        {
            Training => scope.Layer.Training,
            TrainingUnfrozen => scope.Layer.Training && scope.Layer.Trainable,

            // These two skip what they do not need, which may have no value there.
            "select" => Arguments[Holds(Arguments[0], scope) ? 1 : 2].Evaluate(scope),
            "or" => Array.Exists(Arguments, argument => Holds(argument, scope)),
            _ => FormulaFunctions.Apply(Name, Arguments[0].Evaluate(scope), Arguments.ElementAtOrDefault(1)?.Evaluate(scope))
                ?? throw Errors.Value($"The arguments of '{Name}' in an attribute are of the wrong kind, or it divides by zero."),
        };

        public override JsonNode ToJson() => new JsonObject { [Name] = ListOf(Arguments).ToJson() };

        public bool Equals(Function? other) => Name == other?.Name && Arguments.SequenceEqual(other.Arguments);

        public override int GetHashCode() => Arguments.Aggregate(Name.GetHashCode(StringComparison.Ordinal), HashCode.Combine);

        private bool Holds(Formula condition, IFormulaScope scope) =>
            condition.Evaluate(scope) as bool? ?? throw Errors.Value($"The condition of '{Name}' in an attribute is not true or false.");
    }

    private sealed class LengthScope(Func<int, int, int> length) : IFormulaScope
    {
        private static readonly Layer Evaluating = new Identity().Eval();

        public Layer Layer => Evaluating;

        public int Length(int value, int axis) => length(value, axis);

        public object Item(int value, int index) => throw Errors.Value($"Only lengths are known here, and no array's elements.");
    }
}
