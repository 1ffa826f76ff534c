using System.Text.Json.Nodes;
using NDNet.Graphs;
using NDNet.Layers;
using static NDNet.Tests.Layers.Models;

namespace NDNet.Tests.Layers;

public class FixtureTests
{
    public static TheoryData<string> Names => [.. Fixtures.Names];

    [Theory]
    [MemberData(nameof(Names))]
    public void AnOldFileVerifiesTrainsAndSavesAgain(string name)
    {
        byte[] file = Fixtures.Read(name);
        ModelFile.Verify(new MemoryStream(file));
        Layer model = Load(file);
        StoredModel stored = StoredModel.Of(model)!;
        StoredEntry forward = stored.Entry("forward");
        JsonObject expected = new Predictor(model).Metadata;

        double[] before = Weights(model);
        var trainer = new Trainer(model, Losses.MseLoss, new SGD(model.Parameters(), lr: 0.01), new() { Seed = 0 });
        NDarray output = stored.Sample(forward, inputs: false)[0];
        double loss = trainer.Step(stored.Sample(forward, inputs: true), ND.Zeros(output.Shape, output.DType));
        double movement = Weights(model).Zip(before, (a, b) => Math.Abs(a - b)).Sum();
        Assert.InRange(loss / (double)expected["loss"]!, 1 - 1e-4, 1 + 1e-4);
        Assert.InRange(movement / (double)expected["movement"]!, 1 - 1e-3, 1 + 1e-3);

        Layer again = Load(Saved(model, null));
        Assert.Equal(Weights(model), Weights(again));
        Assert.True(JsonNode.DeepEquals(expected, new Predictor(again).Metadata));

        static double[] Weights(Layer layer) => [.. layer.Parameters().SelectMany(weight => weight.AsType<double>().ToArray())];
    }

    /// <summary>Each row of the page's table: names, count of inputs, inputs, attributes, results.</summary>
    [Fact]
    public void TheFormatsPageDescribesEveryStoredOp()
    {
        var rows = File.ReadLines(Path.Join(AppContext.BaseDirectory, "model-format.md"))
            .SkipWhile(line => line != "## Ops").Skip(1).TakeWhile(line => !line.StartsWith("## ", StringComparison.Ordinal))
            .Select(line => line.Split('|', StringSplitOptions.TrimEntries)).Where(cells => cells is [_, ['`', ..], _, _, _, _])
            .SelectMany(cells => Quoted(cells[1]).Select(name => (Name: name, Cells: cells))).ToDictionary();
        Assert.Equal(OpCatalogue.Stored.Keys.Order(), rows.Keys.Order());

        ILookup<string, string> attributes = Fixtures.Nodes
            .SelectMany(node => node.Attributes.Select(item => (Op: node.Op.Name, item.Name)))
            .ToLookup(use => use.Op, use => use.Name);
        Assert.All(OpCatalogue.Stored.Values, op =>
        {
            var ((least, most), cells) = (op == ControlOps.Cond ? (Ops.Arity)1 : op.Inputs, rows[op.Name]);
            string count = least == most ? $"{least}" : most == int.MaxValue ? $"{least}+" : $"{least}–{most}";
            Assert.Equal(count, cells[2].Split(':')[0]);
            Assert.Empty(attributes[op.Name].Except(Quoted(cells[3])));
            Assert.Equal(op.Version > 1, cells[4].Contains($"Version {op.Version}", StringComparison.Ordinal));
        });

        static IEnumerable<string> Quoted(string cell) => cell.Split('`').Where((_, index) => index % 2 == 1);
    }
}
