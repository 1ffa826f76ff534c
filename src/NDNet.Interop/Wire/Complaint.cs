using System.Globalization;
using System.Runtime.CompilerServices;
using NDNet.Storage;
using Map = System.Collections.Generic.KeyValuePair<object?, object?>[];

namespace NDNet.Interop;

/// <summary>Says, in Python's terms, what an argument should have been and what it was.</summary>
internal static class Complaint
{
    public static string Of(string what, Type type, object? value) =>
        $"{what} must be {Describe(type)}, got {Describe(value)}.";

    private static string Describe(Type type) => (Nullable.GetUnderlyingType(type) ?? type) switch
    {
        var t when t == typeof(int) || t == typeof(long) => "an integer",
        var t when t == typeof(double) => "a number",
        var t when t == typeof(bool) => "True or False",
        var t when t == typeof(string) || (t.IsEnum && t != typeof(DType)) => "a string",
        var t when t == typeof(Shape) || t == typeof(int[]) || t == typeof(AxisList) => "an integer or a tuple of integers",
        var t when t == typeof(Pair) => "an integer or a pair of integers",
        var t when t == typeof(Layers.AxisRange) => "(least, greatest), each an integer or None",
        var t when t == typeof(Padding) => "an integer, a pair of integers, 'same' or 'valid'",
        var t when t == typeof(Triple) => "an integer or three integers",
        var t when t == typeof(Padding3D) => "an integer, three integers, 'same' or 'valid'",
        var t when t == typeof(Subscript) => "an integer, a slice, an array, None or an ellipsis",
        var t when t.IsAssignableTo(typeof(NDarray)) => t.IsGenericType
            ? $"an array of {Conversions.SnakeCase(t.GetGenericArguments()[0].Name)}"
            : "an array",
        var t when t.IsAssignableTo(typeof(ITuple)) => $"({string.Join(", ", t.GetGenericArguments().Select(Describe))})",
        { IsArray: true } t => $"a sequence, each item {Describe(t.GetElementType()!)}",
        { GenericTypeArguments: [var item] } => $"a sequence, each item {Describe(item)}",
        { GenericTypeArguments: [var key, var item] } => $"a dict from {Describe(key)} to {Describe(item)}",
        var t => $"of type {t.Name}",
    };

    private static string Describe(object? value) => value switch
    {
        null => "None",
        string text => $"'{text}'",
        bool or long or Scalar => Convert.ToString(value, CultureInfo.InvariantCulture)!,
        double real => real.ToString("0.0###############", CultureInfo.InvariantCulture),
        NDarray array => $"an array of {array.Value.Spec}{(ArrayFacade.NeedsGradient(array) ? " that requires a gradient" : "")}",
        object?[] items => $"({Listed(items.Select(Describe))})",
        Map map => $"{{{Listed(map.Select(item => $"{Describe(item.Key)}: {Describe(item.Value)}"))}}}",
        Layers.Layer layer => $"a {layer.Kind}",
        _ => $"a {value.GetType().Name}",
    };

    private static string Listed(IEnumerable<string> items) =>
        string.Join(", ", items.Take(7).Select((item, i) => i < 6 ? item : "..."));
}
