using System.IO.Compression;
using Google.Protobuf;
using NDNet.Layers;
using NDNet.Onnx;

namespace NDNet.Tests.Onnx;

/// <summary>What only C# has of the importer: streams, and its options. The Python tests try the forms of files.</summary>
public class OnnxFileTests
{
    private const int Float = 1, Int64 = 7;

    /// <summary>y = reshape(x + w, [2, 2]) * gain, where x is declared with any number of rows.</summary>
    private static readonly byte[] Model = Message((7, Message(
        (1, Node("Add", "sum", "x", "w")),
        (1, Node("Reshape", "square", "sum", "to")),
        (1, Node("Mul", "y", "square", "gain")),
        (5, Message((1, 2), (2, Float), (8, "w"), (9, (byte[])[.. BitConverter.GetBytes(1f), .. BitConverter.GetBytes(2f)]))),
        (5, Message((1, 2), (2, Int64), (8, "to"), (7, 2), (7, 2))),
        (11, Input("x", Message((1, Message((2, "n"))), (1, Message((1, 2)))))),
        (11, Input("gain", Message())),
        (12, Message((1, "y"))))));

    private static readonly OnnxOptions Quiet = new() { OnWarning = _ => { } };

    [Fact]
    public void AStreamIsReadFromItsPositionAndLeftOpen()
    {
        using var stream = new MemoryStream([9, 9, 9, .. Model]) { Position = 3 };
        Assert.Equal([3f, 6f, 3f, 6f], Run(OnnxFile.Load(stream, Quiet), 3f));
        Assert.True(stream.CanRead);
    }

    [Fact]
    public void AStreamNeedNotSeek()
    {
        using var packed = new MemoryStream();
        using (var writer = new GZipStream(packed, CompressionMode.Compress, leaveOpen: true))
        {
            writer.Write(Model);
        }

        packed.Position = 0;
        using var stream = new GZipStream(packed, CompressionMode.Decompress);
        Assert.Equal([1f, 2f, 1f, 2f], Run(OnnxFile.Load(stream, Quiet), 1f));
    }

    [Fact]
    public void OptionsFixInputsAndTakeWarnings()
    {
        List<string> warnings = [];
        Layer model = Load(Model, new() { Inputs = new Dictionary<string, NDarray> { ["gain"] = -1 }, OnWarning = warnings.Add });
        Assert.Equal(["the model works only with n=2."], warnings);

        using var saved = new MemoryStream();
        ModelFile.Save(model, saved);
        saved.Position = 0;
        Assert.Equal(0, ModelFile.Verify(saved));
        saved.Position = 0;
        Assert.Equal([-1f, -2f, -1f, -2f], Run(ModelFile.Load(saved)));
    }

    [Fact]
    public void TheCallersFaultsAreNotTheFiles()
    {
        Assert.Throws<ArgumentException>(() => Load(Model, Quiet with { Inputs = new Dictionary<string, NDarray> { ["z"] = 1 } }));
        Assert.Throws<InvalidOperationException>(() => Load(Model, new() { OnWarning = _ => throw new InvalidOperationException() }));
    }

    [Fact]
    public void AFileThatIsCutShortIsRefused() =>
        Assert.All(Enumerable.Range(0, Model.Length), length => Assert.Throws<InvalidDataException>(() => Load(Model[..length], Quiet)));

    [Fact]
    public void TheRehearsalReachesTheLastStage() => Assert.Equal(4, Rehearsal.Build().Root.Parameters().Count);

    private static Layer Load(byte[] bytes, OnnxOptions options)
    {
        using var stream = new MemoryStream(bytes);
        return OnnxFile.Load(stream, options);
    }

    private static float[] Run(Layer model, params NDarray[] others) =>
        new Predictor(model).Run([ND.Zeros<float>([2, 2]), .. others]).As<float>().ToArray();

    private static byte[] Node(string op, string output, string first, string second) =>
        Message((1, first), (1, second), (2, output), (4, op));

    private static byte[] Input(string name, byte[] shape) => Message((1, name), (2, Message((1, Message((1, Float), (2, shape))))));

    /// <summary>Each field is a number, a text or bytes.</summary>
    private static byte[] Message(params (int Number, object Value)[] fields)
    {
        using var bytes = new MemoryStream();
        using (var output = new CodedOutputStream(bytes, leaveOpen: true))
        {
            foreach (var (number, value) in fields)
            {
                output.WriteTag(number, value is int ? WireFormat.WireType.Varint : WireFormat.WireType.LengthDelimited);
                if (value is int integer)
                {
                    output.WriteInt32(integer);
                }
                else
                {
                    output.WriteBytes(value is string text ? ByteString.CopyFromUtf8(text) : ByteString.CopyFrom((byte[])value));
                }
            }
        }

        return bytes.ToArray();
    }
}
