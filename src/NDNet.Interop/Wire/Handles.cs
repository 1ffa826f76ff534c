using System.Runtime.CompilerServices;
using NDNet.Storage;

namespace NDNet.Interop;

/// <summary>The objects that Python holds, by number. A number that is not in use is an error, and never a crash.</summary>
internal static class Handles
{
    private static readonly Lock Gate = new();
    private static readonly List<object?> Objects = [null];
    private static readonly Stack<int> Free = [];
    private static readonly ConditionalWeakTable<object, StrongBox<long>> Identities = [];
    private static long s_identities;

    public static long Add(object target)
    {
        lock (Gate)
        {
            if (Free.TryPop(out int handle))
            {
                Objects[handle] = target;
                return handle;
            }

            Objects.Add(target);
            return Objects.Count - 1;
        }
    }

    public static object Get(long handle)
    {
        lock (Gate)
        {
            return (handle >= 0 && handle < Objects.Count ? Objects[(int)handle] : null)
                ?? throw Errors.State($"The handle {handle} is not in use.");
        }
    }

    public static void Release(long handle)
    {
        lock (Gate)
        {
            if (handle < Objects.Count && Objects[(int)handle] is { } target)
            {
                if (target is NDarray { Value: { Aliasing.IsView: false, Owner: null, Tape.Producer: null } value })
                {
                    Ledger.Expect(value.Spec.Bytes);
                }

                (target as NumPyView)?.End();
                Objects[(int)handle] = null;
                Free.Push((int)handle);
            }
        }
    }

    /// <summary>A number that is the same for every handle to one object, so that Python can keep one wrapper for it.</summary>
    public static long IdentityOf(object target) =>
        Identities.GetValue(target, _ => new(Interlocked.Increment(ref s_identities))).Value;
}
