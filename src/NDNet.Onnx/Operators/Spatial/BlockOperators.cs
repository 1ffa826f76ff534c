namespace NDNet.Onnx;

/// <summary>Operators that move square blocks of pixels into the channels, and back.</summary>
internal static class BlockOperators
{
    public static void AddTo(OperatorTable table)
    {
        table.Add("DepthToSpace", 1, DepthToSpace, node => Choices.Lack(node, "mode", "DCR", "CRD"));
        table.Add("SpaceToDepth", 1, SpaceToDepth);
    }

    private static Tensor DepthToSpace(Use n)
    {
        long block = BlockSize(n);
        Tensor x = n[0];
        Require(Expr.Mod(x.Shape[1], block * block).Constant is null or 0, $"the channels must be a multiple of {block * block}.");
        Expr batch = x.Shape[0], channels = Expr.FloorDiv(x.Shape[1], block * block), height = x.Shape[2], width = x.Shape[3];
        Tensor blocks = n.Text("mode", "DCR") == "DCR"
            ? x.Reshape(batch, block, block, channels, height, width).Permute(0, 3, 4, 1, 5, 2)
            : x.Reshape(batch, channels, block, block, height, width).Permute(0, 1, 4, 2, 5, 3);
        return blocks.Reshape(batch, channels, height * block, width * block);
    }

    private static Tensor SpaceToDepth(Use n)
    {
        long block = BlockSize(n);
        Tensor x = n[0];
        Require(
            Array.TrueForAll(x.Shape[2..], length => Expr.Mod(length, block).Constant is null or 0),
            $"the height and width must be multiples of {block}.");
        Expr height = Expr.FloorDiv(x.Shape[2], block), width = Expr.FloorDiv(x.Shape[3], block);
        return x.Reshape(x.Shape[0], x.Shape[1], height, block, width, block).Permute(0, 3, 5, 1, 2, 4).Flatten(1, 3);
    }

    private static long BlockSize(Use n)
    {
        long block = n.Int("blocksize");
        Require(n[0].Rank == 4, $"expected input of shape (N, C, H, W), got {n[0].Rank} axes.");
        Require(block is > 0 and <= 1 << 30, $"blocksize must be from 1 to 2^30, got {block}.");
        return block;
    }
}
