using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace NDNet.Kernels;

/// <summary>
/// A float64 matrix in raw memory, with strides in elements. A vector is a matrix of one row. One that is written to, other than
/// by the indexer, must have contiguous rows.
/// </summary>
internal readonly unsafe struct MatrixView(double* data, int rows, int columns, long rowStride, long columnStride = 1)
{
    /// <summary>With fewer multiply-adds, a product does not repay the set-up of the blocked kernel.</summary>
    private const long SmallProduct = 1 << 12;

    /// <summary>With fewer elements, a plain loop copies the fastest.</summary>
    private const long SmallCopy = 64;

    public double* Data { get; } = data;

    public int Rows { get; } = rows;

    public int Columns { get; } = columns;

    public long RowStride { get; } = rowStride;

    public long ColumnStride { get; } = columnStride;

    public MatrixView Transposed => new(Data, Columns, Rows, ColumnStride, RowStride);

    public ref double this[int row, int column] => ref *At(row, column);

    public double* At(int row, int column = 0) => Data + row * RowStride + column * ColumnStride;

    [MethodImpl(Kernel.Inline)]
    public MatrixView Block(int row, int column, int rows, int columns) => new(At(row, column), rows, columns, RowStride, ColumnStride);

    /// <summary>The block from an element on to the last.</summary>
    [MethodImpl(Kernel.Inline)]
    public MatrixView From(int row, int column) => Block(row, column, Rows - row, Columns - column);

    [MethodImpl(Kernel.Inline)]
    public MatrixView Top(int rows) => Block(0, 0, rows, Columns);

    /// <summary>One row, from a column on.</summary>
    [MethodImpl(Kernel.Inline)]
    public MatrixView Row(int row, int column = 0) => Block(row, column, 1, Columns - column);

    [MethodImpl(Kernel.Hot)]
    public void CopyFrom(in MatrixView source)
    {
        if ((long)Rows * Columns < SmallCopy)
        {
            for (int row = 0; row < Rows; row++)
            {
                for (int column = 0; column < Columns; column++)
                {
                    this[row, column] = source[row, column];
                }
            }
        }
        else if (source.ColumnStride == 1)
        {
            for (int row = 0; row < Rows; row++)
            {
                NativeMemory.Copy(source.At(row), At(row), (nuint)Columns * sizeof(double));
            }
        }
        else
        {
            Mover.Transpose(
                sizeof(double), (byte*)Data, RowStride * sizeof(double), (byte*)source.Data, source.ColumnStride * sizeof(double),
                Columns, Rows);
        }
    }

    [MethodImpl(Kernel.Hot)]
    public void Clear()
    {
        for (int row = 0; row < Rows; row++)
        {
            new Span<double>(At(row), Columns).Clear();
        }
    }

    [MethodImpl(Kernel.Hot)]
    public void ClearBelowDiagonal()
    {
        for (int row = 1; row < Rows; row++)
        {
            new Span<double>(At(row), Math.Min(row, Columns)).Clear();
        }
    }

    public void SetIdentity()
    {
        Clear();
        for (int i = 0; i < Math.Min(Rows, Columns); i++)
        {
            this[i, i] = 1;
        }
    }

    [MethodImpl(Kernel.Hot)]
    public void DivideBy(double divisor)
    {
        for (int row = 0; row < Rows; row++)
        {
            VectorLoops.Divide(At(row), divisor, Columns);
        }
    }

    [MethodImpl(Kernel.Hot)]
    public void SwapRows(int first, int second) => VectorLoops.Swap(At(first), At(second), first == second ? 0 : Columns);

    /// <summary>NaN if there is one.</summary>
    [MethodImpl(Kernel.Hot)]
    public double LargestMagnitude()
    {
        double largest = 0;
        for (int row = 0; row < Rows && Columns > 0; row++)
        {
            largest = Math.Max(largest, Math.Abs(this[row, VectorLoops.Largest(At(row), Columns)]));
        }

        return largest;
    }

    /// <summary>Adds α·a·b, neither of which overlaps this. The sizes alone decide how, so the threads change no bit.</summary>
    [MethodImpl(Kernel.Hot)]
    public void AddProduct(double alpha, in MatrixView a, in MatrixView b)
    {
        if (Rows == 0 || Columns == 0 || a.Columns == 0)
        {
            return;
        }

        bool isSmall = Rows == 1 || Columns == 1 || (double)Rows * Columns * a.Columns < SmallProduct;
        if (isSmall && a.ColumnStride == 1 && b.RowStride == 1)
        {
            for (int row = 0; row < Rows; row++)
            {
                for (int column = 0; column < Columns; column++)
                {
                    this[row, column] += alpha * VectorLoops.Dot(a.At(row), b.At(0, column), a.Columns);
                }
            }
        }
        else if (isSmall && b.ColumnStride == 1)
        {
            for (int row = 0; row < Rows; row++)
            {
                VectorLoops.AddRows(At(row), alpha, a.At(row), a.ColumnStride, b);
            }
        }
        else
        {
            AddBlockedProduct(alpha, a, b);
        }
    }

    private void AddBlockedProduct(double alpha, in MatrixView a, in MatrixView b)
    {
        const long Size = sizeof(double);
        var product = new Product(
            Rows, Columns, a.Columns, new(a.RowStride * Size), new(a.ColumnStride * Size), b.RowStride * Size, b.ColumnStride * Size,
            new(RowStride * Size))
        {
            Alpha = alpha,
            Beta = 1,
            AddendRow = RowStride * Size,
        };
        byte** operands = stackalloc byte*[] { (byte*)Data, (byte*)a.Data, (byte*)b.Data, (byte*)Data };
        Workers.Run(product.ToRowKernel<double>(), operands);
    }
}
