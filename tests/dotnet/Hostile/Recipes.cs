using System.Numerics.Tensors;
using System.Reflection;
using System.Runtime.CompilerServices;
using NDNet.Layers;

namespace NDNet.Tests.Hostile;

/// <summary>Draws arguments of any type. Fair ones are small, and so often suit each other; hostile ones lie at the limits.</summary>
internal sealed class Recipes(Random random)
{
    private static readonly int[] Extremes = [0, -1, -3, 5, 33, 1 << 16, 1 << 27, 1 << 30, int.MaxValue - 1, int.MaxValue, int.MinValue];

    /// <summary>The calls of constructors that have succeeded, and whether each had a hostile argument.</summary>
    private readonly List<(Type Type, Recipe Recipe, bool Hostile)> _made = [];

    public void Remember(Type type, Recipe recipe, bool hostile) => _made.Add((type, recipe, hostile));

    public Recipe Draw(Type type, bool hostile)
    {
        if (Nullable.GetUnderlyingType(type) is { } inner)
        {
            return !hostile && random.Next(2) == 0 ? Recipe.Null : Draw(inner, hostile);
        }

        return type.IsAssignableTo(typeof(NDarray)) ? AnArray(type, hostile)
            : Plain(type, hostile) is { } value ? Recipe.Of(value)
            : Converted(type, hostile) ?? Composed(type, hostile) ?? Made(type, hostile);
    }

    private T Any<T>(params T[] choices) => choices[random.Next(choices.Length)];

    private int Whole(bool hostile) => hostile ? Any(Extremes) : Any(0, 1, 1, 2, 2, 2);

    private double Real(bool hostile) =>
        hostile ? Any(0, -1, 1e-300, 3e4, 1e10, 1e300, double.NaN, double.PositiveInfinity, double.NegativeInfinity) : Any(0.5, 1, 0);

    private object? Plain(Type type, bool hostile) => type.IsEnum
        ? Enum.ToObject(type, hostile ? Any(-1, 3, 99) : Any([.. Enum.GetValues(type).Cast<object>().Select(Convert.ToInt32)]))
        : Type.GetTypeCode(type) switch
        {
            TypeCode.Boolean => random.Next(2) == 0,
            TypeCode.Int32 => Whole(hostile),
            TypeCode.Int64 => hostile ? Any(Whole(true), 1L << 32, 1L << 44, long.MaxValue, long.MinValue) : Whole(false),
            TypeCode.Byte or TypeCode.UInt16 or TypeCode.UInt32 or TypeCode.UInt64 => Convert.ChangeType(2, type, null),
            TypeCode.Double => Real(hostile),
            TypeCode.Single => (float)Real(hostile),
            TypeCode.String => hostile ? Any("", ".", "0.0") : Any("tanh", "relu", "same", "0", "accuracy", "forward"),
            _ when type == typeof(Shape) => AShape(hostile),
            _ when type == typeof(Pair) => APair(hostile),
            _ when type == typeof(Padding) => Any(Padding.Same, (Padding)(Whole(hostile), Whole(hostile && random.Next(2) == 0))),
            _ when type == typeof(Triple) => new Triple(Whole(hostile), Whole(hostile && random.Next(2) == 0), 1),
            _ when type == typeof(Padding3D) => Any(Padding3D.Same, (Padding3D)(Whole(hostile), Whole(hostile && random.Next(2) == 0), 0)),
            _ when type == typeof(Index) => new Index(Math.Max(Whole(hostile), 0), fromEnd: random.Next(2) == 0),
            _ when type == typeof(Range) => new Range((Index)Plain(typeof(Index), hostile)!, (Index)Plain(typeof(Index), hostile)!),
            _ when type == typeof(Func<NDarray, NDarray, NDarray>) => (Func<NDarray, NDarray, NDarray>)((y, _) => y.Sum()),
            _ when type == typeof(Func<NDarray, NDarray, NDarray?, NDarray>) =>
                (Func<NDarray, NDarray, NDarray?, NDarray>)((y, _, _) => y.Sum()),
            _ when type == typeof(Func<IReadOnlyList<NDarray>, IReadOnlyList<NDarray>, NDarray>) =>
                (Func<IReadOnlyList<NDarray>, IReadOnlyList<NDarray>, NDarray>)((y, _) => hostile ? null! : y[0].Sum()),
            _ when type == typeof(Func<long, double>) => (Func<long, double>)(_ => hostile ? double.NaN : 1),
            _ when type == typeof(Func<NDarray>) => (Func<NDarray>)(() => hostile ? null! : 1),
            _ when type == typeof(Func<NDarray[]>) => Returning(hostile ? Any<NDarray[]?>(null, [], [null!]) : [1]),

            // As a loop's condition, each of these is false or is refused, so the loop ends.
            _ when type == typeof(Func<NDarray, NDarray>) => (Func<NDarray, NDarray>)(_ => hostile ? null! : false),
            _ when type == typeof(Func<NDarray[], NDarray>) => (Func<NDarray[], NDarray>)(_ => hostile ? null! : false),
            _ when type == typeof(Func<NDarray[], NDarray[]>) => (Func<NDarray[], NDarray[]>)(carried => carried),
            _ when type == typeof(Func<NDarray[], NDarray[], NDarray[], NDarray[]>) =>
                (Func<NDarray[], NDarray[], NDarray[], NDarray[]>)((gradients, _, _) => gradients),
            _ => null,
        };

    private static Func<NDarray[]> Returning(NDarray[]? arrays) => () => arrays!;

    private Pair APair(bool hostile)
    {
        int first = Whole(hostile);
        return Any(new Pair(first, first), new(first, 1), new(1, first));
    }

    /// <summary>A hostile shape is empty, or vast, or both, or has as many axes as there can be.</summary>
    private Shape AShape(bool hostile)
    {
        int[] lengths = [.. Enumerable.Repeat(2, random.Next(hostile ? 1 : 0, 5))];
        if (!hostile)
        {
            return random.Next(8) == 0 ? Array.ConvertAll(lengths, _ => Any(1, 3)) : lengths;
        }

        for (int changes = random.Next(1, 4); changes > 0; changes--)
        {
            int[] changed = [.. lengths];
            changed[random.Next(lengths.Length)] = Any(0, 0, 0, 1, 3, 1 << 21, 1 << 30, int.MaxValue);
            lengths = changed.Aggregate(1.0, (size, length) => size * Math.Max(length, 1)) <= Shape.MaxSize ? changed : lengths;
        }

        return random.Next(16) > 0 ? lengths : [.. lengths, .. Enumerable.Repeat(1, Shape.MaxRank - lengths.Length)];
    }

    private Recipe AnArray(Type type, bool hostile)
    {
        DType dtype = type == typeof(NDarray<float>) ? DType.Float32
            : type == typeof(NDarray<long>) ? DType.Int64
            : type == typeof(NDarray<bool>) ? DType.Bool
            : Any(DType.Float32, DType.Float32, DType.Float32, DType.Int64, hostile ? Any(Enum.GetValues<DType>()) : DType.Float64);
        Shape shape = AShape(hostile && random.Next(4) > 0);
        double fill = hostile && random.Next(3) == 0 ? Any(-3, 0, 5, 3e9, 1e19, -1e19, double.NaN) : 1;
        bool vast = shape.Size > 1000, tracked = dtype is DType.Float32 or DType.Float64 && random.Next(3) == 0;
        var array = new Recipe($"{dtype} {shape} of {fill}{(tracked ? " with gradient" : "")}", () =>
        {
            NDarray leaf = ND.Full([], fill).AsType(dtype).BroadcastTo(vast ? [] : shape).Copy();
            leaf.RequiresGrad = tracked;
            return vast ? leaf.BroadcastTo(shape) : leaf;
        });
        return !hostile ? array : Any(
            array, array, array, array,
            array.Then(" reversed", x => x.Flip()),
            array.Then(" transposed", x => x.Transpose()),
            array.Then(" read-only", x => x.BroadcastTo(x.Shape)),
            type.IsGenericType ? array : new($"number {fill}", () => (NDarray)fill));
    }

    /// <summary>The types that callers get by an implicit conversion, or from a factory.</summary>
    private Recipe? Converted(Type type, bool hostile)
    {
        if (type == typeof(AxisList))
        {
            return Any(
                Recipe.Of("all", [], _ => default(AxisList)),
                Recipe.Of("", [Draw(typeof(int[]), hostile)], parts => (AxisList)(int[]?)parts[0]));
        }

        if (type == typeof(Subscript))
        {
            return Any(
                Recipe.Of("", [Draw(typeof(int), hostile)], parts => (Subscript)(int)parts[0]!),
                Recipe.Of("", [Draw(typeof(NDarray<long>), hostile)], parts => (Subscript)(NDarray)parts[0]!),
                Recipe.Of("", [Draw(typeof(NDarray<bool>), hostile)], parts => (Subscript)(NDarray)parts[0]!),
                Recipe.Of("Slice", [.. Enumerable.Range(0, 3).Select(_ => Draw(typeof(long?), hostile && random.Next(2) == 0))], parts =>
                    Subscript.Slice((long?)parts[0], (long?)parts[1], (long?)parts[2])),
                Any(Recipe.Of("NewAxis", [], _ => Subscript.NewAxis), Recipe.Of("Ellipsis", [], _ => Subscript.Ellipsis)));
        }

        if (type == typeof(Tensor<float>))
        {
            (nint[] Lengths, nint[] Strides) layout = !hostile ? ([2, 2], [2, 1]) : Any<(nint[], nint[])>(
                ([], []), ([0, 2], [2, 1]), ([2, 2], [1, 2]), ([2, 2], [4, 2]), ([int.MaxValue, 2], [0, 1]), ([1 << 30, 1 << 30], [0, 0]));
            return new($"Tensor {string.Join('×', layout.Lengths)} by {string.Join(',', layout.Strides)}", () =>
                Tensor.Create(new float[layout.Lengths.Length == 0 ? 0 : 8], layout.Lengths, layout.Strides));
        }

        return type == typeof(Memory<float>) ? Recipe.Of("", [Draw(typeof(float[]), hostile)], parts => ((float[]?)parts[0]).AsMemory())
            : null;
    }

    /// <summary>Lists, tuples and options, of which one part at most is hostile.</summary>
    private Recipe? Composed(Type type, bool hostile)
    {
        Type[] items = type.IsArray ? [type.GetElementType()!] : type.GenericTypeArguments;
        if (type.IsArray && type.GetArrayRank() > 1)
        {
            int[] lengths = [.. Enumerable.Range(0, type.GetArrayRank()).Select(_ => hostile ? Any(0, 1) : 2)];
            return new($"[{string.Join(',', lengths)}]", () => Array.CreateInstance(items[0], lengths));
        }

        if (items is [var item] && !item.IsByRefLike && item.MakeArrayType().IsAssignableTo(type))
        {
            int count = hostile ? Any(0, 1, 2, 2, 3, 4, 40) : item == typeof(float) ? Any(2, 4, 8) : Any(1, 1, 2);
            return Recipe.Of("", Parts([.. Enumerable.Repeat(item, count)]), values =>
            {
                var array = Array.CreateInstance(item, count);
                values.CopyTo(array, 0);
                return array;
            });
        }

        if (type.IsAssignableTo(typeof(ITuple)))
        {
            return Recipe.Of("", Parts(items), values => Activator.CreateInstance(type, values));
        }

        if (!type.Name.EndsWith("Options", StringComparison.Ordinal))
        {
            return null;
        }

        // Any number of epochs or of generated steps is fair, and takes as long as it takes.
        PropertyInfo[] properties = [.. type.GetProperties().Where(property => property.CanWrite && property.Name != "Checkpoint"
            && (property.IsDefined(typeof(RequiredMemberAttribute)) || random.Next(4) == 0))];
        Recipe[] parts = [.. properties.Zip(Parts([.. properties.Select(property => property.PropertyType)]), (property, part) =>
            property.Name is "Epochs" or "MaxLength" or "MaxNewTokens"
                ? Recipe.Of(2)
                : part with { Text = $"{property.Name}: {part.Text}" })];
        return Recipe.Of("", parts, values =>
        {
            object options = Activator.CreateInstance(type)!;
            foreach (var (property, value) in properties.Zip(values))
            {
                property.SetValue(options, value, BindingFlags.DoNotWrapExceptions, null, null, null);
            }

            return options;
        });

        Recipe[] Parts(Type[] types)
        {
            int spoiled = hostile ? random.Next(types.Length) : -1;
            bool all = hostile && types.Distinct().Count() == 1 && random.Next(3) == 0;
            return [.. types.Select((part, i) => i == spoiled && !part.IsValueType && random.Next(8) == 0
                ? Recipe.Null
                : Draw(part, all || i == spoiled))];
        }
    }

    private Recipe Made(Type type, bool hostile)
    {
        Recipe[] known = [.. _made.Where(made => made.Type.IsAssignableTo(type) && (hostile || !made.Hostile)).Select(made => made.Recipe)];
        return known.Length > 0 ? Any(known) : type.IsValueType ? Recipe.Of(Activator.CreateInstance(type)!) : Recipe.Null;
    }
}
