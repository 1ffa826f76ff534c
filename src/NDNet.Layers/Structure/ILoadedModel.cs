using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>What a model knows about itself because it came from a file.</summary>
internal interface ILoadedModel
{
    /// <summary>As JSON.</summary>
    string Metadata { get; }

    /// <summary>An entry point's signature as the model stands now: a replaced head changes the outputs.</summary>
    (IReadOnlyList<ArraySignature> Inputs, IReadOnlyList<ArraySignature> Outputs) Describe(string method);

    /// <summary>For those of an entry point's dynamic axes that have one.</summary>
    IReadOnlyDictionary<string, AxisRange> AxisRanges(string method);

    /// <summary>
    /// A model of its own over a snapshot of the weights, which keeps nothing of this one alive. Null if a layer or an array has been
    /// replaced, so that the file no longer describes it.
    /// </summary>
    Layer? Duplicate();

    /// <summary>Inputs that an entry point is known to take.</summary>
    Spec[] ExampleSpecs(string method);
}
