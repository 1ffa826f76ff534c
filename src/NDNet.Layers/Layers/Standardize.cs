using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>y = (x − mean) / std, with fixed values: preprocessing that is saved with the model.</summary>
public sealed class Standardize : Layer
{
    /// <param name="mean">Broadcast against the input: (C, 1, 1) for one value to each channel of images.</param>
    /// <param name="std">Positive, and broadcast likewise.</param>
    public Standardize(NDarray mean, NDarray std)
    {
        ArgumentNullException.ThrowIfNull(mean);
        ArgumentNullException.ThrowIfNull(std);
        AddBuffer("mean", DefaultInit.Given(Kind, "mean", mean, "finite", _ => true));
        AddBuffer("std", DefaultInit.Given(Kind, "std", std, "finite and positive (use 1 for a constant feature)", value => value > 0));
    }

    /// <summary>A buffer: it is saved, and never trained.</summary>
    public NDarray Mean => State("mean");

    /// <inheritdoc cref="Mean"/>
    public NDarray Std => State("std");

    internal override bool IsBuiltIn => true;

    /// <inheritdoc/>
    protected override NDarray Compute(NDarray x)
    {
        Require(
            Axes.Broadcasts(Mean.Shape, x.Shape) && Axes.Broadcasts(Std.Shape, x.Shape),
            $"Standardize: mean {Mean.Shape} and std {Std.Shape} must broadcast to the input's shape, "
            + $"got {x.Shape}.{(x.Rank == 4 ? " For one value to each channel, give them the shape (C, 1, 1)." : "")}");
        return (x.AsType(Mean.DType) - Mean) / Std;
    }
}
