using System.Collections;
using System.Reflection;
using NDNet.Layers;

namespace NDNet.Interop;

/// <summary>
/// Reads and sets a built-in layer's options under their Python names. Each is a property of the layer or of its options record.
/// </summary>
internal static class SettingsFacade
{
    private const string Options = "Options";

    /// <summary>False for a Python subclass that has not yet called the built-in constructor.</summary>
    public static bool Exist(Layer layer) => layer is not PythonLayer { HasInherited: false };

    public static string? LoadedKind(Layer layer) => (layer as StoredLayer)?.Kind;

    public static object? Get(Layer layer, string name)
    {
        var (owner, property) = Find(BuiltIn(layer), name);
        return Read(owner, property) switch
        {
            Pair pair => pair.ToArray(),
            Triple triple => triple.ToArray(),
            Padding { IsSame: true } or Padding3D { IsSame: true } => "same",
            Padding { IsCausal: true } => "causal",
            Padding3D padding => padding.Cells.ToArray(),
            Padding padding => owner is Conv1DOptions or MaxPool1DOptions ? padding.Cells.Width : padding.Cells.ToArray(),
            Enum member => Conversions.SnakeCase(member.ToString()),
            var value => value,
        };
    }

    /// <summary>Whether an option has this value already.</summary>
    public static bool Has(Layer layer, string name, object? value)
    {
        var (owner, property) = Find(BuiltIn(layer), name);
        object? now = Read(owner, property), given = Convert(property, value);
        return now is IEnumerable items and not string
            ? given is IEnumerable others && items.Cast<object>().SequenceEqual(others.Cast<object>())
            : Equals(now, given);
    }

    /// <summary>Sets several options at once, since some are valid only together. On an error none has changed.</summary>
    public static void Set(Layer layer, object changes)
    {
        Layer builtIn = BuiltIn(layer);
        object? before = builtIn.Members.Configuration;
        try
        {
            Assign(builtIn, changes);
        }
        catch
        {
            builtIn.Configure(before);
            throw;
        }

        layer.Configure(builtIn.Members.Configuration);
    }

    private static void Assign(Layer layer, object changes)
    {
        object? options = null;
        foreach (var (key, value) in (KeyValuePair<object?, object?>[])changes)
        {
            string name = (string)key!;
            if (Has(layer, name, value))
            {
                continue;
            }

            var (owner, property) = Find(layer, name);
            object? converted = Convert(property, value);
            if (!property.CanWrite)
            {
                throw FixedSetting.Refusal(layer.Kind, name);
            }

            if (converted == Conversions.Refused)
            {
                throw Errors.Type($"{layer.Kind}: {Complaint.Of(name, property.PropertyType, value)}");
            }

            // A record is shared with snapshots, so a copy of it is changed.
            Write(owner == layer ? layer : options ??= owner.GetType().GetMethod("<Clone>$")!.Invoke(owner, null)!, property, converted);
        }

        if (options is not null)
        {
            Write(layer, Property(layer, Options)!, options);
        }
    }

    private static Layer BuiltIn(Layer layer)
    {
        if (layer is not PythonLayer python)
        {
            return layer;
        }

        python.Inherited.Mirror(python);
        return python.Inherited;
    }

    private static (object Owner, PropertyInfo Property) Find(Layer layer, string name)
    {
        object? options = Property(layer, Options) is { } record ? Read(layer, record) : null;
        return options is not null && Property(options, name) is { } option ? (options, option)
            : (layer, Property(layer, name) ?? throw Errors.State($"{layer.Kind} has no setting '{name}'."));
    }

    private static PropertyInfo? Property(object owner, string name) => owner.GetType().GetProperty(
        name.Replace("_", "", StringComparison.Ordinal), BindingFlags.Public | BindingFlags.Instance | BindingFlags.IgnoreCase);

    private static object? Convert(PropertyInfo property, object? value)
    {
        Type type = property.PropertyType == typeof(IReadOnlyList<int>) ? typeof(int[]) : property.PropertyType;
        return Conversions.To(type, Conversions.TakesNull(new NullabilityInfoContext().Create(property)))(value);
    }

    private static object? Read(object owner, PropertyInfo property) =>
        property.GetValue(owner, BindingFlags.DoNotWrapExceptions, null, null, null);

    private static void Write(object owner, PropertyInfo property, object? value) =>
        property.SetValue(owner, value, BindingFlags.DoNotWrapExceptions, null, null, null);
}
