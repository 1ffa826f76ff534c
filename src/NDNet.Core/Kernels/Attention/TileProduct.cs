using System.Numerics;
using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>A product that fits the cache, with A read where it lies. The rows of B and C are whole vectors.</summary>
internal sealed unsafe class TileProduct<T, TVector, TSimd>
    where T : unmanaged, IFloatingPointIeee754<T>
    where TVector : unmanaged
    where TSimd : ISimd<T, TVector>
{
    private const int Height = Tile<T>.MaxRows;

    /// <summary>The offsets of a strip's rows in A, those in C, and then those of the steps in A.</summary>
    private readonly long[] _offsets;
    private readonly long _aRow;
    private readonly long _bRow;
    private readonly long _cRow;

    /// <summary>Strides are in bytes.</summary>
    public TileProduct(long cRow, long aRow, long aStep, long bRow, int maxDepth)
    {
        _aRow = aRow;
        _bRow = bRow;
        _cRow = cRow;
        _offsets = new long[2 * Height + maxDepth];
        for (int row = 0; row < Height; row++)
        {
            _offsets[row] = row * aRow;
            _offsets[Height + row] = row * cRow;
        }

        for (int step = 0; step < maxDepth; step++)
        {
            _offsets[2 * Height + step] = step * aStep;
        }
    }

    /// <summary>C = A·B, or C += A·B.</summary>
    [MethodImpl(Kernel.Hot)]
    public void Run(void* c, void* a, void* b, int rows, int vectors, int depth, bool adds)
    {
        fixed (long* offsets = _offsets)
        {
            Tile<T> tile;
            tile.Rows = offsets;
            tile.CRows = offsets + Height;
            tile.AddendRows = tile.CRows;
            tile.Offsets = offsets + 2 * Height;
            tile.Depth = depth;
            tile.BStep = _bRow;
            tile.Ahead = null;
            tile.Alpha = T.One;
            tile.Beta = T.One;
            tile.Floor = T.NegativeInfinity;
            tile.IsPlain = !adds;
            for (int vector = 0; vector < vectors; vector += TSimd.TileVectors)
            {
                tile.B = (byte*)((TVector*)b + vector);
                for (int row = 0, height; row < rows; row += height)
                {
                    // Two strips of four keep more multiply-adds in flight than one of six and one of two.
                    height = rows - row is 7 or 8 ? 4 : Math.Min(Height, rows - row);
                    tile.A = (byte*)a + row * _aRow;
                    tile.C = (byte*)((TVector*)c + vector) + row * _cRow;
                    tile.Addend = tile.C;
                    MicroKernel<T, TVector, TSimd>.Run(&tile, height, Math.Min(TSimd.TileVectors, vectors - vector));
                }
            }
        }
    }
}
