using NDNet.Ops;

namespace NDNet.Onnx;

/// <summary>Arithmetic, comparisons and casts.</summary>
internal static class ElementwiseOperators
{
    public static void AddTo(OperatorTable table)
    {
        table.Add("Identity", 1, n => n.Value(0));
        table.Add("Add", 2, n => n[0] + n[1]);
        table.Add("Mul", 2, n => n[0] * n[1]);
        table.Add("MatMul", 2, n => n[0].MatMul(n[1]));
        table.Add("Relu", 1, n => n[0].Map(ActivationOps.Relu));
    }
}
