using NDNet.Storage;

namespace NDNet.Ops;

/// <summary>
/// The settings of one use of an op: an immutable map from names to bool, long, double, string, long[] or a
/// subgraph. They may come from a file, so each accessor checks what it finds.
/// </summary>
internal sealed class Attributes : IEquatable<Attributes>
{
    public static readonly Attributes None = new();

    private readonly (string Name, object Value)[] _items;

    /// <summary>A null value leaves its attribute out.</summary>
    public Attributes(params ReadOnlySpan<(string Name, object? Value)> items)
    {
        var kept = new List<(string, object)>(items.Length);
        foreach (var (name, value) in items)
        {
            if (value is not null)
            {
                kept.Add((name, Normalize(value)));
            }
        }

        _items = [.. kept];
    }

    public IReadOnlyList<(string Name, object Value)> Items => _items;

    public bool Has(string name) => Find(name) is not null;

    /// <summary>False if absent.</summary>
    public bool Flag(string name) => Has(name) && Get<bool>(name, "true or false");

    public long Whole(string name) => Get<long>(name, "a whole number");

    public double Real(string name) => Find(name) is long whole ? whole : Get<double>(name, "a number");

    public Scalar Scalar(string name) => Find(name) switch { bool flag => (Scalar)flag, long whole => whole, _ => Real(name) };

    public long[] List(string name) => Get<long[]>(name, "a list of whole numbers");

    public string Text(string name) => Get<string>(name, "a string");

    public Shape Shape(string name) => NDNet.Shape.From(List(name));

    public DType DType(string name) => DTypes.Parse(Get<string>(name, "the name of a dtype"));

    /// <summary>A list of exactly <paramref name="count"/> numbers, each from <paramref name="least"/> to 2³⁰.</summary>
    public int[] Sizes(string name, int count, int least)
    {
        long[] list = List(name);
        return list.Length == count && Array.TrueForAll(list, item => item >= least && item <= 1 << 30)
            ? Array.ConvertAll(list, item => (int)item)
            : throw Errors.Value($"{name} must be {count} numbers from {least} to 2^30, got {Storage.Text.Tuple<long>(list)}.");
    }

    /// <param name="name">The attribute.</param>
    /// <param name="kind">What the error says that it must be.</param>
    public T Get<T>(string name, string kind) =>
        Find(name) is T value ? value : throw Errors.Value($"the attribute '{name}' must be {kind}.");

    public Attributes With(string name, object? value) => new([.. _items.Where(item => item.Name != name), (name, value)]);

    public bool Equals(Attributes? other)
    {
        bool same = other is not null && other._items.Length == _items.Length;
        for (int i = 0; same && i < _items.Length; i++)
        {
            same = Same(_items[i].Value, other!.Find(_items[i].Name));
        }

        return same;
    }

    public override bool Equals(object? obj) => Equals(obj as Attributes);

    /// <summary>The order of the items does not count, as in <see cref="Equals(Attributes)"/>.</summary>
    public override int GetHashCode() => _items.Aggregate(0, (hash, item) => hash ^ HashCode.Combine(
        item.Name, item.Value is long[] list ? list.Aggregate(0, HashCode.Combine) : item.Value.GetHashCode()));

    /// <summary>Compares real numbers by their bits, so that a NaN equals itself and the two zeros differ.</summary>
    public static bool Same(object a, object? b) => (a, b) switch
    {
        (long[] left, long[] right) => left.AsSpan().SequenceEqual(right),
        (double left, double right) => BitConverter.DoubleToInt64Bits(left) == BitConverter.DoubleToInt64Bits(right),
        _ => a.Equals(b),
    };

    private static object Normalize(object value) => value switch
    {
        int whole => (long)whole,
        int[] list => Array.ConvertAll(list, item => (long)item),
        Shape shape => Normalize(shape.AsSpan().ToArray()),
        DType dtype => dtype.Name(),
        Scalar scalar => scalar.Kind == 2 ? scalar.Real : scalar.Kind == 1 ? (long)scalar.Whole : (object)(scalar.Real != 0),
        _ => value,
    };

    private object? Find(string name)
    {
        foreach (var item in _items)
        {
            if (item.Name == name)
            {
                return item.Value;
            }
        }

        return null;
    }
}
