using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>The sources that a plan takes from a <see cref="KeyValueCache"/>, after all its others.</summary>
/// <param name="Use">What the plan was made for.</param>
/// <param name="Steps">How many tokens a call adds to each row.</param>
/// <param name="MaxLength">The most that a row may have.</param>
/// <param name="LengthsSource">That of the rows' lengths before the call, as int64.</param>
/// <param name="Arrays">The keys, values and masks, in the order in which the model makes them.</param>
internal sealed record CacheLayout(CacheUse Use, int Steps, int MaxLength, int LengthsSource, (Spec Spec, int TimeAxis)[] Arrays)
{
    /// <summary>That of each row's last real token among the call's, as int64.</summary>
    public int LastTokensSource => LengthsSource + 1;

    public int FirstArraySource => LengthsSource + 2;
}
