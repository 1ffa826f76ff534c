using System.Numerics;
using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>What a narrow weight holds for each element.</summary>
internal enum NarrowForm
{
    Float16,
    BFloat16,
    Int8,
    Int4,
}

/// <summary>
/// Where the parts of a narrow matrix hold what: its codes, and then any scales and zero points. Each row is cut into words of 32
/// bits, and a panel holds the first words of 16 rows side by side, then their second words, and so on. So a vector of any width
/// loads one word of neighbouring rows, and kernels read the matrix as it is stored.
/// </summary>
/// <param name="form">What a code is.</param>
/// <param name="rows">The outputs of a product.</param>
/// <param name="depth">The length of a row.</param>
/// <param name="block">How many elements of a row share a scale: a multiple of 16, or 0 for all.</param>
/// <param name="hasScales">False for floats, and in a product of integers.</param>
/// <param name="hasZeroPoints">If not, each is <see cref="MiddleCode"/>.</param>
internal sealed unsafe class NarrowMatrix(NarrowForm form, long rows, long depth, long block, bool hasScales, bool hasZeroPoints)
{
    public const int PanelRows = 16;

    /// <summary>The size of one word of each row of a panel.</summary>
    public const int LineBytes = PanelRows * sizeof(uint);

    /// <summary>Rows are padded to a multiple of this many codes.</summary>
    public const int DepthUnit = 8;

    public NarrowForm Form => form;

    public long Rows => rows;

    public long Depth => depth;

    public long PaddedDepth { get; } = Kernel.CeilDiv(depth, DepthUnit) * DepthUnit;

    public long Panels => Kernel.CeilDiv(rows, PanelRows);

    /// <summary>How many elements of a row share a scale.</summary>
    public long Block { get; } = block > 0 ? block : 1L << 40;

    /// <summary>The scales of each row.</summary>
    public long Blocks { get; } = block > 0 ? Kernel.CeilDiv(depth, block) : 1;

    public bool HasScales => hasScales;

    public bool HasZeroPoints => hasZeroPoints;

    public int Parts => 1 + (hasScales ? 1 : 0) + (hasZeroPoints ? 1 : 0);

    public int Bits { get; } = form switch { NarrowForm.Int4 => 4, NarrowForm.Int8 => 8, _ => 16 };

    public int MiddleCode => 1 << (Bits - 1);

    public long PanelBytes
    {
        [MethodImpl(Kernel.Inline)]
        get => PaddedDepth * Bits * (PanelRows / 8);
    }

    /// <summary>The byte offset of a row's first word.</summary>
    [MethodImpl(Kernel.Inline)]
    public long CodesAt(long row) => (row >> 4) * PanelBytes + (row & 15) * sizeof(uint);

    /// <summary>The index of a row's first scale and zero point. Those of its next block are <see cref="PanelRows"/> further.</summary>
    [MethodImpl(Kernel.Inline)]
    public long ScalesAt(long row) => (row >> 4) * Blocks * PanelRows + (row & 15);

    /// <summary>Describes one block of as many rows as a vector has lanes, from a multiple of that number on.</summary>
    [MethodImpl(Kernel.Hot)]
    public void Locate(NarrowRows* found, byte** parts, long row, long blockIndex)
    {
        long at = ScalesAt(row) + blockIndex * PanelRows;
        found->Words = parts[0] + CodesAt(row);
        found->Scales = hasScales ? Vector.Load((float*)parts[1] + at) : Vector<float>.One;
        found->ZeroPoints = new(MiddleCode);
        for (int lane = 0; hasZeroPoints && lane < Vector<float>.Count; lane++)
        {
            ((float*)&found->ZeroPoints)[lane] = parts[Parts - 1][at + lane];
        }
    }
}

/// <summary>Neighbouring rows of a <see cref="NarrowMatrix"/>, one in each lane, with the zero points and scales of one block.</summary>
internal unsafe struct NarrowRows
{
    public Vector<float> ZeroPoints, Scales;
    public byte* Words;
}
