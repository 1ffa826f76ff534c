namespace NDNet.Onnx;

/// <summary>Arithmetic, comparisons and casts.</summary>
internal static class ElementwiseOperators
{
    public static void AddTo(OperatorTable table)
    {
        table.Add("Identity", 1, n => n.Value(0));
        table.Add("Add", 2, n => n[0] + n[1]);
        table.Add("Mul", 2, n => n[0] * n[1]);
    }
}
