using System.Numerics;
using System.Runtime.CompilerServices;
using System.Runtime.Intrinsics;

namespace NDNet.Kernels;

/// <summary>Reads either kind of mask as what it adds to the scores. A bool adds 0 or −∞.</summary>
internal static unsafe class AttentionMask
{
    [MethodImpl(Kernel.Inline)]
    public static T Addend<T>(MaskKind kind, byte* element)
        where T : unmanaged, IFloatingPointIeee754<T> =>
        kind == MaskKind.Additive ? *(T*)element : *element != 0 ? T.Zero : T.NegativeInfinity;

    /// <summary>Converts a run of a mask's row. False if all of it is −∞.</summary>
    [MethodImpl(Kernel.Hot)]
    public static bool Addends<T>(MaskKind kind, T* to, byte* from, long stride, int count)
        where T : unmanaged, IFloatingPointIeee754<T>
    {
        Vector128<T> hidden = Vector128.Create(T.NegativeInfinity), differs = default;
        int at = 0;
        if (stride == (kind == MaskKind.Bool ? 1 : sizeof(T)))
        {
            for (; at <= count - Vector128<T>.Count; at += Vector128<T>.Count)
            {
                Vector128<T> addends = kind == MaskKind.Bool ? hidden & AreFalse<T>(from + at) : Vector128.Load((T*)from + at);
                addends.Store(to + at);
                differs |= addends ^ hidden;
            }
        }

        bool showsAny = differs.AsByte() != Vector128<byte>.Zero;
        for (; at < count; at++)
        {
            to[at] = Addend<T>(kind, from + at * stride);
            showsAny |= to[at] != T.NegativeInfinity;
        }

        return showsAny;
    }

    /// <summary>All bits set in each lane whose bool is false.</summary>
    [MethodImpl(Kernel.Inline)]
    private static Vector128<T> AreFalse<T>(byte* bools)
        where T : unmanaged => sizeof(T) == 4
        ? Vector128.IsZero(Vector128.Create(*(uint*)bools) & Vector128.Create(0xFFu, 0xFF00, 0xFF0000, 0xFF000000)).As<uint, T>()
        : Vector128.IsZero(Vector128.Create((ulong)*(ushort*)bools) & Vector128.Create(0xFFul, 0xFF00)).As<ulong, T>();
}
