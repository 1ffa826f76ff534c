using NDNet.Autograd;

namespace NDNet.Layers;

/// <summary>The inputs and then the targets of one step.</summary>
internal sealed record Batch(Value[] Values, int Targets, string[]? Names)
{
    /// <summary>What a rank brings to a step once its own batches have run out.</summary>
    public static readonly Batch None = new([], 0, null);

    public int Rows => Values.Length == 0 ? 0 : Values[0].Shape[0];
}
