using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Autograd;

/// <summary>While one is current on a thread, ops there are recorded and run no kernel.</summary>
/// <param name="outer">The recorder of the graph that this one records a subgraph of, if any.</param>
internal abstract class Recorder(Recorder? outer)
{
    private int? _thread = Environment.CurrentManagedThreadId;
    private UntraceableException? _refusal;

    public static Recorder? Current => OpContext.Current.Recorder;

    public Recorder? Outer => outer;

    public Recorder Outermost => outer?.Outermost ?? this;

    public BufferWrites BufferWrites { get; } = outer?.BufferWrites ?? new();

    /// <summary>Those that a later refusal may cite, in order. A layer names itself in the ones that its call added.</summary>
    public List<Place> Places { get; } = outer?.Places ?? [];

    /// <summary>Whether it records as a file does: a derivative as one node, and a narrow weight as plain floats.</summary>
    public bool IsForFile { get; set; } = outer?.IsForFile ?? false;

    /// <summary>Whether this thread is inside the code that is being recorded, though perhaps in another context for now.</summary>
    public bool IsOpen => _thread == Environment.CurrentManagedThreadId;

    /// <summary>Whether the code that is being recorded is still running, on some thread.</summary>
    public bool IsRunning => _thread is not null;

    /// <summary>Why the code could not be recorded. It is kept here too, in case that code swallows the exception.</summary>
    public UntraceableException? Refusal => Outermost._refusal;

    /// <summary>Makes a recorder current until the result is disposed; with null, ops run at once again.</summary>
    public static OpContext.Scope Use(Recorder? recorder)
    {
        OpContext context = OpContext.Current;
        return (context.Recorder == recorder ? context : context with { Recorder = recorder }).Enter();
    }

    public abstract Value[] Record(Op op, Attributes attributes, Value[] inputs, Spec[] outputs);

    /// <param name="reason">What the code did, as a clause that starts with "it".</param>
    /// <param name="place">Where it did that, if not just now.</param>
    public UntraceableException Refuse(string reason, Place? place = null) => Outermost._refusal ??= new(reason, place ?? new());

    /// <summary>For a thread that has been handed a stand-in.</summary>
    public UntraceableException RefuseThread()
    {
        UntraceableException refusal = Refuse("it hands arrays to other threads (call the layers on the thread that called the model)");
        refusal.UsesThreads = true;
        return refusal;
    }

    /// <summary>To be called once the recorded code has returned.</summary>
    protected void Close() => _thread = null;
}

/// <summary>Where code did something, as far as that is known.</summary>
internal sealed class Place
{
    /// <summary>The line of the user's Python code.</summary>
    public string? Line { get; set; }

    /// <summary>The innermost layer that was running.</summary>
    public string? Layer { get; set; }
}

/// <summary>Code did something that a graph cannot express.</summary>
internal sealed class UntraceableException(string reason, Place place) : InvalidOperationException
{
    public override string Message => $"The computation cannot be traced: {Reason}.";

    /// <summary>What the code did, and where, as far as that is known.</summary>
    public string Reason => SourceLine.Cite(reason, place.Line, place.Layer);

    public Place Place => place;

    /// <summary>Whether the code was seen to work on several threads, which then need the call's context.</summary>
    public bool UsesThreads { get; set; }

    /// <summary>Whether it is a stored graph that could have gone on, given the data of an array.</summary>
    public bool NeedsData { get; set; }
}
