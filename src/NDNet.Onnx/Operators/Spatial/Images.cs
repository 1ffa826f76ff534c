namespace NDNet.Onnx;

/// <summary>Lets the ops for (N, C, H, W) images work on any axes of any array.</summary>
internal static class Images
{
    /// <summary>The axes of an (N, C, …) array that come after the channels.</summary>
    public static int[] SpatialAxes(Tensor x)
    {
        Require(x.Rank >= 3, $"expected input of shape (N, C, …) with at least 3 axes, got {x.Rank}.");
        return [.. Enumerable.Range(2, x.Rank - 2)];
    }

    /// <summary>Some axes in twos, from the last on. The first may be alone.</summary>
    public static IEnumerable<int[]> Pairs(int[] axes) => Enumerable.Reverse(axes).Chunk(2).Select(pair => pair.Order().ToArray());

    /// <summary>Presents two axes as the height and width of images, or one as the width, to a function that resizes them.</summary>
    public static Tensor Over(Tensor x, int[] axes, Func<Tensor, Tensor> change)
    {
        // The second of the other axes stays the channels, which plans keep side by side.
        int[] others = [.. Enumerable.Range(0, x.Rank).Except(axes)];
        int[] channels = [.. others.Skip(1).Take(1)], batch = [.. others.Except(channels)], order = [.. batch, .. channels, .. axes];
        Tensor moved = x.Permute(order);
        Expr height = axes.Length == 2 ? moved.Shape[^2] : 1;
        Tensor result = change(moved.Reshape(Size(batch), Size(channels), height, moved.Shape[^1]));
        return result.Reshape([.. moved.Shape[..others.Length], .. result.Shape[^axes.Length..]])
            .Permute([.. Enumerable.Range(0, x.Rank).Select(axis => Array.IndexOf(order, axis))]);

        Expr Size(int[] merged) => Expr.Product(merged.Select(axis => x.Shape[axis]));
    }
}
