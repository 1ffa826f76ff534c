using NDNet.Layers;
using NDNet.Storage;

namespace NDNet.Tests.Hostile;

/// <summary>An error bears the name of the function that was called, and not that of a step within it.</summary>
public sealed class ErrorNameTests : IDisposable
{
    private readonly long _limit = Pool.Limit;

    public void Dispose() => Pool.Limit = _limit;

    [Fact]
    public void NoFunctionGivesTheNameOfAnother()
    {
        Pool.Limit = 1 << 20;
        var random = new Random(0);
        var recipes = new Recipes(random);
        SortedDictionary<string, string> faults = [];
        int errors = 0;
        foreach (Entry entry in Entry.All().Where(ComputesOnArrays))
        {
            for (int round = 0; round < 150; round++)
            {
                var parameters = entry.Method.GetParameters();
                Recipe[] arguments = [.. entry.Parameters.Select((type, i) => parameters[i].IsOptional && random.Next(2) == 0
                    ? new Recipe("default", () => parameters[i].DefaultValue)
                    : recipes.Draw(type, hostile: random.Next(5) == 0))];
                if (ErrorOf(entry, arguments) is { } message)
                {
                    errors++;
                    if (message.Split(": ") is [var title, _, ..] && !title.Contains(' ') && !IsNameOf(entry, title))
                    {
                        faults.TryAdd($"{entry.Method.Name} as {title}", message);
                    }
                }
            }
        }

        Assert.True(errors > 1000);
        Assert.True(faults.Count == 0, string.Join('\n', faults));
    }

    [Fact]
    public void TheRarerWaysThroughAFunctionGiveItsName()
    {
        NDarray<bool> flags = ND.Equal(ND.Zeros([2]), 0), room = ND.Equal(ND.Zeros([3]), 0);
        NDarray signed = ND.Zeros([2], DType.Int8), unsigned = ND.Zeros([2], DType.UInt64);
        Assert.StartsWith("bitwise_invert: ", Assert.Throws<ArgumentException>(() => flags.BitwiseInvert(room)).Message);
        Assert.StartsWith("equal: ", Assert.Throws<ArgumentException>(() => ND.Equal(signed, unsigned, room)).Message);
    }

    private static bool ComputesOnArrays(Entry entry) =>
        (entry.Owner == typeof(ND) || entry.Owner == typeof(Losses)) && entry.Method is { IsStatic: true, IsSpecialName: false }
        && !entry.Parameters.Any(type => type.IsSubclassOf(typeof(Delegate)))
        && entry.Method.Name is not (nameof(ND.Seed) or nameof(ND.NoGrad))

        // These two are what the indexers call, so their errors speak of an index or a slice.
        && entry.Method.Name is not (nameof(ND.At) or nameof(ND.SetAt));

    private static bool IsNameOf(Entry entry, string title) =>
        entry.Method.Name.Equals(title.Replace("_", "", StringComparison.Ordinal), StringComparison.OrdinalIgnoreCase);

    private static string? ErrorOf(Entry entry, Recipe[] recipes)
    {
        object?[] arguments = [];
        bool isMade = Record.Exception(() => arguments = Array.ConvertAll(recipes, recipe => recipe.Make())) is null;
        return isMade && Record.Exception(() => entry.Invoke(arguments)) is ArgumentException error ? error.Message : null;
    }
}
