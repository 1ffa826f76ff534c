using System.Globalization;
using System.Text.Json.Nodes;
using NDNet.Layers;
using static NDNet.Tests.Layers.Models;

namespace NDNet.Tests.Layers;

/// <summary>A file's subgraphs are checked as strictly as the rest of it.</summary>
public class ForgedSubgraphTests
{
    private const string Graph = "entries/0/graph";

    private static readonly NDarray X = Wave([5, 4]) + 1;

    /// <summary>
    /// Value 0 is the input, and 1 a bool. Node 1 is a cond, with result 2, whose branches are node 2 and nothing. Node 3 is a
    /// loop, with result 4: its condition, on 5, is node 4, and its body, on 7, is node 5.
    /// </summary>
    private static readonly string[] Nodes =
    [
        True("[1]"),
        Node("cond", "[1]", "[2]", Subgraph("then", "[]", 3, "[3]"), Subgraph("else", "[]", 3, "[0]")),
        Node("exp", "[0]", "[3]"),
        Node("while_loop", "[2]", "[4]", Subgraph("condition", "[5]", 5, "[6]"), Subgraph("body", "[7]", 6, "[8]")),
        True("[6]"),
        Node("abs", "[7]", "[8]"),
    ];

    [Fact]
    public void ALoopThatNeverEndsStillLoads()
    {
        Layer model = Load(Forged(Nodes, output: 4).Seal());
        Assert.Equal([5, 4], new Predictor(model).Outputs[0].Axes.Select(axis => axis.Length));

        Layer bounded = Load(Forged(Nodes, output: 4).With($"{Graph}/nodes/3/attributes", """{"max_iterations": 3}""").Seal());
        Assert.Equal(ND.Exp(X).Floats(), new Predictor(bounded).Run(X).Floats());
    }

    [Theory]
    [InlineData("while_loop")]
    [InlineData("loop")]
    public void ALoopThatNeverEndsCanBeCancelled(string op)
    {
        var predictor = new Predictor(Load(Forged(Nodes, output: 4).With($"{Graph}/nodes/3/op", $"\"{op}\"").Seal()));
        for (int call = 0; call < 2; call++)
        {
            using var soon = new CancellationTokenSource(TimeSpan.FromMilliseconds(200));
            Assert.Equal(soon.Token, Assert.Throws<OperationCanceledException>(() => predictor.Run(X, soon.Token)).CancellationToken);
        }

        // The token is not left behind on the thread.
        Layer bounded = Load(Forged(Nodes, output: 4).With($"{Graph}/nodes/3/attributes", """{"max_iterations": 3}""").Seal());
        Assert.Equal(ND.Exp(X).Floats(), new Predictor(bounded).Run(X).Floats());
    }

    [Theory]
    [InlineData("nodes/1/subgraphs", "null", "lacks a field 'subgraphs'")]
    [InlineData("nodes/1/subgraphs", "[]", "does not have the subgraphs")]
    [InlineData("nodes/1/subgraphs/0/role", "\"else\"", "does not have the subgraphs")]
    [InlineData("nodes/1/subgraphs/0/end", "1", "do not lie within")]
    [InlineData("nodes/1/subgraphs/1/end", "2", "do not lie within")]
    [InlineData("nodes/3/subgraphs/1/end", "7", "do not lie within")]
    [InlineData("nodes/1/subgraphs/1/outputs", "[3]", "value 3 outside the subgraph")]
    [InlineData("nodes/1/subgraphs/1/outputs", "[2]", "value 2 before anything makes it")]
    [InlineData("nodes/1/subgraphs/1/outputs", "[0, 0]", "the false branch returns 2")]
    [InlineData("nodes/1/subgraphs/1/outputs", "[1]", "must agree in shape and dtype")]
    [InlineData("nodes/1/inputs", "[0]", "must be a bool")]
    [InlineData("nodes/1/inputs", "[]", "wrong number of inputs")]
    [InlineData("nodes/2/inputs", "[2]", "value 2 before anything makes it")]
    [InlineData("nodes/3/inputs", "[3]", "value 3 outside the subgraph")]
    [InlineData("nodes/3/inputs", "[2, 2]", "takes 1 inputs, not 2")]
    [InlineData("nodes/3/subgraphs/0/inputs", "[4]", "not numbered in order")]
    [InlineData("nodes/3/subgraphs/0/outputs", "[]", "must return one bool")]
    [InlineData("nodes/3/subgraphs/1/outputs", "[1]", "must keep its shape and dtype")]
    [InlineData("nodes/3/attributes", """{"max_iterations": -1}""", "must not be negative")]
    [InlineData("nodes/3/attributes", """{"max_iterations": {"dim": [3, 0]}}""", "an array from outside it")]
    [InlineData("nodes/5/inputs", "[5]", "value 5 outside the subgraph")]
    [InlineData("calls/0/outputs", "[8]", "value 8 outside the subgraph")]
    public void AFaultIsNamed(string path, string json, string message) => Assert.Contains(
        message,
        Assert.Throws<InvalidDataException>(() => Load(Forged(Nodes, output: 4).With($"{Graph}/{path}", json).Seal())).Message,
        StringComparison.Ordinal);

    [Theory]
    [InlineData(1, 2)]
    [InlineData(2, 6)]
    [InlineData(4, 6)]
    [InlineData(5, 5)]
    public void ACallMayNotCrossTheEdgeOfASubgraph(int start, int end)
    {
        Forgery forgery = Forged(Nodes, output: 4);
        forgery.Description["entries"]![0]!["graph"]!["calls"]!.AsArray().Add(JsonNode.Parse(Call(1, start, end, 0)));
        Assert.Contains("whole nodes", Assert.Throws<InvalidDataException>(() => Load(forgery.Seal())).Message, StringComparison.Ordinal);
    }

    [Fact]
    public void NestingHasALimit()
    {
        Assert.Equal(X.Floats(), new Predictor(Load(Nested(32))).Run(X).Floats());
        Assert.Contains("32 deep", Assert.Throws<InvalidDataException>(() => Load(Nested(10_000))).Message, StringComparison.Ordinal);

        static byte[] Nested(int depth) => Forged(
            [
                Nodes[0], .. Enumerable.Range(1, depth).Select(level => Node(
                    "cond", "[1]", $"[{level + 1}]",
                    Subgraph("then", "[]", depth + 1, level < depth ? $"[{level + 2}]" : "[0]"), Subgraph("else", "[]", depth + 1, "[0]"))),
            ],
            output: 2).Seal();
    }

    /// <summary>Any number that says how a real model's nodes connect is changed. Set NDNET_MUTATIONS for a longer search.</summary>
    [Fact]
    public void AMutationIsRefusedOrRunsAlikeEagerlyAndInAPlan()
    {
        byte[] file = Saved(new Refiner(), new() { Example = [X], StoreSample = false });
        int rounds = 100 * int.Parse(Environment.GetEnvironmentVariable("NDNET_MUTATIONS") ?? "8", CultureInfo.InvariantCulture), ran = 0;
        var random = new Random(1);
        for (int round = 0; round < rounds; round++)
        {
            var forgery = new Forgery(file);
            JsonNode graph = forgery.Description["entries"]![0]!["graph"]!;
            graph["nodes"]!.AsArray().Single(node => (string?)node!["op"] == "while_loop")!["attributes"]!["max_iterations"] = 5;
            JsonValue number = random.GetItems([.. Numbers(graph)], 1)[0];
            number.ReplaceWith(Math.Max((int)number + random.Next(-6, 7), 0));
            Layer? model = null;
            Exception? refusal = Record.Exception(() => model = Load(forgery.Seal()));
            Assert.True(refusal is null or InvalidDataException, $"{refusal}\n{graph.ToJsonString()}");
            foreach (NDarray x in model is null ? [] : (NDarray[])[X, -X])
            {
                Assert.Equal(model!.Forward(x).Floats(), new Predictor(model).Run(x).Floats(), (a, b) => Math.Abs(a - b) < 1e-5);
                var trainer = new Trainer(model, (y, _) => y.Sum(), new SGD(model.Parameters()));
                Exception? error = Record.Exception(() => trainer.Step(x, x));
                Assert.True(error?.Message.Contains("depends on none", StringComparison.Ordinal) ?? true, error?.ToString());
                ran++;
            }
        }

        Assert.InRange(ran, rounds / 20, rounds);

        static IEnumerable<JsonValue> Numbers(JsonNode? json) => json switch
        {
            JsonObject fields => fields.ExceptBy(["attributes", "version"], field => field.Key).SelectMany(field => Numbers(field.Value)),
            JsonArray items => items.SelectMany(Numbers),
            JsonValue value when value.TryGetValue(out int _) => [value],
            _ => [],
        };
    }

    private static Forgery Forged(string[] nodes, int output) =>
        new Forgery(Saved(new Identity(), new() { Example = [X], DynamicAxes = [], StoreSample = false }))
            .With($"{Graph}/nodes", $"[{string.Join(',', nodes)}]").With($"{Graph}/calls", $"[{Call(0, 0, nodes.Length, output)}]");

    private static string Call(int depth, int start, int end, int output) =>
        $$"""{"layer": "", "depth": {{depth}}, "start": {{start}}, "end": {{end}}, "inputs": [0], "outputs": [{{output}}]}""";

    private static string Node(string op, string inputs, string outputs, params string[] subgraphs) => $$"""
        {"op": "{{op}}", "version": 1, "layer": "", "inputs": {{inputs}}, "outputs": {{outputs}}, "attributes": {},
         "subgraphs": [{{string.Join(',', subgraphs)}}]}
        """;

    private static string True(string outputs) =>
        Node("full", "[]", outputs).Replace("{}", """{"shape": [], "dtype": "bool", "value": true}""", StringComparison.Ordinal);

    private static string Subgraph(string role, string inputs, int end, string outputs) =>
        $$"""{"role": "{{role}}", "inputs": {{inputs}}, "end": {{end}}, "outputs": {{outputs}}}""";
}
