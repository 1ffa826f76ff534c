namespace NDNet.Autograd;

/// <summary>What a stand-in has in place of memory: the trace that it belongs to, and its number in that trace's graph.</summary>
internal readonly record struct Symbol(Recorder Recorder, int Id);
