using System.Linq.Expressions;
using System.Numerics;
using System.Numerics.Tensors;
using System.Reflection;
using System.Runtime.CompilerServices;
using NDNet.Layers;

namespace NDNet.Tests.Hostile;

/// <summary>A public constructor, method or accessor of one type. An instance comes first among its arguments.</summary>
internal sealed class Entry(Type owner, MethodBase method)
{
    private static readonly Assembly[] Product = [typeof(ND).Assembly, typeof(Layer).Assembly];

    private Func<object?[], object?>? _compiled;

    public Type Owner => owner;

    public MethodBase Method => method;

    public string Name => method is ConstructorInfo ? $"new {owner.Name}" : $"{owner.Name}.{method.Name}";

    /// <summary>Reflection cannot hold a span, so what converts to one stands in for it.</summary>
    public Type[] Parameters { get; } =
        [.. method is MethodInfo { IsStatic: false } ? [owner] : (Type[])[], .. method.GetParameters().Select(p => Held(p.ParameterType))];

    /// <summary>
    /// An inherited member comes once, but for each layer's Forward. What the compiler wrote is left out; so is whatever takes a
    /// file, since the tests of each format spoil the bytes.
    /// </summary>
    public static IEnumerable<Entry> All() =>
        from open in Product.SelectMany(assembly => assembly.GetExportedTypes())
        where !open.IsInterface && !open.IsSubclassOf(typeof(Delegate)) && !open.FullName!.Contains('<', StringComparison.Ordinal)
        let type = open.IsGenericType ? open.MakeGenericType(typeof(float)) : open
        from member in type.GetConstructors().Concat<MethodBase>(type.GetMethods())
        where member.DeclaringType == type || member.Name == nameof(Layer.Forward)
        where !member.IsDefined(typeof(CompilerGeneratedAttribute)) && !member.Name.Contains('<', StringComparison.Ordinal)
        where !member.GetParameters().Any(p => p.ParameterType == typeof(Stream) || (p.Name == "path" && member.IsStatic))
        orderby type.FullName, member.ToString()
        select new Entry(type, member is MethodInfo { IsGenericMethod: true } generic ? Closed(generic) : member);

    public object? Invoke(object?[] arguments)
    {
        if (method.GetParameters().Any(p => p.ParameterType.IsByRefLike) || method is MethodInfo { ReturnType.IsByRefLike: true })
        {
            return (_compiled ??= Compile())(arguments);
        }

        const BindingFlags Bare = BindingFlags.DoNotWrapExceptions;
        return method is ConstructorInfo constructor ? constructor.Invoke(Bare, null, arguments, null)
            : method.IsStatic ? method.Invoke(null, Bare, null, arguments, null)
            : method.Invoke(arguments[0], Bare, null, arguments[1..], null);
    }

    private static MethodInfo Closed(MethodInfo method) => method.MakeGenericMethod(Array.ConvertAll(
        method.GetGenericArguments(),
        type => type.BaseType == typeof(NDarray) || type.BaseType == typeof(Layer) ? type.BaseType
            : type.GetInterface(typeof(IBinaryInteger<>).Name) is null ? typeof(float) : typeof(long)));

    private static Type Held(Type type) => type.IsByRef ? type.GetElementType()!
        : !type.IsByRefLike ? type
        : type.Name.Contains("Tensor", StringComparison.Ordinal) ? typeof(Tensor<>).MakeGenericType(type.GenericTypeArguments)
        : type.GenericTypeArguments[0].MakeArrayType();

    private Func<object?[], object?> Compile()
    {
        ParameterExpression given = Expression.Parameter(typeof(object[]));
        Expression[] held =
            [.. Parameters.Select((type, i) => Expression.Convert(Expression.ArrayIndex(given, Expression.Constant(i)), type))];
        ParameterInfo[] declared = method.GetParameters();
        Expression call = Expression.Call(
            method.IsStatic ? null : held[0],
            (MethodInfo)method,
            held[^declared.Length..].Zip(declared, (argument, parameter) => Expression.Convert(argument, parameter.ParameterType)));
        Expression result = call.Type.IsByRefLike || call.Type == typeof(void)
            ? Expression.Block(call, Expression.Constant(null))
            : Expression.Convert(call, typeof(object));
        return Expression.Lambda<Func<object?[], object?>>(result, given).Compile();
    }
}
