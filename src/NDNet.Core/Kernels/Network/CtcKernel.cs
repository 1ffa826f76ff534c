using System.Numerics;
using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>
/// The forward-backward algorithm, on float64 logarithms. Operands: the losses, zeros for the posteriors, the lattices; then the
/// log-probabilities, the labels, and each row's numbers of steps and of labels.
/// </summary>
internal sealed unsafe class CtcKernel<T>(CtcProblem problem) : Kernel
    where T : unmanaged, IFloatingPointIeee754<T>
{
    /// <summary>Roughly the simple operations that a cell of a lattice takes.</summary>
    private const long CellCost = 32;

    private const double Impossible = double.NegativeInfinity;

    /// <summary>A posterior below this counts as zero, so that no slow subnormal number enters the backward pass.</summary>
    private const double Negligible = 1e-30;

    public override int Parts(int threads) => PartsFor(problem.Lines * problem.Columns * CellCost, problem.Rows, threads);

    public override void Run(byte** operands, int part, int parts)
    {
        var (first, end) = Share(problem.Rows, part, parts);
        long start = 0;
        for (long row = 0; row < end; row++)
        {
            long steps = ((long*)operands[5])[row], length = ((long*)operands[6])[row];
            long room = problem.IsConcatenated ? problem.Labels - start : problem.Labels;
            if (steps < 0 || steps > problem.Steps)
            {
                throw problem.BadSteps(steps);
            }

            if (length < 0 || length > room || (problem.IsConcatenated && row == problem.Rows - 1 && length < room))
            {
                throw problem.BadLength(length);
            }

            if (row >= first)
            {
                long at = row * problem.Steps * problem.Classes;
                double* lattice = (double*)operands[2] + problem.Lines * (2 * start + 3 * row);
                double loss = Align((T*)operands[1] + at, lattice, (T*)operands[3] + at, steps, (long*)operands[4] + start, length);
                ((T*)operands[0])[row] = T.CreateTruncating(loss);
            }

            start += problem.IsConcatenated ? length : problem.Labels;
        }
    }

    /// <summary>log(eᵃ + eᵇ + eᶜ).</summary>
    [MethodImpl(Hot | MethodImplOptions.NoInlining)]
    private static Vector<double> LogSum(Vector<double> a, Vector<double> b, Vector<double> c)
    {
        // A finite shift keeps three impossible terms from giving NaN.
        Vector<double> larger = Vector.Max(a, b), largest = Vector.Max(larger, c), shift = Vector.MaxNative(largest, new(double.MinValue));
        return largest + Log(Vector<double>.One + Decay(Vector.MinNative(a, b) - shift) + Decay(Vector.MinNative(larger, c) - shift));
    }

    // Together these two exceed the JIT's inlining budget, so each is compiled on its own.
    [MethodImpl(Hot | MethodImplOptions.NoInlining)]
    private static Vector<double> Log(Vector<double> x) => Functions.Log.Apply(x);

    [MethodImpl(Hot | MethodImplOptions.NoInlining)]
    private static Vector<double> Decay(Vector<double> x) => Functions.Decay(x);

    /// <summary>One row's loss. If no alignment fits, that is infinite, and the posteriors stay zero.</summary>
    [MethodImpl(Hot)]
    private double Align(T* posteriors, double* lattice, T* scores, long steps, long* labels, long length)
    {
        // Each line has its margin in front, and so the one after it too: reading two cells past either end finds Impossible.
        long states = 2 * length + 1, width = states + 2, classes = problem.Classes;
        for (long cell = 0; cell < (steps + 4) * width; cell++)
        {
            lattice[cell] = Impossible;
        }

        // A path may skip the blank between two labels that differ. That costs 0, and any other skip is Impossible.
        long* classOf = (long*)lattice + 2;
        double* skip = lattice + 2 + width, beta = skip + width, alpha = beta + width;
        for (long s = 0; s < states; s++)
        {
            classOf[s] = s % 2 == 0 ? problem.Blank : Checked(labels[s / 2]);
            skip[s] = s >= 2 && classOf[s] != classOf[s - 2] ? 0 : Impossible;
        }

        alpha[0] = 0;
        for (long t = 0; t < steps; t++)
        {
            double* before = alpha;
            alpha += width;
            for (long s = 0; s < states; s += Vector<double>.Count)
            {
                long n = states - s;
                Vector<double> skipping = Lanes.Load(before + s - 2, n) + Lanes.Load(skip + s, n);
                Lanes.Store(alpha + s, n, LogSum(Lanes.Load(before + s, n), Lanes.Load(before + s - 1, n), skipping));
            }

            for (long s = 0; s < states; s++)
            {
                alpha[s] += double.CreateTruncating(scores[t * classes + classOf[s]]);
            }
        }

        double total = LogSum(new(alpha[states - 1]), new(alpha[states - 2]), new(Impossible))[0];
        beta[states - 1] = 0;
        for (long t = steps - 1; t >= 0 && total != Impossible; t--)
        {
            // Beta moves a step back in place, and alpha turns into the share of the alignments that pass each state.
            for (long s = 0; s < states; s += Vector<double>.Count)
            {
                long n = states - s;
                Vector<double> skipping = Lanes.Load(beta + s + 2, n) + Lanes.Load(skip + s + 2, n);
                Vector<double> onward = LogSum(Lanes.Load(beta + s, n), Lanes.Load(beta + s + 1, n), skipping);
                Lanes.Store(beta + s, n, onward);
                Lanes.Store(alpha + s, n, Lanes.Above(Decay(Lanes.Load(alpha + s, n) + onward - new Vector<double>(total)), Negligible));
            }

            for (long s = 0; s < states; s++)
            {
                long at = t * classes + classOf[s];
                beta[s] += double.CreateTruncating(scores[at]);
                posteriors[at] += T.CreateTruncating(alpha[s]);
            }

            alpha -= width;
        }

        return 0 - total;
    }

    private long Checked(long label) =>
        (ulong)label < (ulong)problem.Classes && label != problem.Blank ? label : throw problem.BadLabel(label);
}
