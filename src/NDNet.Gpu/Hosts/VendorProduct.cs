namespace NDNet.Gpu;

/// <summary>C = A·B for a batch of matrices: A is M by K, B is K by N, and C is row-major.</summary>
internal readonly record struct VendorProduct(DType DType, int M, int N, int K, int Batch, VendorMatrix A, VendorMatrix B, VendorMatrix C);

/// <summary>How a matrix lies, in elements.</summary>
/// <param name="IsColumnMajor">Whether neighbours in memory are in one column, and not in one row.</param>
/// <param name="Leading">From one row to the next, or one column if it is column-major.</param>
/// <param name="BatchStride">From one matrix to the next.</param>
internal readonly record struct VendorMatrix(bool IsColumnMajor, long Leading, long BatchStride);
