using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

internal static class Img2ColOps
{
    public static readonly Op Img2Col = new Img2ColOp();
    public static readonly Op Col2Img = new Col2ImgOp();
}

/// <summary>(N, C, H, W) → (C·kh·kw, OH·OW·N). Attributes: kernel, and those of <see cref="Windows"/>.</summary>
internal sealed class Img2ColOp() : Op("img2col", 1)
{
    /// <summary>The order of a patch's axes in the matrix: the batch goes fastest.</summary>
    public static readonly int[] PatchOrder = [1, 2, 3, 4, 5, 0];

    public static Shape Columns(Shape images, Attributes a)
    {
        var (down, across) = Windows.Of(images, a);
        Shape patches = [images[1], down.Size, across.Size, down.Output, across.Output, images[0]];
        return Shape.From([patches[..3].Size, patches[3..].Size]);
    }

    public override Operand[] Lower(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        var windows = Windows.Of(x[0].Shape, a);
        return [e.Clone(windows.Patches(windows.Pad(e, x[0], [1, 2, 3, 0])).Permute(PatchOrder)).View(y[0].Shape)];
    }

    public override void Gradient(Backward b) =>
        b.Give(0, () => b.Grad.Apply(Img2ColOps.Col2Img, b.Attributes.With("shape", b.Inputs[0].Shape)));

    protected override Spec[] Infer(Spec[] x, Attributes a) => [x[0] with { Shape = Columns(x[0].Shape, a) }];
}

/// <summary>The adjoint of <see cref="Img2ColOp"/>: overlaps add up. It has the attribute shape too, that of the images.</summary>
internal sealed class Col2ImgOp() : Op("col2img", 1)
{
    public override void Gradient(Backward b) => b.Give(0, () => b.Grad.Apply(Img2ColOps.Img2Col, b.Attributes.With("shape", null)));

    protected override Spec[] Infer(Spec[] x, Attributes a)
    {
        Shape images = a.Shape("shape"), columns = Img2ColOp.Columns(images, a);
        Require(x[0].Shape == columns, $"images of shape {images} need columns of shape {columns}, got {x[0].Shape}.");
        return [new(Common(x, Domain.Number), images)];
    }

    protected override Operand[] LowerNumber<T>(Emitter e, Operand[] x, Spec[] y, Attributes a)
    {
        Shape images = y[0].Shape;
        var windows = Windows.Of(images, a);
        var (down, across) = windows;
        Shape size = images.With(2, down.Before + down.Input + Windows.After(down))
            .With(3, across.Before + across.Input + Windows.After(across));
        Operand padded = e.Fill(e.Temp(y[0] with { Shape = size }, [1, 2, 3, 0]), 0);
        Operand targets = windows.Patches(padded).Permute(Img2ColOp.PatchOrder), values = e.Arrange(x[0]).View(targets.Shape);

        // The windows overlap, but one tap of all of them never meets itself.
        for (int row = 0; row < down.Size; row++)
        {
            for (int column = 0; column < across.Size; column++)
            {
                Operand target = targets.Slice(1, row, 1).Slice(2, column, 1);
                e.MapInto(target, RowLoops.Binary<T, Functions.Add>(), target, values.Slice(1, row, 1).Slice(2, column, 1));
            }
        }

        return [padded.Slice(2, down.Before, down.Input).Slice(3, across.Before, across.Input)];
    }
}
