using System.Runtime.InteropServices;
using NDNet.Autograd;

namespace NDNet.Layers;

/// <summary>The checks on sample weights.</summary>
internal static class SampleWeights
{
    public static void RequireShape(Shape weights, int rows) =>
        Require(weights == [rows], $"sample_weight must have one number for each row, in shape ({rows},), got {weights}.");

    /// <param name="weights">Some of the weights.</param>
    /// <param name="firstRow">Where they start.</param>
    /// <returns>Whether any is above zero.</returns>
    public static bool Check(Value weights, int firstRow)
    {
        int row = firstRow;
        bool anyCounts = false;
        RawBytes.ForEach((Value)weights.OnHost().Bare().AsType(DType.Float64), bytes =>
        {
            foreach (double weight in MemoryMarshal.Cast<byte, double>(bytes))
            {
                Require(
                    weight >= 0 && double.IsFinite(weight), $"sample_weight must be finite and not negative, got {weight} in row {row}.");
                anyCounts |= weight > 0;
                row++;
            }
        });
        return anyCounts;
    }
}
