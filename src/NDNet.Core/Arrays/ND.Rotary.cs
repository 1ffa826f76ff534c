namespace NDNet;

public static partial class ND
{
    /// <summary>
    /// Rotary position embedding: turns each pair of features (a, b) into (a·cos θ − b·sin θ, b·cos θ + a·sin θ), where θ is the
    /// position times the pair's inverse frequency. The product of a query and a key then depends on their distance alone.
    /// </summary>
    /// <param name="x">Of shape (…, T, features), such as (N, heads, T, head size).</param>
    /// <param name="positions">Of shape (T,), or (N, T) for each row its own. By default 0 to T − 1.</param>
    /// <param name="options">By default all features turn, half-split, with a base of 10,000.</param>
    public static NDarray RotaryEmbedding(NDarray x, NDarray? positions = null, RotaryOptions? options = null)
    {
        Require(Promotion.Given(x).Rank >= 2, $"rotary_embedding: expected input of shape (..., T, features), got {x.Shape}.");
        options ??= new();
        x = Promotion.AsFloat(x);
        int width = options.WidthOf(x.Shape[^1], "rotary_embedding");
        int pairAxis = options.Interleaved ? -1 : -2;

        // The first of each pair gets the opposite angle. Then one formula, with no concatenation, serves both.
        NDarray signs = Arange(-1, 2, 2, x.DType).Beside(x).Reshape(options.Interleaved ? [2] : [2, 1]);
        NDarray frequencies = InverseFrequencies(options, width, x).ExpandDims(pairAxis) * signs;
        NDarray angles = RotaryPositions(x, positions).ExpandDims(-1).ExpandDims(-1) * frequencies;
        NDarray cosines = options.Amplitude == 1 ? Cos(angles) : Cos(angles) * options.Amplitude;
        NDarray sines = options.Amplitude == 1 ? Sin(angles) : Sin(angles) * options.Amplitude;

        bool isPartial = width < x.Shape[^1];
        NDarray turning = isPartial ? x[Subscript.Ellipsis, ..width] : x;
        NDarray pairs = turning.Reshape([.. x.Shape[..^1], .. frequencies.Shape]);
        NDarray turned = (pairs * cosines + pairs.Flip(pairAxis) * sines).Flatten(-2);
        return isPartial ? Concat([turned, x[Subscript.Ellipsis, Subscript.Slice(width)]], -1) : turned;
    }

    private static NDarray InverseFrequencies(RotaryOptions options, int width, NDarray x) =>
        options.InverseFrequencies?.AsType(x.DType).Beside(x)
        ?? Pow(options.Base, Arange(0, width, 2, x.DType).Beside(x) / width).Reciprocal();

    /// <summary>The positions in x's dtype, with axes that broadcast against all of x's but the last.</summary>
    private static NDarray RotaryPositions(NDarray x, NDarray? positions)
    {
        int steps = x.Shape[^2];
        positions ??= Arange(steps);
        bool isPerRow = positions.Rank == 2 && x.Rank > 2 && (positions.Shape[0] == x.Shape[0] || positions.Shape[0] == 1);
        Require(
            (positions.Rank == 1 || isPerRow) && positions.Shape[^1] == steps,
            $"rotary_embedding: input of shape {x.Shape} has {steps} steps along its last axis but one, "
            + $"so positions must have the shape ({steps},) or (N, {steps}), got {positions.Shape}.");
        positions = positions.AsType(x.DType).Beside(x);
        return isPerRow && x.Rank > 3 ? positions.ExpandDims(Enumerable.Range(1, x.Rank - 3).ToArray()) : positions;
    }
}
