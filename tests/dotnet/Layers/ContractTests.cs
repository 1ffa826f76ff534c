using System.Reflection;
using NDNet.Layers;

namespace NDNet.Tests.Layers;

/// <summary>The calls that the library was designed around, with their arguments' names, and the rules for what is public.</summary>
public sealed class ContractTests : IDisposable
{
    private static readonly Type[] Public = [.. typeof(ND).Assembly.GetExportedTypes(), .. typeof(Layer).Assembly.GetExportedTypes()];

    private readonly DirectoryInfo _folder = Directory.CreateTempSubdirectory("ndnet-");

    public void Dispose() => _folder.Delete(recursive: true);

    [Fact]
    public void TheMainJob()
    {
        ND.Seed(0);
        var built = new Sequential(
            new Conv2D(1, 4, 3, new() { Padding = "same" }), new BatchNorm(4), new ReLU(), new MaxPool2D(2), new Flatten(),
            new Dense(4 * 3 * 3, 10));
        Npy.Write(In("x.npy"), ND.Random.Normal<float>([8, 1, 6, 6]));
        Npy.Write(In("y.npy"), ND.Arange(8));
        NDarray<float> x = Npy.Read<float>(In("x.npy"));
        ModelFile.Save(built, In("model.ndnet"), new SaveOptions { Example = [x[..4]], Metadata = new() { ["by"] = "test" } });

        Assert.Equal(0, ModelFile.Verify(In("model.ndnet")));
        Layer model = ModelFile.Load(In("model.ndnet"));
        NDarray<float> logits = new Predictor(model).Run(x).As<float>();
        var trainer = new Trainer(model, Losses.CrossEntropy, new Adam(model.Parameters(), lr: 1e-3));
        double loss = trainer.Step(x, Npy.Read<long>(In("y.npy")));
        Assert.True(trainer.Step(x, Npy.Read<long>(In("y.npy"))) < loss);
        ModelFile.Save(model, In("tuned.ndnet"));

        var tuned = new Predictor(ModelFile.Load(In("tuned.ndnet")));
        Assert.Equal("x: float32 (batch, 1, 6, 6)", tuned.Inputs[0].ToString());
        Assert.Equal("test", (string?)tuned.Metadata["by"]);
        Assert.Throws<NotSupportedException>(() => ((IList<ArraySignature>)tuned.Inputs)[0] = tuned.Outputs[0]);
        float[] output = new float[80];
        tuned.Run(input: x.AsSpan(), shape: [8, 1, 6, 6], output: output);
        Assert.NotEqual(logits.ToArray(), output);
        tuned.RunInto(inputs: [x], outputs: [logits]);
        Assert.Equal(output, logits.ToArray());
        Assert.Equal(output, tuned.RunMany(inputs: [x])[0].As<float>().ToArray());
    }

    [Fact]
    public void ArrayCopiesAndWrapShares()
    {
        float[] data = [1, 2, 3, 4];
        NDarray<float> copied = ND.Array<float>(data: data, shape: [2, 2]), shared = ND.Wrap(data: data, shape: [2, 2]);
        shared.AsSpan()[1] = 9;
        shared.ToArray()[2] = 9;
        Assert.Equal([1, 9, 3, 4], data);
        Assert.Equal((2, 9, 9), (copied[0, 1], shared[0, 1], shared[..1, 1..].Item()));
        Assert.Throws<InvalidOperationException>(() => shared.Transpose().AsSpan().Length);
#pragma warning disable NDNET001
        Assert.False(shared == shared.Copy());
#pragma warning restore NDNET001
    }

    [Fact]
    public void TheFusedFunctionsKeepTheTypeAndFollowTheirFormulas()
    {
        NDarray<float> a = ND.Array<float>([1, 2, 3, 4], [2, 2]), row = ND.Array<float>([10, 20]);
        Assert.Equal([23, 31, 31, 43], ND.Gemm(a, a, alpha: 2, beta: 3, transA: true, transB: false, ND.OnesLike(a)).ToArray());
        Assert.Equal([20, 34, 24, 40], ND.GemmTAB(a, a, bias: row).ToArray());
        Assert.Equal([15, 31, 21, 45], ND.GemmATB(a, a, bias: row).ToArray());
        Assert.Equal([3, 7], ND.SumAxis(a, axis: 1, keepDims: true).ToArray());
        Assert.Equal([32, 64, 36, 68], ND.AddNDarray(a, row, ca: 2, cb: 3).ToArray());
        Assert.Equal([-9, -18, -7, -16], ND.SubNDarray(a, row).ToArray());
        Assert.Equal([5, 20, 15, 40], ND.MulNDarray(a * 0.5, row).ToArray());
        NDarray<float> columns = ND.Img2Col(a.Reshape(1, 1, 2, 2), kernelSize: 2, stride: 1, padding: 1);
        Assert.Equal([4, 8, 12, 16], ND.Col2Img(columns, shape: [1, 1, 2, 2], kernelSize: 2, stride: 1, padding: 1).ToArray());
    }

    [Fact]
    public void NormalizationsKeepTheType()
    {
        NDarray<float> rows = ND.LayerNorm(ND.Array<float>([1, 3]), normalizedShape: [2], eps: 0);
        NDarray<float> flat = ND.LocalContrastNorm(ND.Full<float>([1, 1, 1, 2], fillValue: 7), ND.GaussianKernel(1, size: 1));
        Assert.Equal([-1, 1], rows.ToArray());
        Assert.Equal([0, 0], flat.ToArray());
    }

    [Fact]
    public void TakeGoesInRowMajorOrderUnlessGivenAnAxis()
    {
        NDarray<long> x = ND.Arange(6).Reshape(2, 3), second = ND.Array<long>([1]);
        Assert.Equal([1], x.Take(second).ToArray());
        Assert.Equal([3, 4, 5], x.Take(second, axis: 0).ToArray());
    }

    [Fact]
    public void OnlyLayerIsMadeToBeExtended()
    {
        const BindingFlags Constructors = BindingFlags.Instance | BindingFlags.Public | BindingFlags.NonPublic;
        IEnumerable<Type> open = Public.Where(type => type is { IsClass: true, IsSealed: false } && !IsOptions(type))
            .Where(type => type.GetConstructors(Constructors).Any(constructor => constructor.IsPublic || constructor.IsFamily));

        // AdamW is an Adam, as in PyTorch.
        Assert.Equal(["Adam", "Layer"], open.Select(type => type.Name).Order(StringComparer.Ordinal));
    }

    [Fact]
    public void AConstructorsOptionsAreNamedForItsClassAndCannotChange()
    {
        foreach (Type type in Public.Where(type => !IsOptions(type)))
        {
            IEnumerable<Type> taken = type.GetConstructors().SelectMany(c => c.GetParameters()).Select(p => p.ParameterType);

            // An encoder layer and a decoder layer have the same settings, which their base class holds.
            Type owner = type.BaseType == typeof(TransformerLayer) ? type.BaseType : type;
            Assert.All(taken.Where(IsOptions), options => Assert.Equal(owner.Name + "Options", options.Name));
        }

        Assert.All(
            Public.Where(IsOptions).SelectMany(type => type.GetProperties()),
            property => Assert.Contains(property.SetMethod!.ReturnParameter.GetRequiredCustomModifiers(), m => m.Name == "IsExternalInit"));
    }

    [Fact]
    public void NothingIsPublicOutsideTheTwoNamespaces() =>
        Assert.Equal(["NDNet", "NDNet.Layers"], Public.Select(type => type.Namespace).Distinct());

    private static bool IsOptions(Type type) => type.Name.EndsWith("Options", StringComparison.Ordinal);

    private string In(string name) => Path.Join(_folder.FullName, name);
}
