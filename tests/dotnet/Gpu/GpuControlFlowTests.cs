namespace NDNet.Tests.Gpu;

[Trait("Category", "Gpu")]
public class GpuControlFlowTests
{
    private readonly Samples _samples = new(6);

    [Theory]
    [InlineData(1)]
    [InlineData(-1)]
    public void ABranchALoopInsideItAndTheirGradientsMatch(int sign) => new Comparison { Gradients = true, Tolerance = 1e-5 }.Run(
        x => ND.Cond(
            x[2] > 0,
            () => ND.WhileLoop(c => c[0] < 3, c => [c[0] + 1, ND.Tanh(c[1].MatMul(x[1])).Transpose(1, 0)], [0, x[0]])[1],
            () => x[0] * x[1]),
        _samples.Real(DType.Float32, 3, 3), _samples.Real(DType.Float32, 3, 3), ND.Full([], sign, DType.Int32));

    [Theory]
    [InlineData(0, null)]
    [InlineData(10, null)]
    [InlineData(10, 4L)]
    public void CarriedValuesChangeAllAtOnce(int end, long? most) => new Comparison { Device = TestDevices.Small }.Run(
        x => ND.WhileLoop(c => c[0] < x[0], c => [c[0] + 1, c[2], c[1] + c[2]], [x[0] * 0, x[1], x[1] + 1], most),
        ND.Full([], end, DType.Int64), _samples.Dense(DType.Int64, 5));

    [Fact]
    public void ARefusalEndsALoopThatWouldNeverEnd() =>
        new Comparison().Refuses(x => ND.WhileLoop(c => c > 0, c => ND.Pow(c, x[0]), -x[0]), ND.Full([], -2, DType.Int64));

    [Fact]
    public void OnlyTheBranchThatIsTakenDraws() => new Comparison { Tolerance = 1e-6 }.Run(
        x => [Noise(), ND.Cond(x[0] > 0, () => Noise() + Noise(), Noise), Noise()], ND.Full([], -1, DType.Int32));

    private static NDarray Noise() => ND.Random.Uniform([5], dtype: DType.Float32);
}
