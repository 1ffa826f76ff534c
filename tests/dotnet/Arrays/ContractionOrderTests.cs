using NDNet.Ops;

namespace NDNet.Tests;

public class ContractionOrderTests
{
    private const int Labels = 8;

    private delegate IEnumerable<(int First, int Second)> Choices(ulong[] factors);

    [Fact]
    public void NoOrderTakesFewerMultiplications()
    {
        var random = new Random(0);
        for (int trial = 0; trial < 100; trial++)
        {
            int[] lengths = random.GetItems([2, 3, 7, 20], Labels);
            ulong[] factors = [.. Enumerable.Range(0, random.Next(2, 7)).Select(_ => SomeLabels())];
            var order = new ContractionOrder(lengths, SomeLabels());

            // As in an einsum, a label that only one factor has is summed away first.
            factors = [.. factors.Select((factor, i) => factor & order.NeededBeyond(factors, i, i))];
            Assert.Equal(Cheapest(factors, AllPairs), Cheapest(factors, rest => [order.NextPair(rest)]));

            long Cheapest(ulong[] rest, Choices choices) => rest.Length == 1 ? 0 : choices(rest).Min(pair =>
            {
                ulong both = rest[pair.First] | rest[pair.Second], product = both & order.NeededBeyond(rest, pair.First, pair.Second);
                long multiplications = lengths.Where((_, label) => (both >> label & 1) != 0).Aggregate(1L, (size, n) => size * n);
                return multiplications + Cheapest([product, .. rest.Where((_, i) => i != pair.First && i != pair.Second)], choices);
            });
        }

        ulong SomeLabels() => (ulong)(random.Next(1 << Labels) & random.Next(1 << Labels));
    }

    private static IEnumerable<(int First, int Second)> AllPairs(ulong[] factors) =>
        Enumerable.Range(0, factors.Length).SelectMany(second => Enumerable.Range(0, second).Select(first => (first, second)));
}
