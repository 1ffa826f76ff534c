using NDNet.Kernels;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Gpu;

/// <summary>Each op takes one draw, and makes the processor's numbers of it. Normal ones differ as the device's logarithm does.</summary>
internal static class RandomLowerings
{
    private static readonly DeviceKernel UniformKernel = new("random.cl", "random_uniform");
    private static readonly DeviceKernel NormalKernel = new("random.cl", "random_normal");
    private static readonly DeviceKernel IntegersKernel = new("random.cl", "random_integers");
    private static readonly DeviceKernel LinkSteps = new("permutation.cl", "link_steps");
    private static readonly DeviceKernel TraceSteps = new("permutation.cl", "trace_steps");

    public static void AddTo(LoweringTable table)
    {
        table.Add(RandomOps.RandomUniform, (e, _, y, _) => [Uniform(e, y[0], order: null)]);
        table.Add(RandomOps.RandomNormal, Normal);
        table.Add(RandomOps.RandomIntegers, Integers);
        table.Add(RandomOps.RandomPermutation, Permutation);
        table.Add(DropoutOps.Dropout, Dropout);
    }

    private static Operand Uniform(GpuEmitter e, Spec y, int[]? order)
    {
        Operand draw = e.Draw(), result = e.Temp(y, order);
        var walk = new Walk(y.Shape, result.Layout.Strides, Layout.Dense(y.Shape).Strides);
        e.Launch(UniformKernel.Of(y.DType), walk.Count, result, draw, walk.Count, walk.Lengths, walk.Strides(1));
        return result;
    }

    private static Operand[] Normal(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Operand draw = e.Draw(), result = e.Temp(y[0]);
        e.Launch(NormalKernel.Of(result.DType), Kernel.CeilDiv(result.Shape.Size, 2), result, draw, result.Shape.Size);
        return [result];
    }

    private static Operand[] Integers(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Operand draw = e.Draw(), result = e.Temp(y[0]);
        e.Launch(IntegersKernel, result.Shape.Size, result, draw, result.Shape.Size, a.Whole("low"), a.Whole("high"));
        return [result];
    }

    private static Operand[] Permutation(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        int count = y[0].Shape[0];
        Operand draw = e.Draw(), heads = e.Fill(e.Temp(DType.Int32, count), -1), next = e.Temp(heads.Spec), result = e.Temp(y[0]);
        e.Launch(LinkSteps, count, heads, next, draw, count);
        e.Launch(TraceSteps, count, result, heads, next, draw, count);
        return [result];
    }

    private static Operand[] Dropout(GpuEmitter e, Operand[] x, Spec[] y, Attributes a)
    {
        if (y.Length == 1)
        {
            return x;
        }

        // A device's float32 division may be a few bits off.
        DType dtype = y[0].DType;
        double rate = a.Real("p"), gain = dtype == DType.Float32 ? 1 / (1 - (float)rate) : 1 / (1 - rate);
        Operand noise = Uniform(e, y[1] with { DType = DType.Float32 }, x[0].Layout.Order());
        Operand factors = e.Map(new Formula("$0 >= $1 ? $2 : 0"), y[1], noise, e.Constant(dtype, rate), e.Constant(dtype, gain));
        return [e.Apply(ArithmeticOps.Multiply, x[0], factors), factors];
    }
}
