using NDNet.Autograd;
using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Interop;

/// <summary>What Python needs of arrays beyond their public members.</summary>
internal static unsafe class ArrayFacade
{
    /// <summary>Gives back what was passed, so that Python wraps it: a NumPy array as a shared one, a handle as what it is.</summary>
    public static object?[] Adopt(object? value) => [value];

    public static NDarray From(NDarray x, DType? dtype, bool? copy)
    {
        bool converts = x.Number is not null || (dtype ?? x.DType) != x.DType;
        Require(copy != false || !converts, $"asarray: copy=False, but the conversion needs a copy.");
        return converts ? Writable(x.AsType(dtype ?? x.DType)) : copy == true ? x.Copy() : x;

        static NDarray Writable(NDarray array) => array.Value.Number is null ? array : NDarray.Of(array.Value.Clone());
    }

    /// <summary>A new leaf over the same memory, so that the argument itself stays as it was.</summary>
    public static NDarray Leaf(NDarray x)
    {
        if (x.RequiresGrad)
        {
            return x;
        }

        // A trace, or a tape that watches the argument, must see where the leaf came from.
        Value given = x.Value;
        bool isFollowed = given.Symbol is not null || (given.Tape.IsTracked && Recorder.Current is null);
        NDarray leaf = isFollowed ? NDarray.Apply(Ops.ViewOps.Alias, Ops.Attributes.None, given) : NDarray.Of(given.Bare());
        leaf.RequiresGrad = true;
        return leaf;
    }

    public static NDarray Einsum(string subscripts, NDarray[] operands, NDarray? destination) =>
        ND.EinsumInto(subscripts, operands, destination);

    public static (DType, Shape) Describe(NDarray x) => (x.DType, x.Shape);

    public static string PlainText(NDarray x) => ArrayText.Plain(x.Value);

    /// <summary>Whether a result computed from this array now would have to carry a gradient.</summary>
    public static bool NeedsGradient(NDarray x) => GradMode.Enabled && x.RequiresGrad;

    /// <summary>2 if an array is being traced or passes a gradient on; else 1 if one collects a gradient; else 0.</summary>
    public static int Involvement(NDarray[] arrays) => arrays.Select(
        x => Recorder.Current is not null && (x.Value.Symbol is not null || x is Layers.StateArray) ? 2
            : !NeedsGradient(x) ? 0
            : x.Value.Tape.IsLeaf ? 1
            : 2).DefaultIfEmpty().Max();

    public static Scalar Item(NDarray x) => x.Value.Item();

    /// <summary>In bytes.</summary>
    public static long[] Strides(NDarray x) => StridesOf(x.Value);

    public static bool SharesMemory(NDarray a, NDarray b) => a.Value.Memory.Overlaps(b.Value.Memory);

    /// <summary>What NumPy needs to view the array, after what it must hold meanwhile. From a device it gets a read-only copy.</summary>
    /// <param name="x">The array.</param>
    /// <param name="isBrief">Whether NumPy only reads it once, so that snapshots and devices may go on as they were.</param>
    public static (object, long, bool, DType, Shape, long[]) Export(NDarray x, bool isBrief = false)
    {
        Value value = x.Value.OnHost();
        bool readOnly = isBrief || value.IsReadOnly || value != x.Value;
        if (!readOnly)
        {
            value.Region.AllowOutsideWrites();
        }

        long address = (long)value.Address;
        object owner = isBrief ? value.Region : new NumPyView(value.Region);
        return (owner, address, readOnly, value.DType, value.Shape, StridesOf(value));
    }

    /// <summary>Returns the setting before.</summary>
    public static bool SetGradEnabled(bool enabled)
    {
        (bool before, GradMode.Enabled) = (GradMode.Enabled, enabled);
        return before;
    }

    /// <summary>Gives this thread a generator of its own, until <see cref="EndScope"/>.</summary>
    public static IDisposable UseSpareGenerator(long seed) => new Generator((ulong)seed).Use();

    public static void EndScope(IDisposable scope) => scope.Dispose();

    private static long[] StridesOf(Value value) => Array.ConvertAll(value.Layout.Strides, stride => stride * value.DType.Size());
}
