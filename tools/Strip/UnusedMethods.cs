using Mono.Cecil;

namespace NDNet.Tools;

/// <summary>Drops the internal methods that nothing calls: most of those that records are given, and those that serve Python.</summary>
internal static class UnusedMethods
{
    public static void Remove(TypeDefinition[] types)
    {
        HashSet<string> own = [.. types.Select(type => type.FullName)];
        HashSet<MethodDefinition> used = [.. types.SelectMany(type => type.Methods).Where(IsRoot)];
        Stack<MethodDefinition> pending = new(used);
        while (pending.TryPop(out MethodDefinition? caller))
        {
            foreach (MethodReference callee in caller.Operands().OfType<MethodReference>().Where(IsOwn))
            {
                MethodDefinition method = callee.Resolve() ?? throw new MissingMethodException(callee.FullName);
                if (used.Add(method))
                {
                    pending.Push(method);
                }
            }
        }

        foreach (TypeDefinition type in types)
        {
            type.Methods.RemoveAll(method => !used.Contains(method));
        }

        bool IsOwn(MethodReference method) => !method.DeclaringType.IsArray && own.Contains(method.DeclaringType.GetElementType().FullName);
    }

    /// <summary>Whether users or the runtime may call it, or a property that users see lists it.</summary>
    private static bool IsRoot(MethodDefinition method) =>
        method.IsVisible() || method.IsVirtual || method.HasOverrides || method.IsRuntime || method == method.Module.EntryPoint
        || (method.IsConstructor && (!method.HasParameters || method.DeclaringType.BaseType.FullName == "System.Attribute"))
        || method.DeclaringType.Properties.Any(property => property.GetMethod == method || property.SetMethod == method);
}
