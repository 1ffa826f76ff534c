using NDNet.Kernels;

namespace NDNet.Gpu;

/// <summary>The arguments for walk.cl: a walk over arrays of one shape, in the memory order of the first, with axes merged.</summary>
internal sealed class Walk(Shape shape, params long[][] strides)
{
    private readonly StridedLoop _loop = new(shape, strides, longRows: false);

    public long Count => _loop.Count;

    public long[] Lengths => [.. Enumerable.Range(0, _loop.Rank).Select(_loop.Length)];

    public long[] Strides(int array) => [.. Enumerable.Range(0, _loop.Rank).Select(axis => _loop.Stride(axis, array))];
}
