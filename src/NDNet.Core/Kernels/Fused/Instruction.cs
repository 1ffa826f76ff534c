namespace NDNet.Kernels;

/// <summary>What an <see cref="ArithmeticLoop{T}"/> can do to its accumulator. Those from <see cref="Add"/> on take an operand.</summary>
internal enum Opcode
{
    None,
    Square,
    Negate,
    Abs,
    Sqrt,
    Add,
    Multiply,
    Subtract,
    SubtractFrom,
    Divide,
    DivideInto,
}

/// <summary>One function of the accumulator. The numbers are those of the loop's operands.</summary>
internal sealed class Instruction(Opcode code)
{
    public const int Nothing = -1;

    public Opcode Code { get; } = code;

    /// <summary>What to fill the accumulator from first.</summary>
    public int Load { get; init; } = Nothing;

    /// <summary>Whether that is one element, for all positions.</summary>
    public bool LoadsScalar { get; init; }

    public int Operand { get; init; }

    public bool OperandIsScalar { get; init; }

    /// <summary>Where to store the result.</summary>
    public int Store { get; set; } = Nothing;
}

/// <summary>What an <see cref="ArithmeticLoop{T}"/> does with each accumulator's worth of positions.</summary>
internal sealed class ArithmeticProgram(Instruction[] instructions)
{
    public Instruction[] Instructions { get; } = instructions;

    /// <summary>
    /// Operands whose next block it asks for on the way. A fused loop goes through each large array in one short burst a block,
    /// so the processor does not run ahead by itself, and the wait for memory would overlap with nothing.
    /// </summary>
    public int[] Prefetched { get; init; } = [];

    /// <summary>The positions in a block.</summary>
    public long Ahead { get; init; }
}
