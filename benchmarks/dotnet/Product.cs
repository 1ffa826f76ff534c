namespace NDNet.Benchmarks;

/// <summary>A matrix product from its name in workloads.py, such as "float32 128x784x256 TAB".</summary>
internal sealed class Product
{
    public Product(string name, Device? device = null)
    {
        string[] words = name.Split(' ');
        int[] sizes = Array.ConvertAll(words[1].Split('x'), int.Parse);
        DType dtype = words[0] == "float32" ? DType.Float32 : DType.Float64;
        (M, K, N, TransA, TransB) = (sizes[0], sizes[1], sizes[2], words[2] == "TAB", words[2] == "ATB");
        device ??= Device.Cpu;
        A = ND.Random.Normal(TransA ? [K, M] : [M, K], dtype: dtype).ToDevice(device);
        B = ND.Random.Normal(TransB ? [N, K] : [K, N], dtype: dtype).ToDevice(device);
        C = ND.Zeros([M, N], dtype).ToDevice(device);
    }

    public int M { get; }

    public int K { get; }

    public int N { get; }

    public bool TransA { get; }

    public bool TransB { get; }

    public NDarray A { get; }

    public NDarray B { get; }

    public NDarray C { get; }

    public NDarray Multiply() => ND.Gemm(A, B, transA: TransA, transB: TransB, destination: C);
}
