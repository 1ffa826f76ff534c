using System.Globalization;
using NDNet.Graphs;
using NDNet.Kernels;
using NDNet.Layers;
using NDNet.Ops;
using static NDNet.Tests.Layers.Models;

namespace NDNet.Tests.Layers;

/// <summary>Kernels trust each op's checks, so whatever a file gets past those must run soundly. See also ForgedSubgraphTests.</summary>
public class ForgedNodeTests
{
    /// <summary>For each input and attribute of an op, and a few of its uses. Set NDNET_MUTATIONS for a longer search.</summary>
    private static readonly int Rounds =
        int.Parse(Environment.GetEnvironmentVariable("NDNET_MUTATIONS") ?? "8", CultureInfo.InvariantCulture);

    [Fact]
    public void EveryOpRefusesAMutationOrRunsItAlikeEagerlyAndInAPlan()
    {
        ForgedNode[] uses = [.. Fixtures.All.Concat(LargeEnoughForFastPaths()).SelectMany(Uses)];
        var known = uses.SelectMany(use => use.Attributes.Items).DistinctBy(item => (item.Name, item.Value as string))
            .ToLookup(item => item.Name, item => item.Value);
        var random = new Random(1);
        List<string> faults = [];
        IEnumerable<Op> ops = OpCatalogue.Stored.Values.Where(op => !op.IsVariadic && !DynamicOps.Has(op));
        foreach (Op op in ops.OrderBy(op => op.Name, StringComparer.Ordinal))
        {
            ForgedNode[] own = [.. uses.Where(use => use.Op == op).DistinctBy(use => use.ToString())];
            Assert.True(own.Length > 0, $"No fixture has '{op.Name}'. Run support.format_fixtures in tests/python.");
            int rounds = Rounds * (Math.Min(own.Length, 4) + own[0].Inputs.Length + own[0].Attributes.Items.Count), ran = 0;
            for (int round = 0; round < rounds || (ran == 0 && round < 10 * rounds); round++)
            {
                ForgedNode node = own[random.Next(own.Length)].Mutated(random, known);
                while (random.Next(2) == 0 && node.Outputs() is not null)
                {
                    node = node.Mutated(random, known);
                }

                if (Record.Exception(() => ran += Runs(node, random) ? 1 : 0) is { } error)
                {
                    faults.Add($"{node}: {string.Join('\n', error.ToString().Split('\n').Take(6))}");
                }
            }

            Assert.True(ran > 0, $"No mutation of '{op.Name}' reached its kernels. {faults.LastOrDefault()}");
        }

        Assert.True(faults.Count == 0, string.Join("\n\n", faults));
    }

    /// <summary>Winograd's convolution, the depthwise one, and a product that is cut along its depth.</summary>
    private static IEnumerable<StoredModel> LargeEnoughForFastPaths()
    {
        var model = new Sequential(
            new Conv2D(16, 16, 3, new() { Padding = 1 }), new ConvTranspose2D(16, 16, 3), new Conv2D(16, 16, 3, new() { Groups = 16 }),
            new Flatten(), new Dense(16 * 16 * 16, 2, bias: false));
        yield return StoredModel.Of(Load(Saved(model, new() { Example = [Wave([2, 16, 16, 16])], DynamicAxes = [] })))!;
    }

    private static IEnumerable<ForgedNode> Uses(StoredModel model) =>
        from training in (bool[])[false, true]
        where !model.Entry("forward").IsDynamic
        let graph = ModelTrace.Of(model.Root, new([]), model.ExampleSpecs(model.Entry("forward")), training).Graph
        from node in graph.Nodes
        where !node.Op.IsVariadic
        select new ForgedNode(node.Op, node.Attributes, Array.ConvertAll(node.Inputs, id => graph.Specs[id]));

    private static bool Runs(ForgedNode node, Random random)
    {
        var (file, input) = node.Seal(random);
        if (Try<Layer, InvalidDataException>(() => Load(file)) is not { } model)
        {
            return false;
        }

        // What is valid may still be too large for a test.
        Graph graph = ModelTrace.Of(model, new([]), [input.Value.Spec], training: false).Graph;
        if (graph.Specs.Any(spec => spec.Shape.Size > 100_000 || spec.Shape.Any(length => length > 100_000))
            || Try<Plan, ArgumentException>(() => Cpu.CpuBackend.Instance.CreateCompiler().Compile(graph)) is { ArenaBytes: > 1 << 24 })
        {
            return false;
        }

        NDarray? planned = Try<NDarray, ArgumentException>(() => NDNet.Layers.Samples.Predict(model, new([input]))[0]);
        using Generator.Scope generator = new Generator(0).Use();
        NDarray? eager = Try<NDarray, ArgumentException>(() => model.Forward(input));
        Assert.Equal(eager?.Value.Spec, planned?.Value.Spec);
        if (eager is null)
        {
            return false;
        }

        Assert.Equal(eager.AsType<double>().ToArray(), planned!.AsType<double>().ToArray(), Close);
        bool vast = node.Attributes.Items.Any(item => item.Value is long[] list && list.Any(number => number >= 1 << 30));
        if (eager.RequiresGrad && IsCompleteQrOfTallMatrices(node))
        {
            Assert.Contains("Use mode 'reduced'", Assert.Throws<InvalidOperationException>(() => eager.Sum().Backward()).Message);
        }
        else if (eager.RequiresGrad && !vast)
        {
            eager.Sum().Backward();
            var trainer = new Trainer(model, (y, _) => y.Sum(), new SGD(model.Parameters()));

            // The only parameter may be a tolerance, which has no gradient.
            bool canLearn = model.Parameters().Any(parameter => parameter.Grad is not null);
            Exception? error = Record.Exception(() => trainer.Step(input, input));
            Assert.True(canLearn ? error is null or ArithmeticException : error is ArgumentException, error?.ToString());
        }

        return true;

        static bool Close(double a, double b) => a.Equals(b) || Math.Abs(a - b) <= 1e-4 * Math.Max(1, Math.Abs(a));
    }

    /// <summary>The further columns of Q are not unique, so they have no gradient.</summary>
    private static bool IsCompleteQrOfTallMatrices(ForgedNode node) =>
        node.Op == LinalgOps.Qr && node.Attributes.Flag("complete") && node.Inputs[0].Shape[^2] > node.Inputs[0].Shape[^1];

    private static TResult? Try<TResult, TRefusal>(Func<TResult> action)
        where TResult : class
        where TRefusal : Exception
    {
        try
        {
            return action();
        }
        catch (TRefusal)
        {
            return null;
        }
    }
}
