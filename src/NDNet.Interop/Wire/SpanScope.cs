using System.Diagnostics;
using NDNet.Storage;

namespace NDNet.Interop;

/// <summary>
/// One call through the <see cref="Bridge"/>. A span lives on the stack and does not keep its region alive, so the call holds
/// each lent region that was exposed during it, and lets go when it returns.
/// </summary>
internal readonly struct SpanScope : IDisposable
{
    /// <summary>What the thread's innermost call holds. Outside any call: what C# that pythonnet called has exposed.</summary>
    [ThreadStatic]
    private static HashSet<Region>? t_held;

    [ThreadStatic]
    private static bool t_isOpen;

    private readonly HashSet<Region>? _outerHeld;
    private readonly bool _isNested;

    private SpanScope(HashSet<Region>? outerHeld, bool isNested)
    {
        _outerHeld = outerHeld;
        _isNested = isNested;
    }

    public static SpanScope Enter()
    {
        if (!t_isOpen && t_held is not null && HasPythonnetReturned())
        {
            t_held = null;
        }

        var scope = new SpanScope(t_held, t_isOpen);
        t_held = null;
        t_isOpen = true;
        return scope;
    }

    public static void Hold(Region region)
    {
        t_held ??= [];
        t_held.Add(region);
    }

    public void Dispose()
    {
        t_held = _outerHeld;
        t_isOpen = _isNested;
    }

    /// <summary>
    /// Pythonnet announces neither the end of its calls nor its callbacks into Python, so no scope can be put around them. They
    /// are certainly over if no managed code at all lies beneath this call.
    /// </summary>
    private static bool HasPythonnetReturned() => new StackTrace().GetFrames()[^1].GetMethod()?.DeclaringType == typeof(Bridge);
}
