using System.Reflection;
using NDNet.Layers;

namespace NDNet.Interop;

/// <summary>
/// The C# members that Python calls by name, as "ND.Exp", "Dense.new" or "Layer.get_Training". Binding by reflection means
/// that a new function needs no code here; Core and Layers themselves use none.
/// </summary>
internal sealed class Methods
{
    private static readonly Lock Gate = new();

    /// <summary>Where types are looked for.</summary>
    private static readonly (Assembly Assembly, string Namespace)[] Places =
        [(typeof(Methods).Assembly, "NDNet.Interop"), (typeof(ND).Assembly, "NDNet"), (typeof(Layer).Assembly, "NDNet.Layers")];

    private static Methods[] s_known = [new("Methods.Resolve"), new("Loans.Return")];

    private readonly string _name;
    private readonly Overload[] _overloads;

    private Methods(string name)
    {
        _name = name;
        int dot = name.LastIndexOf('.');
        string member = name[(dot + 1)..], typeName = name[..dot].Replace('.', '+');
        Type? type = Places.Select(place => place.Assembly.GetType($"{place.Namespace}.{typeName}"))
            .FirstOrDefault(found => found is not null);
        MethodBase?[] candidates = member == "new"
            ? type?.GetConstructors() ?? []
            : type?.GetMember(member, MemberTypes.Method, BindingFlags.Public | BindingFlags.Static | BindingFlags.Instance)
                .Cast<MethodInfo>().Select(Untyped).ToArray<MethodBase?>() ?? [];
        HasTransientLoans = candidates.Any(method => method?.IsDefined(typeof(TransientLoansAttribute)) == true);
        _overloads = [.. candidates.OfType<MethodBase>()
            .Where(method => !method.GetParameters().Any(parameter => parameter.ParameterType.IsByRefLike))
            .Select(method => new Overload(method))];
        if (_overloads.Length == 0)
        {
            throw Errors.State(
                $"The Python package and the assemblies do not match: there is no '{name}'. Rebuild or reinstall ndnet.");
        }
    }

    public bool HasTransientLoans { get; }

    public static Methods Get(int number) => Volatile.Read(ref s_known)[number];

    /// <summary>
    /// A member's number, and the positions at which it takes an array, so that Python can convert what is only like one.
    /// </summary>
    public static (int Number, int[] Arrays) Resolve(string name)
    {
        var methods = new Methods(name);
        Type[][] signatures = Array.ConvertAll(methods._overloads, overload => overload.Types);
        int[] arrays = [.. Enumerable.Range(0, signatures.Max(types => types.Length))
            .Where(at => signatures.All(types => at >= types.Length || types[at].IsAssignableTo(typeof(NDarray))))];
        lock (Gate)
        {
            Volatile.Write(ref s_known, [.. s_known, methods]);
            return (s_known.Length - 1, arrays);
        }
    }

    /// <summary>Calls the first overload that takes the arguments. An instance comes first among them.</summary>
    public object? Invoke(object?[] arguments)
    {
        string? complaint = null;
        foreach (Overload overload in _overloads)
        {
            if (arguments.Length >= overload.Required && arguments.Length <= overload.Types.Length)
            {
                if (overload.Bind(arguments, out int refused) is { } bound)
                {
                    return overload.Invoke(bound);
                }

                complaint ??=
                    Complaint.Of(Conversions.SnakeCase(overload.Names[refused]), overload.Types[refused], arguments[refused]);
            }
        }

        throw Errors.Type($"{Title()}: {complaint ?? "the number of arguments is wrong."}");
    }

    /// <summary>
    /// Python's arrays have no static element type, so it gets the untyped form of a function and never a typed twin.
    /// </summary>
    private static MethodInfo? Untyped(MethodInfo method) => !method.IsGenericMethod ? method
        : method.GetGenericArguments() is [var only] && only.BaseType == typeof(NDarray) ? method.MakeGenericMethod(typeof(NDarray))
        : null;

    private string Title() => _name.EndsWith(".new", StringComparison.Ordinal)
        ? _name[..^4]
        : Conversions.SnakeCase(_name[(_name.LastIndexOf('.') + 1)..].Replace("set_", "", StringComparison.Ordinal));

    private sealed class Overload
    {
        private readonly MethodInvoker? _method;
        private readonly ConstructorInvoker? _constructor;
        private readonly Func<object?, object?>[] _conversions;
        private readonly object?[] _defaults;
        private readonly bool _hasTarget;

        public Overload(MethodBase method)
        {
            ParameterInfo[] parameters = method.GetParameters();
            (_method, _constructor) = method is ConstructorInfo constructor
                ? (null, ConstructorInvoker.Create(constructor))
                : (MethodInvoker.Create(method), (ConstructorInvoker?)null);
            _hasTarget = method is MethodInfo { IsStatic: false };
            int first = _hasTarget ? 1 : 0;
            Types = [.. Enumerable.Repeat(method.DeclaringType!, first), .. parameters.Select(parameter => parameter.ParameterType)];
            Names = [.. Enumerable.Repeat("self", first),
                .. parameters.Select(parameter => parameter.Name == "destination" ? "out" : parameter.Name!)];
            Required = first + parameters.Count(parameter => !parameter.IsOptional);
            _defaults =
                [.. new object?[first], .. parameters.Select(parameter => parameter.HasDefaultValue ? parameter.DefaultValue : null)];
            var nullability = new NullabilityInfoContext();
            bool[] takesNull = [.. new bool[first], .. parameters.Select(nullability.Create).Select(Conversions.TakesNull)];
            _conversions = [.. Types.Zip(takesNull, Conversions.To)];
        }

        public Type[] Types { get; }

        public string[] Names { get; }

        public int Required { get; }

        public object?[]? Bind(object?[] arguments, out int refused)
        {
            object?[] bound = [.. _defaults];
            for (refused = 0; refused < arguments.Length; refused++)
            {
                if ((bound[refused] = _conversions[refused](arguments[refused])) == Conversions.Refused)
                {
                    return null;
                }
            }

            return bound;
        }

        public object? Invoke(object?[] bound) =>
            _constructor is not null ? _constructor.Invoke(bound.AsSpan())
            : _hasTarget ? _method!.Invoke(bound[0], bound.AsSpan(1))
            : _method!.Invoke(null, bound.AsSpan());
    }
}
