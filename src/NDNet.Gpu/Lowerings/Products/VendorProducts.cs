using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>Decides which products go to the vendor's library.</summary>
internal static class VendorProducts
{
    /// <summary>The library takes no epilogue. Below this many multiply-adds, the launch that one needs then outweighs its gain.</summary>
    private const double LeastWork = 1 << 26;

    private const int LeastLength = 32;

    /// <summary>Null for a product that is small, of integers, or that lies in a way that BLAS cannot describe.</summary>
    public static VendorProduct? For(MatrixProduct p, DType dtype) =>
        dtype.IsFloat() && (double)p.Batch * p.M * p.N * p.K >= LeastWork && Math.Min(Math.Min(p.M, p.N), p.K) >= LeastLength
        && p.Batch <= int.MaxValue && Describe(p.A) is { } a && Describe(p.B) is { } b && Describe(p.C) is { IsColumnMajor: false } c
            ? new(dtype, p.M, p.N, p.K, (int)p.Batch, a, b, c)
            : null;

    private static VendorMatrix? Describe(Layout matrices)
    {
        int rows = matrices.Shape[^2], columns = matrices.Shape[^1];
        return matrices.Reshape([(int)matrices.Shape[..^2].Size, rows, columns])?.Strides switch
        {
            [>= 0 and var batch, <= int.MaxValue and var leading, 1] when leading >= columns => new(false, leading, batch),
            [>= 0 and var batch, 1, <= int.MaxValue and var leading] when leading >= rows => new(true, leading, batch),
            _ => null,
        };
    }
}
