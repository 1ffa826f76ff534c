using System.Reflection;
using System.Text.Json.Nodes;
using NDNet.Tests.Gpu;
using Xunit;
using Xunit.Sdk;

namespace NDNet.Benchmarks;

/// <summary>Runs the GPU tests on the device that <see cref="TestDevices.Variable"/> names. xUnit's own runner needs .NET.</summary>
internal static class Checks
{
    public static IEnumerable<string> Groups => TestDevices.Classes.Select(type => type.Name).Order(StringComparer.Ordinal);

    /// <summary>Prints lines of JSON: the driver; for each case its name, and then its fault or ""; and last null.</summary>
    public static void Run(string group)
    {
        Say(TestDevices.Driver);
        Type type = TestDevices.Classes.Single(type => type.Name == group);
        foreach (MethodInfo test in type.GetMethods().Where(method => method.IsDefined(typeof(FactAttribute))))
        {
            IEnumerable<object?[]> rows = test.IsDefined(typeof(TheoryAttribute))
                ? test.GetCustomAttributes<DataAttribute>().SelectMany(data => data.GetData(test))
                : [[]];
            foreach (object?[] row in rows)
            {
                Say($"{test.Name}({string.Join(", ", row)})");
                Say(FaultOf(type, test, row));
            }
        }

        Say(null);
    }

    private static void Say(string? text) => Console.WriteLine(JsonValue.Create(text)?.ToJsonString() ?? "null");

    private static string FaultOf(Type type, MethodInfo test, object?[] row)
    {
        try
        {
            object? instance = Activator.CreateInstance(type);
            using (instance as IDisposable)
            {
                (test.Invoke(instance, ArgumentsFor(test.GetParameters(), row)) as Task)?.Wait();
            }

            return "";
        }
        catch (Exception error)
        {
            return $"{error.GetBaseException().GetType().Name}: {error.GetBaseException().Message}";
        }
    }

    /// <summary>A row may leave out optional arguments, and spell out a last one that is params.</summary>
    private static object?[] ArgumentsFor(ParameterInfo[] parameters, object?[] row)
    {
        int last = parameters.Length - 1;
        if (last >= 0 && parameters[last].IsDefined(typeof(ParamArrayAttribute)) && row.ElementAtOrDefault(last) is not Array)
        {
            var items = Array.CreateInstanceFromArrayType(parameters[last].ParameterType, row.Length - last);
            Array.Copy(row, last, items, 0, items.Length);
            return [.. row[..last], items];
        }

        return [.. row, .. parameters[row.Length..].Select(parameter => parameter.DefaultValue)];
    }
}
