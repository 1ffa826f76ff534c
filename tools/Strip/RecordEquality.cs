using Mono.Cecil;
using Mono.Cecil.Cil;

namespace NDNet.Tools;

/// <summary>Shortens the Equals and GetHashCode that the compiler gives a record. The JIT inlines what they then call.</summary>
internal static class RecordEquality
{
    private const string Comparer = "System.Collections.Generic.EqualityComparer`1";

    public static void Shorten(TypeDefinition runtime)
    {
        foreach (MethodDefinition method in runtime.Module.Methods().Where(IsGeneratedEquality))
        {
            DropContract(method);
            while (method.Code().FirstOrDefault(instruction => instruction.Calls(Comparer, "get_Default")) is { } start)
            {
                DropComparer(method, start, runtime);
            }
        }
    }

    private static bool IsGeneratedEquality(MethodDefinition method) => method.Name is "Equals" or "GetHashCode" && method.IsGenerated();

    /// <summary>A private EqualityContract is that of a sealed record with no base, so it is the same in all that are compared.</summary>
    private static void DropContract(MethodDefinition method)
    {
        if (method.Code().FirstOrDefault(IsPrivateContract) is not { Previous: var self })
        {
            return;
        }

        if (self.Previous.Calls(Comparer, "get_Default"))
        {
            // EqualityComparer<Type>.Default.GetHashCode(EqualityContract)
            self.Previous.Become(OpCodes.Ldc_I4_0);
            method.RemoveAfter(self.Previous, 3);
        }
        else
        {
            // EqualityContract == other.EqualityContract
            self.Become(OpCodes.Ldc_I4_1);
            method.RemoveAfter(self, 4);
        }
    }

    private static bool IsPrivateContract(Instruction call) =>
        call.Operand is MethodReference { Name: "get_EqualityContract" } contract && contract.Resolve().IsPrivate;

    /// <summary>From <paramref name="start"/>, the code loads a comparer, then one field or two, and calls the comparer.</summary>
    private static void DropComparer(MethodDefinition method, Instruction start, TypeDefinition runtime)
    {
        TypeReference type = ((GenericInstanceType)((MethodReference)start.Operand).DeclaringType).GenericArguments[0];
        Instruction call = method.Code().SkipWhile(instruction => instruction != start).First(next => next.Calls(Comparer, method.Name));
        if (method.Name == "Equals")
        {
            start.Become(start.Next.OpCode, start.Next.Operand);
            method.RemoveAfter(start, 1);
            call.Become(OpCodes.Call, runtime.Method(nameof(StrippedRuntime.Equal)).Of(type));
            return;
        }

        call.Become(OpCodes.Call, runtime.Method(nameof(StrippedRuntime.Hash)).Of(type));
        if (start.Previous?.Previous is { Operand: StrippedRuntime.HashFactor } factor)
        {
            // Hash multiplies and adds by itself.
            method.RemoveAfter(factor.Previous, 3);
            method.RemoveAfter(call, 1);
        }
        else
        {
            start.Become(OpCodes.Ldc_I4_0);
        }
    }
}
