using NDNet.Ops;

namespace NDNet.Gpu;

/// <summary>Puts elementwise work in the place of a kernel's LOAD or STORE. The array itself is then no longer an argument.</summary>
internal static class JoinedCode
{
    /// <param name="launch">The kernel's launch.</param>
    /// <param name="parameter">The place of the array that it loads.</param>
    /// <param name="element">What the array would hold.</param>
    /// <param name="others">What is written along the way.</param>
    /// <param name="limits">The device's.</param>
    public static Launch Load(Launch launch, int parameter, Assignment element, Assignment[] others, DeviceLimits limits)
    {
        string name = launch.Kernel.Source.Parameters[parameter].Name, type = DeviceKernel.NameOf(element.To.DType);
        var code = new ElementCode($"{name}_in", element.To, others, element.Value, limits.HasFloat64);
        string function = $"FUNCTION {type} joined_{name}({Declarations(code, "idx i")})\n{{\n{code.Body}    return {code.Result};\n}}\n";
        return Join(launch, parameter, code, function, $"LOAD_{name}(i)", $"joined_{name}({Names(code, "i")})");
    }

    /// <param name="launch">The kernel's launch.</param>
    /// <param name="parameter">The place of the array that it stores.</param>
    /// <param name="result">That array, in the shape of the assignments.</param>
    /// <param name="assignments">What is written instead.</param>
    /// <param name="limits">The device's.</param>
    public static Launch Store(Launch launch, int parameter, Operand result, Assignment[] assignments, DeviceLimits limits)
    {
        string name = launch.Kernel.Source.Parameters[parameter].Name, type = DeviceKernel.NameOf(result.DType);
        var code = new ElementCode($"{name}_out", result, assignments, result: null, limits.HasFloat64);
        string function = $"FUNCTION void joined_{name}({Declarations(code, $"idx i, {type} value")})\n{{\n{code.Body}}}\n";
        return Join(launch, parameter, code, function, $"STORE_{name}(i, value)", $"joined_{name}({Names(code, "i, value")})");
    }

    private static string Declarations(ElementCode code, string first) => string.Join(", ", code.Declarations.Prepend(first));

    private static string Names(ElementCode code, string first) =>
        string.Join(", ", code.Parameters.Select(each => each.Name).Prepend(first));

    private static Launch Join(Launch launch, int parameter, ElementCode code, string function, string macro, string call)
    {
        KernelSource source = launch.Kernel.Source.Extend(code.Declarations, code.Libraries, function);
        object?[] arguments = [.. launch.Arguments, .. code.Parameters.Select(each => each.Argument)];
        arguments[parameter] = null;
        return new((launch.Kernel with { Source = source }).With(macro, call), launch.Grid, arguments, launch.Reach);
    }
}
