using NDNet.Ops;

namespace NDNet;

public static partial class ND
{
    /// <summary>x·weightᵀ + bias, in the weight's dtype, for x of shape (…, in) and a weight of shape (out, in).</summary>
    public static TArray Linear<TArray>(NDarray x, TArray weight, NDarray? bias = null)
        where TArray : NDarray => (TArray)NDarray.Apply(
            LinearOps.Linear, Attributes.None, Promotion.To(Promotion.Common(weight), x, weight, bias));

    /// <summary>In training, zeroes each element with probability p and scales the rest by 1 / (1 − p); otherwise, a copy.</summary>
    public static TArray Dropout<TArray>(TArray x, double p = 0.5, bool training = true)
        where TArray : NDarray => Keep(DropoutOps.Dropout, new(("p", p), ("training", training)), x);
}
