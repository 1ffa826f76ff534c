using System.Globalization;
using System.Text.RegularExpressions;
using NDNet.Layers;
using static NDNet.Tests.Layers.Models;

namespace NDNet.Tests.Layers;

/// <summary>A file is right at every length that it takes, although C#'s lengths are plain integers.</summary>
public sealed partial class AxisRangeTests
{
    private static readonly NDarray Positions = Wave([4096]);

    private static readonly Dictionary<string, Func<int, int>> Arithmetic = new()
    {
        ["quotient"] = n => n / 160,
        ["even"] = n => n / 2 * 2,
        ["padding"] = n => (8 - n % 8) % 8,
        ["minimum"] = n => Math.Min(n, 512),
        ["maximum"] = n => Math.Max(n - 100, 7),
        ["threshold"] = n => n > 3000 ? n / 3 : 5,
    };

    public static TheoryData<string> Functions => [.. Arithmetic.Keys];

    [Fact]
    public void ATableGivesTheGreatestLength()
    {
        var model = new Code((x, _, t) => (x + Positions.At(..t)).At(.., ^Math.Min(t, 2048)..));
        byte[] file = Save(model);
        var predictor = new Predictor(Load(file));
        AssertAgree(model, Load(file), (1, 2048), (2, 3000), (1, 4096));
        Assert.Equal(new AxisRange(null, 4096), predictor.AxisRanges["axis1"]);
        Assert.Contains("at most 4,096, got 4,097", Refusal(() => predictor.Run(Wave([1, 4097]))), StringComparison.Ordinal);
        Assert.Equal("2", new Forgery(file).Fields["ndnet.format"]);
    }

    [Fact]
    public void AFileWithoutLimitsIsOfFormat1() =>
        Assert.Equal("1", new Forgery(Save(new Code((x, n, t) => x.Reshape(n * t) / t))).Fields["ndnet.format"]);

    [Theory]
    [MemberData(nameof(Functions))]
    public void ArithmeticOnALengthIsSaved(string name)
    {
        var model = new Code((x, _, t) => x.At(.., ..Arithmetic[name](t)) + Arithmetic[name](t));
        int[] lengths = [19, 107, 108, 159, 160, 511, 513, 3000, 3001, 12_345];
        AssertAgree(model, Load(Save(model)), [.. lengths.Select(t => (2, t))]);
    }

    [Fact]
    public void AModelThatNeedsALeastLengthGetsIt()
    {
        var model = new Code((x, n, t) =>
            t < 400 ? throw new ArgumentException("Too short.") : ND.Ones<float>([n, (t - 400) / 64 + 1]) * x.At(.., ..1));
        Layer loaded = Load(Saved(model, new() { Example = [Wave([2, 1000])], DynamicAxes = [0, 1] }));
        AssertAgree(model, loaded, (1, 400), (3, 463), (3, 464), (2, 16_000));
        Assert.Contains("at least 400, got 399", Refusal(() => loaded.Forward(Wave([1, 399]))), StringComparison.Ordinal);
    }

    [Fact]
    public void ARefusalNamesTheLineAndARangeThatCuresIt()
    {
        var model = new Code((x, _, t) => t > 200 ? -x : x + 1);
        string message = Refusal(() => Save(model));
        Assert.Matches(@"AxisRangeTests\.cs:\d+, in the layer Code.*""axis1"": \(None, 200\)", message);
        Layer loaded = Load(Save(model, new Dictionary<string, AxisRange> { ["axis1"] = new(null, 200) }));
        AssertAgree(model, loaded, (3, 200));
        Assert.Contains("at most 200", Refusal(() => loaded.Forward(Wave([1, 201]))), StringComparison.Ordinal);
    }

    [Fact]
    public void RandomThresholdsAndArithmeticAreRightOrRefused()
    {
        const int Models = 28, Calls = 30;
        int answered = 0;
        for (int seed = 0; seed < Models; seed++)
        {
            var random = new Random(seed);
            int rows = random.Next(1, 40), steps = Length(random, 3000), divisor = Length(random, 500) + 1, cap = Length(random, 3000);
            Func<int, int, int>[] numbers =
            [
                (_, t) => t / divisor, (n, t) => (n * t + cap) / divisor, (_, t) => t % divisor, (_, t) => Math.Min(t, cap),
                (n, t) => Math.Max(n + t, cap), (n, t) => n > rows ? t : cap, (n, t) => n <= rows && t > steps ? 1 : 2,
            ];
            Func<int, int, bool>[] branches =
                [(_, _) => false, (_, t) => t > 1024 + steps, (n, t) => n == 1 && t > steps, (n, t) => n * (long)t > 9000L * rows];
            var (number, branch) = (numbers[seed % numbers.Length], branches[random.Next(branches.Length)]);
            bool hasTable = random.Next(2) == 0;
            var model = new Code((x, n, t) => (branch(n, t) ? -x : x) + (hasTable ? Positions.At(..t) : Positions.At(..1)) + number(n, t));

            // A branch must be cured by the advised ranges. A number that fits no formula is refused for good.
            byte[]? file = Unless(() => Save(model));
            string refusal = file is null ? Refusal(() => Save(model)) : "";
            if (refusal.Contains("not as a simple function", StringComparison.Ordinal))
            {
                continue;
            }

            Layer loaded = Load(file ?? Save(model, Advised(refusal)));
            for (int call = 0; call < Calls; call++)
            {
                int n = random.GetItems([1, rows, rows + 1, Length(random, 50)], 1)[0];
                int t = random.GetItems([steps, steps + 1, cap, cap + 1, divisor, Length(random, 6000), Length(random, 6000)], 1)[0];
                NDarray x = Wave([n, t]);
                if (Unless(() => loaded.Forward(x)) is { } actual)
                {
                    Assert.True(model.Forward(x).Floats().SequenceEqual(actual.Floats()), $"Seed {seed} is wrong at {x.Shape}.");
                    answered++;
                }
            }
        }

        // Refusing everything would be right too.
        Assert.InRange(answered, Models * Calls / 2, Models * Calls);

        static int Length(Random random, int greatest) => (int)Math.Pow(greatest, random.NextDouble());

        static T? Unless<T>(Func<T> refused)
            where T : class
        {
            try
            {
                return refused();
            }
            catch (ArgumentException)
            {
                return null;
            }
        }
    }

    [Fact]
    public void AnyIntegersThatFitAreTaken()
    {
        var model = new Embedding(5, 2);
        var predictor = new Predictor(Load(Saved(model, new() { Example = [ND.Array<sbyte>([1, 2])] })));
        NDarray ids = ND.Array<long>([0, 4]);
        Assert.Equal(model.Forward(ids).Floats(), predictor.Run(ids).Floats());
        Assert.Contains("cannot hold 257", Refusal(() => predictor.Run(ND.Array<long>([0, 257]))), StringComparison.Ordinal);
    }

    [Theory]
    [InlineData("ranges", """{"time": {"greatest": 9}}""", "which no input has")]
    [InlineData("ranges", """{"batch": {"greatest": 3}}""", "at most 3")]
    [InlineData("ranges", """{"batch": 3}""", "malformed")]
    [InlineData("conditions", """[{"less": [{"dim": [1, 0]}, 9]}]""", "no dynamic axis")]
    [InlineData("conditions", """[{"mod": [{"dim": [0, 0]}, 0]}]""", "expects lengths with batch % 0")]
    [InlineData("ranges", """{"batch": {"least": 3000000000}}""", "malformed")]
    [InlineData("ranges", """{"batch": {"least": 9, "greatest": 1}}""", "at least 9 and at most 1")]
    [InlineData("conditions", """[{"less": [{"floordiv": [-9223372036854775808, -1]}, 0]}]""", "expects lengths")]
    [InlineData("conditions", """[{"less": [{"floor": [{"div": [1, 0]}]}, 0]}]""", "expects lengths")]
    [InlineData("conditions", """[{"less": [1, 99999999999999999999]}]""", "malformed")]
    [InlineData("conditions", """[{"not": [[]]}, null]""", "malformed")]
    [InlineData("conditions", """[{"select": [1, 2]}]""", "not a function")]
    public void BadLimitsAreRefused(string field, string json, string message)
    {
        byte[] file = new Forgery(Save(new Identity())).With($"entries/0/{field}", json).Seal();
        Assert.Contains(message, Assert.Throws<InvalidDataException>(() => Load(file)).Message, StringComparison.Ordinal);
    }

    private static byte[] Save(Layer model, Dictionary<string, AxisRange>? ranges = null) =>
        Saved(model, new() { Example = [Wave([4, 8])], DynamicAxes = [0, 1], AxisRanges = ranges });

    private static Dictionary<string, AxisRange> Advised(string message)
    {
        return AdvisedRange().Matches(message)
            .ToDictionary(match => match.Groups[1].Value, match => new AxisRange(End(match.Groups[2]), End(match.Groups[3])));

        static int? End(Group text) => text.Value == "None" ? null : int.Parse(text.Value, CultureInfo.InvariantCulture);
    }

    [GeneratedRegex(@"""(\w+)"": \((\w+), (\w+)\)")]
    private static partial Regex AdvisedRange();

    private static string Refusal(Func<object> action) => Assert.Throws<ArgumentException>(action).Message;

    private static void AssertAgree(Layer model, Layer loaded, params (int Rows, int Steps)[] shapes) => Assert.All(
        shapes.Select(shape => Wave([shape.Rows, shape.Steps])), x => Assert.Equal(model.Forward(x).Floats(), loaded.Forward(x).Floats()));

    private sealed class Code(Func<NDarray, int, int, NDarray> function) : Layer
    {
        protected override NDarray Compute(NDarray x) => function(x, x.Shape[0], x.Shape[1]);
    }
}
