using NDNet.Autograd;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>The inputs and then the targets of one step. Any sample weights count as the last target.</summary>
internal sealed record Batch(Value[] Values, int Targets, string[]? Names, bool IsWeighted = false)
{
    /// <summary>What a rank brings to a step once its own batches have run out.</summary>
    public static readonly Batch None = new([], 0, null);

    /// <summary>As they were read, whatever takes a value's place later.</summary>
    private readonly Region[] _regions = Array.ConvertAll(Values, value => value.Region);

    public int Rows => Values.Length == 0 ? 0 : Values[0].Shape[0];

    /// <summary>What a measure is given, which is not the sample weights.</summary>
    public NDarray[] TargetArrays() => Array.ConvertAll(Values[^Targets..^(IsWeighted ? 1 : 0)], NDarray.Of);

    /// <summary>Gives back the memory gathered or lent for this batch alone. A user's code sees only stand-ins or copies.</summary>
    public void Release() => Array.ForEach(_regions, region => region.ReleaseIfTransient());
}
