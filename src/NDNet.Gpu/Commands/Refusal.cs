using NDNet.Ops;

namespace NDNet.Gpu;

/// <summary>The argument for a kernel's Check: it makes the exception from the value that the kernel refused.</summary>
internal sealed record Refusal(Func<long, Exception> Error)
{
    /// <summary>The op whose name goes in front.</summary>
    private Op? Origin { get; init; }

    /// <summary>For a kernel that calls refuse_real.</summary>
    public static Refusal OfReal(Func<double, Exception> error) => new(bits => error(BitConverter.Int64BitsToDouble(bits)));

    /// <summary>Says which op it is for, unless that is known already.</summary>
    public Refusal From(Op? origin) => this with { Origin = Origin ?? origin };

    public Exception For(long value) => Error(value) switch
    {
        ArgumentException error when Origin is not null => Errors.In(Origin.Title, error),
        var error => error,
    };
}
