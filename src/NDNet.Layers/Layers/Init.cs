using NDNet.Autograd;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>Which variance He's initializers keep from layer to layer.</summary>
public enum FanMode
{
    /// <summary>That of the forward pass.</summary>
    FanIn,

    /// <summary>That of the backward pass.</summary>
    FanOut,
}

/// <summary>
/// Initializers. Each fills a float array in place and returns it: a parameter, a part of one, or a new array for
/// <c>AddParameter</c>. No gradient sees the change, and <see cref="ND.Seed"/> makes it repeatable. As in PyTorch, a weight of
/// shape (out, in, kernel…) has the fan-in in·∏kernel and the fan-out out·∏kernel.
/// </summary>
public static class Init
{
    /// <summary>Uniform, with variance gain²·2 / (fan-in + fan-out).</summary>
    public static TArray GlorotUniform<TArray>(TArray array, double gain = 1)
        where TArray : NDarray => Scaled("glorot_uniform", array, gain, null, normal: false);

    /// <summary>Normal, with variance gain²·2 / (fan-in + fan-out).</summary>
    public static TArray GlorotNormal<TArray>(TArray array, double gain = 1)
        where TArray : NDarray => Scaled("glorot_normal", array, gain, null, normal: true);

    /// <summary>Uniform, with variance gain² / fan, which is 2 / fan-in by default.</summary>
    /// <param name="array">What to fill.</param>
    /// <param name="a">The negative slope of "leaky_relu".</param>
    /// <param name="mode">Which fan to divide by.</param>
    /// <param name="nonlinearity">The activation that follows, whose gain <see cref="CalculateGain"/> gives.</param>
    public static TArray HeUniform<TArray>(
        TArray array, double a = 0, FanMode mode = FanMode.FanIn, string nonlinearity = "leaky_relu")
        where TArray : NDarray => Scaled("he_uniform", array, CalculateGain(nonlinearity, a), mode, normal: false);

    /// <summary>Normal, with the variance of <see cref="HeUniform"/>.</summary>
    /// <inheritdoc cref="HeUniform"/>
    public static TArray HeNormal<TArray>(
        TArray array, double a = 0, FanMode mode = FanMode.FanIn, string nonlinearity = "leaky_relu")
        where TArray : NDarray => Scaled("he_normal", array, CalculateGain(nonlinearity, a), mode, normal: true);

    /// <summary>Uniform, with variance gain² / fan-in.</summary>
    public static TArray LeCunUniform<TArray>(TArray array, double gain = 1)
        where TArray : NDarray => Scaled("lecun_uniform", array, gain, FanMode.FanIn, normal: false);

    /// <summary>Normal, with variance gain² / fan-in.</summary>
    public static TArray LeCunNormal<TArray>(TArray array, double gain = 1)
        where TArray : NDarray => Scaled("lecun_normal", array, gain, FanMode.FanIn, normal: true);

    /// <summary>
    /// A random matrix with orthonormal rows, or columns if those are fewer, times the gain. The axes after the first count as one.
    /// </summary>
    public static TArray Orthogonal<TArray>(TArray array, double gain = 1)
        where TArray : NDarray => FillWeight("orthogonal", array, gain, () =>
        {
            int rows = array.Shape[0], columns = array.Shape[1..].Aggregate((a, b) => checked(a * b));

            // One pass loses orthogonality as the matrix's condition grows. The second starts from a condition near 1.
            NDarray basis = Orthonormal(Orthonormal(ND.Random.Normal([Math.Min(rows, columns), Math.Max(rows, columns)]))) * gain;
            return (rows <= columns ? basis : basis.Transpose()).Reshape(array.Shape);
        });

    /// <summary>The same value everywhere.</summary>
    public static TArray Constant<TArray>(TArray array, double value)
        where TArray : NDarray => Fill("constant", array, () => ND.Full([], value, array.DType));

    /// <summary>The gain that keeps the variance through an activation, as PyTorch has it.</summary>
    /// <param name="nonlinearity">"linear", "identity", "sigmoid", "tanh", "relu", "leaky_relu" or "selu".</param>
    /// <param name="slope">The negative slope of "leaky_relu".</param>
    public static double CalculateGain(string nonlinearity, double slope = 0.01) => nonlinearity switch
    {
        _ when !double.IsFinite(slope) => throw Errors.Value($"calculate_gain: the slope must be finite, got {slope}."),
        "linear" or "identity" or "sigmoid" => 1,
        "tanh" => 5.0 / 3,
        "relu" => Math.Sqrt(2),
        "leaky_relu" => Math.Sqrt(2 / (1 + slope * slope)),
        "selu" => 0.75,
        _ => throw Errors.Value(
            $"calculate_gain: expected linear, identity, sigmoid, tanh, relu, leaky_relu or selu, got '{nonlinearity}'."),
    };

    /// <summary>With variance gain² / fan. Without a mode, the fan is the mean of the two.</summary>
    private static TArray Scaled<TArray>(string name, TArray array, double gain, FanMode? mode, bool normal)
        where TArray : NDarray => FillWeight(name, array, gain, () =>
        {
            double fanIn = array.Size / array.Shape[0], fanOut = array.Size / array.Shape[1];
            double std = gain / Math.Sqrt(mode switch
            {
                null => (fanIn + fanOut) / 2,
                FanMode.FanIn => fanIn,
                FanMode.FanOut => fanOut,
                _ => throw Errors.Value($"{name}: mode must be FanIn or FanOut, got {mode}."),
            });
            return normal
                ? ND.Random.Normal(array.Shape, 0, std, array.DType)
                : ND.Random.Uniform(array.Shape, -Math.Sqrt(3) * std, Math.Sqrt(3) * std, array.DType);
        });

    private static TArray FillWeight<TArray>(string name, TArray array, double gain, Func<NDarray> values)
        where TArray : NDarray
    {
        RequireFillable(name, array);
        Require(array.Rank >= 2, $"{name}: expected a weight of at least 2 axes, got shape {array.Shape}. Use constant for a bias.");
        Require(gain >= 0 && double.IsFinite(gain), $"{name}: gain must be finite and not negative, got {gain}.");
        return Fill(name, array, values);
    }

    private static TArray Fill<TArray>(string name, TArray array, Func<NDarray> values)
        where TArray : NDarray
    {
        RequireFillable(name, array);
        if (array.Size > 0)
        {
            using GradMode.Scope untracked = GradMode.Use(false);
            InPlace.Assign(array.Value, values().Beside(array).Value);
        }

        return array;
    }

    private static void RequireFillable(string name, NDarray array)
    {
        if (!Promotion.Given(array).DType.IsFloat())
        {
            throw Errors.Type($"{name}: expected a float array to fill, such as a parameter or new zeros, got {array.Value.Spec}.");
        }

        Require(!array.IsReadOnly, $"{name}: the array of shape {array.Shape} is read-only.");
    }

    /// <summary>
    /// Gram-Schmidt by halves, so that its work is in matrix products. It keeps each row's sign, so normal rows give every
    /// orthogonal matrix the same chance.
    /// </summary>
    private static NDarray Orthonormal(NDarray rows)
    {
        int half = rows.Shape[0] / 2;
        if (half == 0)
        {
            return rows / ND.Sqrt((rows * rows).Sum());
        }

        NDarray top = Orthonormal(rows[..half]), rest = rows[half..];
        return ND.Concat([top, Orthonormal(rest - ND.MatMul(ND.GemmATB(rest, top), top))]);
    }
}
