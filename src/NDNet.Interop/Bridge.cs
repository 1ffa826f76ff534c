using System.Runtime.InteropServices;
using NDNet.Layers;
using NDNet.Storage;

namespace NDNet.Interop;

/// <summary>
/// Python's way in. Pythonnet hosts the runtime and calls <see cref="Connect"/>; after that, each call is one crossing
/// through a function pointer, which costs a fraction of a pythonnet call and leaves no Python object in .NET's care.
/// </summary>
public static unsafe class Bridge
{
    /// <summary>Exchanges the two function pointers that all calls go through.</summary>
    /// <param name="dispatch">Python's <c>int32 dispatch(int64 function, int64 arguments)</c>.</param>
    /// <returns>The address of <c>int64 invoke(int32 method, const char* request, int32 length)</c>.</returns>
    public static long Connect(long dispatch)
    {
        PythonFunction.Dispatch = (delegate* unmanaged<long, long, int>)dispatch;
        return (long)(delegate* unmanaged<int, byte*, int, long>)&Invoke;
    }

    /// <summary>The address of <c>int64 run(int64 route, int64 state, void** arrays)</c>, a way in with nothing to decode.</summary>
    public static long Shortcut() => (long)(delegate* unmanaged<long, long, byte**, long>)&RunRoute;

    /// <summary>The object behind a handle, for pythonnet to wrap.</summary>
    public static object Unwrap(long handle) => Handles.Get(handle);

    /// <summary>A new handle to an object that pythonnet holds.</summary>
    public static long Wrap(object target) => Handles.Add(target);

    /// <summary>Nothing may be thrown from here: the caller is not managed code.</summary>
    [UnmanagedCallersOnly]
    private static long Invoke(int method, byte* request, int length)
    {
        long reply;
        try
        {
            using var scope = SpanScope.Enter();
            reply = Call(Methods.Get(method), new(request, length));
        }
        catch (Exception error)
        {
            reply = ReplyWriter.Failure(error);
        }

        return Loans.AreDue ? reply | ReplyWriter.LoansDue : reply;
    }

    private static long Call(Methods member, ReadOnlySpan<byte> request)
    {
        try
        {
            object?[] arguments = new RequestReader(request, member.HasTransientLoans).Read();
            return ReplyWriter.Result(member.Invoke(arguments), arguments);
        }
        catch when (member.HasTransientLoans)
        {
            // The loans that the call would have ended are left to the ledger.
            Ledger.MakeRoom(0);
            throw;
        }
    }

    /// <summary>
    /// Returns zero, or a reply with a failure or with outputs that there was no room for. The state's handle is zero if there is none.
    /// </summary>
    [UnmanagedCallersOnly]
    private static long RunRoute(long route, long state, byte** arrays)
    {
        try
        {
            using var scope = SpanScope.Enter();
            object target = Handles.Get(route);
            if (target is StagedRoute staged)
            {
                return staged.Run(arrays) is { } unforeseen ? ReplyWriter.Pack(unforeseen) : 0;
            }

            ((IRoute)target).Run(arrays, state == 0 ? null : (StreamState)Handles.Get(state));
            return 0;
        }
        catch (Exception error)
        {
            return ReplyWriter.Failure(error);
        }
    }
}
