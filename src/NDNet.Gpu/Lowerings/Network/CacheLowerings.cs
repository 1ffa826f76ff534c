using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>The KV cache, which stays on the device.</summary>
internal static class CacheLowerings
{
    private static readonly DeviceKernel AppendKernel = new("cache_append.cl", "cache_append");

    public static void AddTo(LoweringTable table) => table.Add(CacheOps.Append, Append);

    private static Operand[] Append(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        CacheAppendOp.RequireSource(e, x[0]);
        Operand cache = CacheAppendOp.AsHeads(e, x[0], a), steps = CacheAppendOp.AsHeads(e, x[1], a);
        Shape shape = steps.Shape;
        long[] strides = steps.Layout.Strides;
        e.Launch(
            AppendKernel.Of(cache.DType), shape.Size, cache, steps, e.Arrange(x[2]), shape.Size, shape[1], shape[2], shape[3],
            cache.Shape[2], strides[0], strides[1], strides[2], strides[3]);
        return [x[0]];
    }
}
