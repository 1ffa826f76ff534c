using NDNet.Kernels;

namespace NDNet.Cpu;

/// <summary>An <see cref="ArithmeticStage"/> that is being built from neighbouring maps.</summary>
/// <param name="extent">What it covers.</param>
/// <param name="size">Of an element.</param>
internal sealed class ArithmeticRun(Extent extent, int size)
{
    private readonly List<Instruction> _instructions = [];
    private readonly List<int> _prefetched = [];

    public Extent Extent { get; } = extent;

    public int Size { get; } = size;

    public List<ElementStream> Streams { get; } = [];

    /// <summary>The result that the accumulator holds.</summary>
    public Access? Accumulated { get; set; }

    /// <summary>Its place among the loop's stages, once it has ended.</summary>
    public int Stage { get; set; }

    /// <summary>How many arrays it fetches ahead.</summary>
    public int Prefetches => _prefetched.Count;

    public void Add(Opcode code, ElementStream? load, ElementStream? operand) => _instructions.Add(new(code)
    {
        Load = load is null ? Instruction.Nothing : NumberOf(load),
        LoadsScalar = load?.Stride == 0,
        Operand = operand is null ? 0 : NumberOf(operand),
        OperandIsScalar = operand?.Stride == 0,
    });

    public void Store(ElementStream to) => _instructions[^1].Store = NumberOf(to);

    /// <summary>Has it fetch ahead an array of its own extent and size, which any stage may use.</summary>
    public void Prefetch(int array) => _prefetched.Add(NumberOf(new(array, Size)));

    public ArithmeticStage ToStage(long blockRows) => new(
        Extent,
        [.. Streams],
        new([.. _instructions]) { Prefetched = [.. _prefetched], Ahead = blockRows * Extent.Width },
        isDouble: Size == sizeof(double));

    private int NumberOf(ElementStream stream)
    {
        if (!Streams.Contains(stream))
        {
            Streams.Add(stream);
        }

        return Streams.IndexOf(stream);
    }
}
