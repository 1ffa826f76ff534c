namespace NDNet.Tests;

/// <summary>Calls of internal accessors, which tools/Strip turns into uses of their fields.</summary>
public sealed class AccessorTests
{
    [Fact]
    public void AnAccessorIsReachedThroughAReferenceToAGenericType()
    {
        var counter = new Clicks { Count = 3 };
        Assert.Equal(3, CountOf(ref counter));
    }

    private static int CountOf<T>(ref T counter)
        where T : Counter => counter.Count;

    private abstract class Counter
    {
        public int Count { get; set; }
    }

    private sealed class Clicks : Counter;
}
