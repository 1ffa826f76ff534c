using System.IO.Compression;
using System.Text.Json.Nodes;
using NDNet.Layers;
using static NDNet.Tests.Layers.Models;

namespace NDNet.Tests.Layers;

public class ModelFileTests
{
    private const string Nodes = "entries/0/graph/nodes/";

    private static byte[] CnnFile => Saved(Cnn(), new() { Example = [Wave([2, 1, 6, 6])], Metadata = new() { ["by"] = "猫" } });

    [Fact]
    public void TheMainJobRuns()
    {
        string previous = Directory.GetCurrentDirectory();
        DirectoryInfo folder = Directory.CreateTempSubdirectory();
        Directory.SetCurrentDirectory(folder.FullName);
        try
        {
            File.WriteAllBytes("model.ndnet", CnnFile);
            Npy.Write("x.npy", Wave([7, 1, 6, 6]));
            Npy.Write("y.npy", Labels(7));

            ModelFile.Verify("model.ndnet");
            Layer model = ModelFile.Load("model.ndnet");
            NDarray<float> x = Npy.Read<float>("x.npy");
            NDarray<float> logits = new Predictor(model).Run(x).As<float>();
            Npy.Write("logits.npy", logits);

            var trainer = new Trainer(model, Losses.CrossEntropy, new Adam(model.Parameters(), lr: 1e-3));
            double loss = trainer.Step(x, Npy.Read<long>("y.npy"));
            ModelFile.Save(model, "tuned.ndnet");

            var tuned = new Predictor(ModelFile.Load("tuned.ndnet"));
            Assert.Equal(new Predictor(Cnn()).Run(x).Floats(), Npy.Read<float>("logits.npy").ToArray());
            Assert.InRange(loss, 0.1, 10);
            Assert.NotEqual(logits.ToArray(), tuned.Run(x).Floats());
            Assert.Equal("x: float32 (batch, 1, 6, 6)", tuned.Inputs[0].ToString());
            Assert.Equal("猫", (string?)tuned.Metadata["by"]);
        }
        finally
        {
            Directory.SetCurrentDirectory(previous);
            folder.Delete(recursive: true);
        }
    }

    [Fact]
    public void AStreamNeedNotSeekAndIsLeftOpen()
    {
        using var packed = new MemoryStream();
        using (var writing = new GZipStream(packed, CompressionLevel.Fastest, leaveOpen: true))
        {
            ModelFile.Save(Cnn(), writing, new() { Example = [Wave([2, 1, 6, 6])] });
        }

        using GZipStream first = Unpacking(), second = Unpacking();
        Assert.Equal(0, ModelFile.Verify(first));
        Assert.Equal(Cnn().StateDict()["6.weight"].Floats(), ModelFile.Load(second).StateDict()["6.weight"].Floats());
        Assert.True(second.CanRead);

        GZipStream Unpacking() => new(new MemoryStream(packed.ToArray()), CompressionMode.Decompress);
    }

    [Fact]
    public void AnotherOpsAttributesDoNotReachAFusedKernel()
    {
        Forgery forgery = new Forgery(CnnFile).With(Nodes + "0/attributes/training", "true").With(Nodes + "0/attributes/eps", "9");
        Assert.Equal(0, ModelFile.Verify(new MemoryStream(forgery.Seal())));
    }

    [Fact]
    public void AModelThatOnlyWritesStateStillNeedsOne()
    {
        var forgery = new Forgery(Fixtures.Read("carried_state"));
        JsonArray nodes = forgery.Description["entries"]![0]!["graph"]!["nodes"]!.AsArray();
        nodes.Where(node => (string?)node!["op"] == "carry_in").ToList().ForEach(node => node!["op"] = "alias");
        var error = Assert.Throws<ArgumentException>(() => new Predictor(Load(forgery.Seal())).Run(Wave([2, 3, 2])));
        Assert.Contains("needs a state", error.Message, StringComparison.Ordinal);
    }

    [Fact]
    public void AnAbsurdSizeThatOnlyRunningShowsFailsVerifying()
    {
        // The output keeps its shape, but the padded image would take terabytes.
        Forgery forgery = new Forgery(CnnFile).With(Nodes + "0/attributes/dilation", "[250001, 250001]")
            .With(Nodes + "0/attributes/padding", "[250000, 250000, 250000, 250000]");
        var error = Assert.Throws<InvalidDataException>(() => ModelFile.Verify(new MemoryStream(forgery.Seal())));
        Assert.Contains("Cannot allocate", error.Message, StringComparison.Ordinal);
    }

    [Fact]
    public void TheChecksumIsTheDocumentedOne()
    {
        // These two names sort one way as UTF-8 and the other way as UTF-16.
        var model = new Sequential(("😀", new Dense(2, 2)), ("ｗ", new Dense(2, 2)));
        var forgery = new Forgery(Saved(model, new() { Example = [Wave([1, 2])] }));
        string written = forgery.Fields["ndnet.checksum"];
        forgery.Seal();
        Assert.Equal(written, forgery.Fields["ndnet.checksum"]);
    }

    [Fact]
    public void VerifyNoticesOtherAnswers()
    {
        var forgery = new Forgery(CnnFile);
        forgery.Tensors["6.bias"] += 0.01;
        var error = Assert.Throws<InvalidDataException>(() => ModelFile.Verify(new MemoryStream(forgery.Seal())));
        Assert.Contains("differs from its sample by 0.01", error.Message, StringComparison.Ordinal);
    }

    [Fact]
    public void TruncationAndFlippedBitsAreRefused()
    {
        byte[] file = CnnFile;
        for (int at = 0; at < file.Length; at += 7)
        {
            byte[] flipped = [.. file];
            flipped[at] ^= (byte)(1 << at % 8);
            Assert.Throws<InvalidDataException>(() => Load(file[..at]));
            Assert.Throws<InvalidDataException>(() => Load(flipped));
        }
    }

    [Theory]
    [InlineData("ndnet.format", "3", "format 3")]
    [InlineData("ndnet.format", "one", "not a version")]
    [InlineData("ndnet.metadata", "[]", "not a JSON object")]
    [InlineData("ndnet.metadata", """{"a": 1, "a": 2}""", "not valid")]
    [InlineData("ndnet.metadata", """{"a": "\ud800"}""", "not valid")]
    public void ABadFieldIsRefused(string key, string value, string message)
    {
        var forgery = new Forgery(CnnFile);
        forgery.Fields[key] = value;
        AssertRefused(forgery, message);
    }

    [Theory]
    [InlineData(Nodes + "0/inputs/0", "2", "cycle")]
    [InlineData(Nodes + "0/inputs/0", "999", "dangling")]
    [InlineData(Nodes + "0/inputs/1", "\"lost\"", "'lost'")]
    [InlineData(Nodes + "0/inputs", "[]", "number of inputs")]
    [InlineData(Nodes + "0/op", "\"warp\"", "'warp'")]
    [InlineData(Nodes + "0/op", "\"batch_norm_backward\"", "'batch_norm_backward'")]
    [InlineData(Nodes + "0/version", "99", "version 99 of the op 'conv2d'")]
    [InlineData(Nodes + "0/attributes/groups", "\"1\"", "whole number")]
    [InlineData(Nodes + "0/attributes/groups", """{"floordiv": [1, 0]}""", "floordiv")]
    [InlineData(Nodes + "0/attributes/groups", """{"dim": [0, 9]}""", "axis 9")]
    [InlineData(Nodes + "0/attributes/groups", """{"run": []}""", "'run'")]
    [InlineData("entries/0/inputs/0/shape", """["batch", 1, 2000000000, 2000000000]""", "not valid")]
    [InlineData("entries/0/outputs/0/shape/1", "4", "signature")]
    [InlineData("entries/0/sizes/batch", "0", "positive size")]
    [InlineData("entries/0/tolerances/0", "1e999", "tolerance")]
    [InlineData("layers/2/same_as", "\"\"", "sublayers differ")]
    [InlineData("tensors/0/same_as", "\"6.bias\"", "tied")]
    public void AResealedInvalidModelIsRefused(string path, string json, string message) =>
        AssertRefused(new Forgery(CnnFile).With(path, json), message);

    [Fact]
    public void AShortListOfSharedLayersCannotStandForAVastTree()
    {
        var forgery = new Forgery(CnnFile);
        JsonArray layers = forgery.Description["layers"]!.AsArray();
        for (string path = ""; path.Length < 120; path += "a.")
        {
            layers.Add(new JsonObject { ["path"] = path + "a", ["kind"] = "A", ["trainable"] = true });
            layers.Add(new JsonObject { ["path"] = path + "b", ["kind"] = "A", ["trainable"] = true, ["same_as"] = path + "a" });
        }

        AssertRefused(forgery, "sublayers differ");
    }

    [Fact]
    public void MutatedDescriptionsRunOrAreRefused()
    {
        string[] values =
        [
            "null", "true", "false", "0", "1", "2", "3", "-1", "7", "2147483647", "-9223372036854775808", "0.5", "1e999", "[]", "{}",
            "[0]", "[1, 1]", "[0, 0, 0, 0]", "[1073741824, 1073741824]", "\"\"", "\"0\"", "\"int64\"", "\"bool\"", "\"float64\"",
            """{"float": "NaN"}""", """{"dim": [0, 0]}""", """{"dim": [-1, -1]}""", """{"training": []}""",
        ];
        byte[][] files =
        [
            CnnFile, Saved(new Block(), new() { Example = [Wave([2, 4])] }),
            .. Fixtures.Names.Where(name => !name.StartsWith("ops_", StringComparison.Ordinal)).Select(Fixtures.Read),
        ];
        var random = new Random(1);
        int refused = 0, rounds = 1500;
        for (int round = 0; round < rounds; round++)
        {
            var forgery = new Forgery(files[round % files.Length]);
            JsonNode[] parts = [.. Parts(forgery.Description).Skip(1)];
            JsonNode target = parts[random.Next(parts.Length)];
            JsonNode[] alike = Array.FindAll(parts, part => part.GetValueKind() == target.GetValueKind());
            string json = random.Next(2) == 0 ? values[random.Next(values.Length)] : alike[random.Next(alike.Length)].ToJsonString();
            string path = target.GetPath()[2..].Replace('.', '/').Replace('[', '/').Replace("]", "", StringComparison.Ordinal);
            Exception? error = Record.Exception(() => ModelFile.Verify(new MemoryStream(forgery.With(path, json).Seal())));
            Assert.True(error is null or InvalidDataException, $"{path} = {json}: {error}");
            refused += error is null ? 0 : 1;
        }

        Assert.InRange(refused, rounds / 2, rounds - 1);

        static IEnumerable<JsonNode> Parts(JsonNode? node) => node switch
        {
            JsonObject fields => fields.SelectMany(field => Parts(field.Value)).Prepend(node),
            JsonArray items => items.SelectMany(Parts).Prepend(node),
            null => [],
            _ => [node],
        };
    }

    private static void AssertRefused(Forgery forgery, string message) =>
        Assert.Contains(message, Assert.Throws<InvalidDataException>(() => Load(forgery.Seal())).Message, StringComparison.Ordinal);
}
