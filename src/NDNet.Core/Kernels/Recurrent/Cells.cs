using System.Numerics;
using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>
/// One row of a batch at one step. Gates holds what goes into each activation, in blocks of Hidden values, and DGates is
/// laid out the same. A gated cell leaves the activations' values there if their slopes need no more; otherwise its backward
/// pass computes them again, which lets any function serve. DH and DC hold the gradient of the next state, and are left with
/// the part of the last state's that passes through no weight.
/// </summary>
internal unsafe struct CellRow<T>
    where T : unmanaged
{
    public const int WorkBlocks = 5;

    public long Hidden;
    public T* Gates, H, NextH, C, NextC, Peepholes;
    public T* DGates, DH, DC;

    /// <summary>Room for <see cref="WorkBlocks"/> blocks.</summary>
    public T* Work;
}

/// <summary>The work of a cell between its products: one pass over a row, and its gradient.</summary>
internal abstract class CellPass<T>
    where T : unmanaged, INumber<T>
{
    public abstract void Forward(in CellRow<T> r);

    public abstract void Backward(in CellRow<T> r);
}

/// <summary>A pass of a cell with gates σ and an activation φ.</summary>
internal abstract unsafe class GatedPass<T>(ActivationFunction<T> gate, ActivationFunction<T> squash) : CellPass<T>
    where T : unmanaged, INumber<T>
{
    protected ActivationFunction<T> Gate { get; } = gate;

    protected ActivationFunction<T> Squash { get; } = squash;

    protected bool KeepsValues { get; } = gate.ForgetsInput && squash.ForgetsInput;

    /// <summary>Where the activations' values go.</summary>
    [MethodImpl(Kernel.Inline)]
    protected T* Values(in CellRow<T> r) => KeepsValues ? r.Gates : r.Work;

    /// <summary>For the backward pass: makes sure that some blocks of <see cref="Values"/> are there.</summary>
    [MethodImpl(Kernel.Inline)]
    protected void Recall(in CellRow<T> r, ActivationFunction<T> activation, long block, long blocks)
    {
        if (!KeepsValues)
        {
            activation.Values(r.Work + block * r.Hidden, r.Gates + block * r.Hidden, blocks * r.Hidden);
        }
    }
}

/// <summary>h′ = φ(a).</summary>
internal sealed unsafe class PlainCell<T>(ActivationFunction<T> squash) : CellPass<T>
    where T : unmanaged, INumber<T>
{
    [MethodImpl(Kernel.Hot)]
    public override void Forward(in CellRow<T> r) => squash.Values(r.NextH, r.Gates, r.Hidden);

    [MethodImpl(Kernel.Hot)]
    public override void Backward(in CellRow<T> r)
    {
        RowMath<T>.Copy(r.DGates, r.DH, r.Hidden);
        squash.Chain(r.DGates, r.Gates, r.NextH, r.Hidden);
        RowMath<T>.Clear(r.DH, r.Hidden);
    }
}

/// <summary>Blocks i, f, g, o: c′ = σ(f)·c + σ(i)·φ(g) and h′ = σ(o)·φ(c′). The peepholes are added into the blocks for good.</summary>
internal sealed unsafe class LstmCell<T>(ActivationFunction<T> gate, ActivationFunction<T> squash) : GatedPass<T>(gate, squash)
    where T : unmanaged, INumber<T>
{
    [MethodImpl(Kernel.Hot)]
    public override void Forward(in CellRow<T> r)
    {
        long n = r.Hidden;
        T* i = Values(r), f = i + n, g = f + n, o = g + n;
        Peep(r, 0, r.Gates, r.C);
        Peep(r, 1, r.Gates + n, r.C);
        Gate.Values(i, r.Gates, 2 * n);
        Squash.Values(g, r.Gates + 2 * n, n);
        RowMath<T>.Multiply(r.NextC, f, r.C, n);
        RowMath<T>.AddProduct(r.NextC, i, g, n);
        Peep(r, 2, r.Gates + 3 * n, r.NextC);
        Gate.Values(o, r.Gates + 3 * n, n);
        Squash.Values(r.NextH, r.NextC, n);
        RowMath<T>.Multiply(r.NextH, r.NextH, o, n);
    }

    [MethodImpl(Kernel.Hot)]
    public override void Backward(in CellRow<T> r)
    {
        long n = r.Hidden;
        T* i = Values(r), f = i + n, g = f + n, o = g + n, squashed = r.Work + 4 * n;
        T* dI = r.DGates, dF = dI + n, dG = dF + n, dO = dG + n;
        Recall(r, Gate, 0, 2);
        Recall(r, Squash, 2, 1);
        Recall(r, Gate, 3, 1);
        Squash.Values(squashed, r.NextC, n);

        RowMath<T>.Multiply(dO, r.DH, squashed, n);
        Gate.Chain(dO, r.Gates + 3 * n, o, n);
        Squash.Chain(r.DH, r.NextC, squashed, n);
        RowMath<T>.AddProduct(r.DC, r.DH, o, n);
        RowMath<T>.Clear(r.DH, n);
        Peep(r, 2, r.DC, dO);

        RowMath<T>.Multiply(dI, r.DC, g, n);
        RowMath<T>.Multiply(dF, r.DC, r.C, n);
        RowMath<T>.Multiply(dG, r.DC, i, n);
        Gate.Chain(dI, r.Gates, i, 2 * n);
        Squash.Chain(dG, r.Gates + 2 * n, g, n);
        RowMath<T>.Multiply(r.DC, r.DC, f, n);
        Peep(r, 0, r.DC, dI);
        Peep(r, 1, r.DC, dF);
    }

    [MethodImpl(Kernel.Inline)]
    private static void Peep(in CellRow<T> r, int peephole, T* to, T* from)
    {
        if (r.Peepholes is not null)
        {
            RowMath<T>.AddProduct(to, r.Peepholes + peephole * r.Hidden, from, r.Hidden);
        }
    }
}

/// <summary>
/// Blocks r, z, n and a fourth: h′ = σ(z)·h + (1 − σ(z))·φ(n). If the reset comes after the product, the fourth block holds
/// Uₙh + bₕₙ, and σ(r) times that is added into n for good. If it comes before, n is complete already.
/// </summary>
internal sealed unsafe class GruCell<T>(ActivationFunction<T> gate, ActivationFunction<T> squash, bool resetAfter)
    : GatedPass<T>(gate, squash)
    where T : unmanaged, INumber<T>
{
    [MethodImpl(Kernel.Hot)]
    public override void Forward(in CellRow<T> r)
    {
        long n = r.Hidden, skipped = resetAfter ? 0 : n;
        T* reset = Values(r), z = reset + n, candidate = z + n, apart = r.Work + 3 * n;
        Gate.Values(reset + skipped, r.Gates + skipped, 2 * n - skipped);
        if (resetAfter)
        {
            RowMath<T>.AddProduct(r.Gates + 2 * n, reset, r.Gates + 3 * n, n);
        }

        Squash.Values(candidate, r.Gates + 2 * n, n);
        RowMath<T>.Subtract(apart, r.H, candidate, n);
        RowMath<T>.AddProduct(r.NextH, candidate, z, apart, n);
    }

    [MethodImpl(Kernel.Hot)]
    public override void Backward(in CellRow<T> r)
    {
        long n = r.Hidden, skipped = resetAfter ? 0 : n;
        T* reset = Values(r), z = reset + n, candidate = z + n, kept = r.Work + 3 * n;
        T* dR = r.DGates, dZ = dR + n, dN = dZ + n, dFourth = dN + n;
        Recall(r, Gate, resetAfter ? 0 : 1, resetAfter ? 2 : 1);
        Recall(r, Squash, 2, 1);

        RowMath<T>.Subtract(dZ, r.H, candidate, n);
        RowMath<T>.Multiply(dZ, dZ, r.DH, n);
        RowMath<T>.Multiply(kept, r.DH, z, n);
        RowMath<T>.Subtract(dN, r.DH, kept, n);
        RowMath<T>.Copy(r.DH, kept, n);
        Squash.Chain(dN, r.Gates + 2 * n, candidate, n);
        if (resetAfter)
        {
            RowMath<T>.Multiply(dR, dN, r.Gates + 3 * n, n);
            RowMath<T>.Multiply(dFourth, dN, reset, n);
        }
        else
        {
            RowMath<T>.Clear(dFourth, n);
        }

        Gate.Chain(dR + skipped, r.Gates + skipped, reset + skipped, 2 * n - skipped);
    }
}

/// <summary>A GRU's first pass where the reset comes before the product: the fourth block becomes σ(r)·h.</summary>
internal sealed unsafe class GruReset<T>(ActivationFunction<T> gate, ActivationFunction<T> squash) : GatedPass<T>(gate, squash)
    where T : unmanaged, INumber<T>
{
    [MethodImpl(Kernel.Hot)]
    public override void Forward(in CellRow<T> r)
    {
        Gate.Values(Values(r), r.Gates, r.Hidden);
        RowMath<T>.Multiply(r.Gates + 3 * r.Hidden, Values(r), r.H, r.Hidden);
    }

    [MethodImpl(Kernel.Hot)]
    public override void Backward(in CellRow<T> r)
    {
        T* dFourth = r.DGates + 3 * r.Hidden;
        Recall(r, Gate, 0, 1);
        RowMath<T>.Multiply(r.DGates, dFourth, r.H, r.Hidden);
        Gate.Chain(r.DGates, r.Gates, Values(r), r.Hidden);
        RowMath<T>.AddProduct(r.DH, dFourth, Values(r), r.Hidden);
    }
}
