using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>How a single number lies in memory.</summary>
internal enum ScalarKind
{
    Float32,
    Float64,
    Int64,
    Bool,
}

/// <summary>Reads single numbers as float64. Operands: the result, then one number for each kind.</summary>
internal abstract unsafe class ScalarKernel(ScalarKind[] kinds) : Kernel
{
    public override int? Outputs => 1;

    protected int Count => kinds.Length;

    [MethodImpl(Inline)]
    protected double Read(byte** operands, int index)
    {
        byte* address = operands[1 + index];
        return kinds[index] switch
        {
            ScalarKind.Float32 => *(float*)address,
            ScalarKind.Float64 => *(double*)address,
            ScalarKind.Int64 => *(long*)address,
            _ => *address != 0 ? 1 : 0,
        };
    }
}

/// <summary>The result is a float64 for each number.</summary>
internal sealed unsafe class PackScalarsKernel(ScalarKind[] kinds) : ScalarKernel(kinds)
{
    [MethodImpl(Hot)]
    public override void Run(byte** operands, int part, int parts)
    {
        for (int i = 0; i < Count; i++)
        {
            ((double*)operands[0])[i] = Read(operands, i);
        }
    }
}

/// <summary>The result is one bool.</summary>
internal sealed unsafe class AllFiniteKernel(ScalarKind[] kinds) : ScalarKernel(kinds)
{
    [MethodImpl(Hot)]
    public override void Run(byte** operands, int part, int parts)
    {
        bool areFinite = true;
        for (int i = 0; i < Count; i++)
        {
            areFinite &= double.IsFinite(Read(operands, i));
        }

        *(bool*)operands[0] = areFinite;
    }
}

/// <summary>sign·min(1, limit / (√sum + 1e-6)), as PyTorch clips. Operands: the float64 result, the float64 sum of squares.</summary>
internal sealed unsafe class ClipFactorKernel(double limit, double sign) : Kernel
{
    public override int? Outputs => 1;

    [MethodImpl(Hot)]
    public override void Run(byte** operands, int part, int parts)
    {
        double norm = Math.Sqrt(*(double*)operands[1]);
        *(double*)operands[0] = sign * Math.Min(1, limit / (norm + 1e-6));
    }
}
