using NDNet.Autograd;
using NDNet.Graphs;

namespace NDNet.Layers;

/// <summary>Gives a trace the data that it needs to go on, by running what has been traced so far as a plan.</summary>
internal interface IStages
{
    /// <summary>Whether the rest of the call is to run op by op.</summary>
    bool HasLeftPlans { get; }

    /// <summary>Ends a stage. Unless that leaves the plans, the trace can then fold the array that is read.</summary>
    /// <param name="trace">The call's.</param>
    /// <param name="read">What the rest depends on; null to leave the plans.</param>
    /// <param name="live">The stand-ins that the rest may use.</param>
    void Split(Trace trace, Value? read, IEnumerable<Value> live);

    /// <summary>Once the plans are left, what a stand-in holds. Anything else is given back as it is.</summary>
    Value Resolve(Value array);
}
