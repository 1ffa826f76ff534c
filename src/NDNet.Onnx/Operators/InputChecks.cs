namespace NDNet.Onnx;

/// <summary>What ONNX requires of an input, where the ops that it goes to would take more.</summary>
internal static class InputChecks
{
    /// <summary>Requires just this shape, which a broadcast or a reshape would not.</summary>
    /// <param name="x">The input, which is given back.</param>
    /// <param name="shape">Its lengths.</param>
    /// <param name="name">Plural words for it, such as "the updates".</param>
    public static Tensor OfShape(this Tensor x, Expr[] shape, string name)
    {
        Require(x.Rank == shape.Length, $"{name} must have {shape.Length} axes, got {x.Rank}.");
        foreach (var (axis, length) in shape.Index())
        {
            string wanted = length.Constant is null ? "that the other inputs call for" : length.ToString();
            x.Builder.CheckEqual(x.Shape[axis], length, $"axis {axis} of {name} must have the length {wanted}.");
        }

        return x;
    }

    /// <summary>Moves negative indices out of the bounds of an axis, so that they do not count from its end.</summary>
    public static Tensor NotFromEnd(this Tensor indices, Expr length) =>
        Tensor.Where(indices < indices.Like(0), indices - indices.LikeInteger(length), indices);
}
