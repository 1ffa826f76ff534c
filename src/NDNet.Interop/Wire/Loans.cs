using System.Collections.Concurrent;
using NDNet.Autograd;
using NDNet.Storage;

namespace NDNet.Interop;

/// <summary>
/// NumPy memory that .NET is using. Python keeps each array alive under a token, until the region over it has been
/// collected and the token handed back. Neither collector sees the other's memory, so loans count in the ledger.
/// </summary>
internal static unsafe class Loans
{
    private static readonly ConcurrentQueue<long> Ended = [];

    public static bool AreDue => !Ended.IsEmpty;

    /// <summary>
    /// Strides are in bytes, and multiples of the element's size. The weight is the memory that the loan keeps alive. A transient
    /// loan is ended by the prediction or step that reads it, and so needs no collection.
    /// </summary>
    public static NDarray Borrow(
        long token, byte* address, long weight, DType dtype, bool readOnly, ReadOnlySpan<long> lengths, ReadOnlySpan<long> strides,
        bool isTransient)
    {
        if (!isTransient)
        {
            Ledger.MakeRoom(weight);
        }

        var region = new Region(new Loan(token, address, weight)) { IsTransient = isTransient };
        var layout = Layout.Foreign(Shape.From(lengths), Array.ConvertAll(strides.ToArray(), stride => stride / dtype.Size()));
        return NDarray.Of(new Value(dtype, region, layout, readOnly || layout.Repeats));
    }

    /// <summary>Ends those of a call's arguments that were lent for it alone.</summary>
    public static void EndTransient(NDarray[] arguments) => Array.ForEach(arguments, array => array.Value.Region.ReleaseIfTransient());

    /// <summary>The tokens of the arrays that Python may let go of.</summary>
    /// <param name="collect">Whether to look for unreachable ones first.</param>
    public static List<long> Return(bool collect)
    {
        if (collect)
        {
            Ledger.Collect();
        }

        List<long> tokens = [];
        while (Ended.TryDequeue(out long token))
        {
            tokens.Add(token);
        }

        return tokens;
    }

    private sealed class Loan(long token, byte* address, long bytes) : Lease(address, bytes)
    {
        public override void Expose(Region region) => SpanScope.Hold(region);

        public override void End() => Ended.Enqueue(token);
    }
}
