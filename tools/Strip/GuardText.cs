using Mono.Cecil;
using Mono.Cecil.Cil;
using Mono.Cecil.Rocks;

namespace NDNet.Tools;

/// <summary>Shortens the code that puts a failed guard's message together: one call appends a value and the literal after it.</summary>
internal sealed class GuardText(TypeDefinition runtime)
{
    public const string Handler = "NDNet.Diagnostics.Guard/Message";

    private MethodDefinition? _append;
    private MethodDefinition? _appendBoth;

    public static bool IsLiteral(Instruction load) => load.Operand is string && load.Next.Calls(Handler, "AppendLiteral");

    /// <summary>Makes the guard fetch this literal from the packed messages.</summary>
    public void Fetch(MethodDefinition method, Instruction load, int index)
    {
        _append ??= AddAppend((MethodReference)load.Next.Operand);
        Instruction? value = load.Previous.Previous;
        if (value.Calls(Handler, "AppendFormatted") && value.Previous.OpCode == OpCodes.Ldnull)
        {
            var formatted = (GenericInstanceMethod)value.Operand;
            _appendBoth ??= AddAppendBoth(formatted.ElementMethod, _append);
            value.Previous.Become(OpCodes.Ldc_I4, index);
            value.Operand = _appendBoth.Of(formatted.GenericArguments[0]);
            method.RemoveAfter(value, 3);
        }
        else
        {
            load.Become(OpCodes.Ldc_I4, index);
            load.Next.Operand = _append;
        }
    }

    /// <summary>Append(ref message, index)</summary>
    private MethodDefinition AddAppend(MethodReference appendLiteral)
    {
        MethodDefinition method = Declare(appendLiteral.DeclaringType);
        ILProcessor il = method.Body.GetILProcessor();
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Ldarg_1);
        il.Emit(OpCodes.Call, runtime.Method(nameof(StrippedRuntime.Message)));
        il.Emit(OpCodes.Call, appendLiteral);
        il.Emit(OpCodes.Ret);
        return method;
    }

    /// <summary>Append&lt;T&gt;(ref message, value, index)</summary>
    private MethodDefinition AddAppendBoth(MethodReference appendFormatted, MethodDefinition append)
    {
        MethodDefinition method = Declare(appendFormatted.DeclaringType);
        var type = new GenericParameter("T", method);
        method.GenericParameters.Add(type);
        method.Parameters.Insert(1, new(type));
        ILProcessor il = method.Body.GetILProcessor();
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Ldarg_1);
        il.Emit(OpCodes.Ldnull);
        il.Emit(OpCodes.Call, appendFormatted.Of(type));
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Ldarg_2);
        il.Emit(OpCodes.Call, append);
        il.Emit(OpCodes.Ret);
        return method;
    }

    private MethodDefinition Declare(TypeReference handler)
    {
        TypeSystem system = runtime.Module.TypeSystem;
        var method = new MethodDefinition("Append", MethodAttributes.Public | MethodAttributes.Static, system.Void)
        {
            NoInlining = true,
            Parameters = { new(handler.MakeByReferenceType()), new(system.Int32) },
        };
        runtime.Methods.Add(method);
        return method;
    }
}
