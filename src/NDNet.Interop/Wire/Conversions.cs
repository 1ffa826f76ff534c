using System.Collections;
using System.Collections.Concurrent;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Text.Json;
using System.Text.Json.Nodes;
using NDNet.Layers;
using NDNet.Storage;
using Map = System.Collections.Generic.KeyValuePair<object?, object?>[];

namespace NDNet.Interop;

/// <summary>Turns what a request holds into the types that C# members take.</summary>
internal static class Conversions
{
    /// <summary>What a conversion gives for a value of the wrong kind.</summary>
    public static readonly object Refused = new();

    private static readonly ConcurrentDictionary<Type, Func<object?, object?>> Known = new()
    {
        [typeof(long)] = value => Whole(value) ?? Refused,
        [typeof(int)] = value => Whole(value) is { } whole ? Narrow(whole) : Refused,
        [typeof(double)] = value => CarriesGradient(value) ? Refused : Number(value)?.Real ?? Refused,
        [typeof(bool)] = value => Number(value) is { Kind: < 2 } number ? number.Real != 0 : Refused,
        [typeof(NDarray)] = value => value is null or NDarray ? value : Number(value) is { } number ? NDarray.Of(number) : Refused,
        [typeof(Shape)] = value => Wholes(value) is { } lengths ? Shape.From(lengths) : Refused,
        [typeof(int[])] = value => value is null ? null : Wholes(value) is { } items ? Array.ConvertAll(items, Narrow) : Refused,
        [typeof(AxisList)] = value => value is null ? default(AxisList)
            : Wholes(value) is { } axes ? (AxisList)Array.ConvertAll(axes, Narrow)
            : Refused,
        [typeof(Pair)] = value => PairOf(value) ?? Refused,
        [typeof(AxisRange)] = value => To(typeof((int?, int?)))(value) is ValueTuple<int?, int?> ends
            ? new AxisRange(ends.Item1, ends.Item2)
            : Refused,
        [typeof(Padding)] = value => value is string name ? (Padding)name
            : PairOf(value) is { } pair ? (Padding)(pair.Height, pair.Width)
            : Refused,
        [typeof(Triple)] = value => TripleOf(value) ?? Refused,
        [typeof(Padding3D)] = value => value is string name ? (Padding3D)name
            : TripleOf(value) is { } triple ? (Padding3D)(triple.Depth, triple.Height, triple.Width)
            : Refused,
        [typeof(Subscript)] = value => value is null ? Subscript.NewAxis
            : value is Subscript ? value
            : value is NDarray array ? (Subscript)array
            : Whole(value) is { } index ? Subscript.Position(index)
            : Refused,
        [typeof(Device)] = value => value is string name ? DeviceFacade.Named(name) : Refused,
        [typeof(WeightFormat)] = value => value is string name ? (WeightFormat)Ops.NarrowFormat.ParseForm(name) : Refused,
        [typeof(JsonObject)] = value => value is null ? null : value is string json ? ParseJson(json) : Refused,
        [typeof(Action<string>)] = value => value is PythonFunction function
            ? (Action<string>)(text => function.Call<object?>(text))
            : Refused,
        [typeof(Func<long, double>)] = value => value is PythonFunction function
            ? (Func<long, double>)(time => function.Call<double>(time))
            : Refused,
    };

    public static T To<T>(object? value, string what) =>
        To(typeof(T), takesNull: typeof(T) == typeof(object))(value) is var converted && converted != Refused
            ? (T)converted!
            : throw Errors.Type($"{Complaint.Of(what, typeof(T), value)}");

    public static Func<object?, object?> To(Type type) => Known.GetOrAdd(type, Make);

    /// <summary>Refuses None unless it is declared welcome: under Python's faulthandler a null dereference is fatal.</summary>
    public static Func<object?, object?> To(Type type, bool takesNull)
    {
        Func<object?, object?> convert = To(type);
        return takesNull || type.IsValueType ? convert : value => value is null ? Refused : convert(value);
    }

    public static bool TakesNull(NullabilityInfo declared) => declared.WriteState == NullabilityState.Nullable;

    public static string SnakeCase(string name) => JsonNamingPolicy.SnakeCaseLower.ConvertName(name);

    private static Func<object?, object?> Make(Type type)
    {
        Type[] parts = type.IsArray ? [type.GetElementType()!] : type.GetGenericArguments();
        if (Nullable.GetUnderlyingType(type) is { } underlying)
        {
            return value => value is null ? null : To(underlying)(value);
        }

        if (type.IsAssignableTo(typeof(NDarray)))
        {
            return value => value is null || type.IsInstanceOfType(value) ? value : Refused;
        }

        return value => value switch
        {
            null => type.IsValueType ? Refused : null,
            _ when type.IsInstanceOfType(value)
                && (value is not object?[] || type == typeof(object) || parts is [var item] && item == typeof(object)) => value,
            string name when type.IsEnum => Member(type, name),
            object?[] items when type.IsAssignableTo(typeof(ITuple)) && parts.Length == items.Length =>
                All(items, i => parts[i]) is { } fields ? Activator.CreateInstance(type, fields) : Refused,
            object?[] items when parts is [var item] && item.MakeArrayType().IsAssignableTo(type) => List(item, items),
            Map map when parts is [var key, var item] => Dictionary(key, item, map),
            Map map when type.Name.EndsWith("Options", StringComparison.Ordinal) => Options(type, map),
            _ => Refused,
        };
    }

    /// <summary>A plain number, or the only element of an array without axes, which is how a NumPy scalar arrives.</summary>
    private static Scalar? Number(object? value) => value switch
    {
        bool flag => (Scalar)flag,
        long whole => (Scalar)whole,
        Scalar wide => wide,
        double real => (Scalar)real,
        NDarray { Rank: 0 } array => array.Value.Item(),
        _ => (Scalar?)null,
    };

    /// <summary>Whether reading this argument as a plain number would lose a gradient.</summary>
    private static bool CarriesGradient(object? value) => value is NDarray array && ArrayFacade.NeedsGradient(array);

    private static long? Whole(object? value) => Number(value) is not { Kind: 1 } number ? null
        : number.Fits(DType.Int64) ? (long)number.Whole
        : throw Errors.Value($"The number {number} is too large: the limit is {long.MaxValue}.");

    private static int Narrow(long whole) =>
        whole == (int)whole ? (int)whole : throw Errors.Value($"The number {whole} is too large: the limit is {int.MaxValue}.");

    private static long[]? Wholes(object? value) => value switch
    {
        object?[] items => Array.ConvertAll(items, Whole) is var wholes && !wholes.Contains(null)
            ? Array.ConvertAll(wholes, whole => whole!.Value)
            : null,
        NDarray { Rank: 1, Size: <= Shape.MaxRank } array when array.DType.IsInteger() => array.AsType<long>().ToArray(),
        _ => Whole(value) is { } whole ? [whole] : null,
    };

    private static Pair? PairOf(object? value) =>
        Wholes(value) is { Length: 1 or 2 } sizes ? new Pair(Narrow(sizes[0]), Narrow(sizes[^1])) : null;

    private static Triple? TripleOf(object? value) => Wholes(value) switch
    {
        [var all] => (Triple)Narrow(all),
        [var depth, var height, var width] => new Triple(Narrow(depth), Narrow(height), Narrow(width)),
        _ => (Triple?)null,
    };

    private static JsonObject ParseJson(string json)
    {
        try
        {
            return JsonNode.Parse(json, null, new() { MaxDepth = 32 })!.AsObject();
        }
        catch (JsonException)
        {
            throw Errors.Value($"The metadata is nested more than 32 deep.");
        }
    }

    private static object Member(Type type, string name) =>
        Enum.GetValues(type).Cast<object>().FirstOrDefault(member => SnakeCase(member.ToString()!) == name)
        ?? throw Errors.Value($"{SnakeCase(type.Name)} must be one of {Choices(type)}, got '{name}'.");

    private static string Choices(Type type) => string.Join(", ", Enum.GetNames(type).Select(name => $"'{SnakeCase(name)}'"));

    private static object?[]? All(object?[] items, Func<int, Type> typeOf) =>
        items.Select((item, i) => To(typeOf(i))(item)).ToArray() is var converted && !converted.Contains(Refused) ? converted : null;

    private static object List(Type item, object?[] items)
    {
        if (All(items, _ => item) is not { } converted || converted.Contains(null))
        {
            return Refused;
        }

        var array = Array.CreateInstance(item, items.Length);
        converted.CopyTo(array, 0);
        return array;
    }

    private static object Dictionary(Type key, Type item, Map map)
    {
        var result = (IDictionary)Activator.CreateInstance(typeof(OrderedDictionary<,>).MakeGenericType(key, item))!;
        foreach (var (name, value) in map)
        {
            if (All([name, value], i => i == 0 ? key : item) is not [{ } convertedName, { } converted])
            {
                return Refused;
            }

            result[convertedName] = converted;
        }

        return result;
    }

    /// <summary>An options record from a dict of its properties, under their Python names.</summary>
    private static object Options(Type type, Map map)
    {
        object options = Activator.CreateInstance(type)!;
        foreach (var (name, value) in map)
        {
            PropertyInfo property = type.GetProperties().Single(candidate => SnakeCase(candidate.Name).Equals(name));
            object? converted = To(property.PropertyType, TakesNull(new NullabilityInfoContext().Create(property)))(value);
            property.SetValue(options, converted != Refused
                ? converted
                : throw Errors.Type($"{Complaint.Of((string)name!, property.PropertyType, value)}"));
        }

        return options;
    }
}
