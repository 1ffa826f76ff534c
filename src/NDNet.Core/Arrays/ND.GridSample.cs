using NDNet.Storage;

namespace NDNet;

public static partial class ND
{
    /// <summary>Reads images or volumes at the places that a grid names. Gradients flow to both.</summary>
    /// <param name="x">Floats of shape (N, C, H, W) or (N, C, D, H, W).</param>
    /// <param name="grid">
    /// Of shape (N, H′, W′, 2) or (N, D′, H′, W′, 3). Each place is (x, y) or (x, y, z), from −1 at the start of an axis to 1 at its end.
    /// </param>
    /// <param name="mode">How to read between cells.</param>
    /// <param name="paddingMode">What lies outside.</param>
    /// <param name="alignCorners">Whether −1 and 1 are the centres of the corner cells, and not their outer edges.</param>
    /// <returns>Of shape (N, C, H′, W′) or (N, C, D′, H′, W′), in x's dtype.</returns>
    public static TArray GridSample<TArray>(
        TArray x, NDarray grid, GridSampleMode mode = GridSampleMode.Bilinear, GridPaddingMode paddingMode = GridPaddingMode.Zeros,
        bool alignCorners = false)
        where TArray : NDarray => Named("grid_sample", () =>
            (TArray)new GridSampler(Promotion.Given(x), Promotion.Given(grid), mode, paddingMode, alignCorners).Sample());

    /// <summary>Gathers the cells around each place, and blends them one axis at a time.</summary>
    private sealed class GridSampler(NDarray x, NDarray grid, GridSampleMode mode, GridPaddingMode padding, bool alignCorners)
    {
        /// <summary>The parameter of Keys' cubic kernel.</summary>
        private const double Cubic = -0.75;

        /// <summary>The number of cells in a channel. A zero is put after them, to stand for all that lie outside.</summary>
        private long Outside => x.Shape[2..].Size;

        public NDarray Sample()
        {
            Check();
            NDarray places = grid.AsType(x.DType).Beside(x).ExpandDims(1);
            Tap[][] axes = new Tap[x.Rank - 2][];
            for (int axis = 0; axis < axes.Length; axis++)
            {
                axes[axis] = Taps(places.At(Subscript.Ellipsis, axes.Length - 1 - axis), 2 + axis);
            }

            NDarray zero = ((NDarray)false).AsType(x.DType).Beside(x).BroadcastTo([.. x.Shape[..2], 1]);
            return Blend(Concat([x.Flatten(2), zero], 2), axes, null);
        }

        /// <summary>Within a distance of 1.</summary>
        private static NDarray NearWeight(NDarray distance) => (distance * (Cubic + 2) - (Cubic + 3)) * distance * distance + 1;

        /// <summary>At a distance from 1 to 2.</summary>
        private static NDarray FarWeight(NDarray distance) => (((distance - 5) * distance + 8) * distance - 4) * Cubic;

        private void Check()
        {
            Require(Enum.IsDefined(mode), $"{mode} is not a mode.");
            Require(Enum.IsDefined(padding), $"{padding} is not a padding mode.");
            if (!x.DType.IsFloat())
            {
                throw Errors.Type($"{x.DType.Name()} arrays are not supported.");
            }

            Require(
                x.Rank is 4 or 5 && Outside > 0,
                $"expected input of shape (N, C, H, W) or (N, C, D, H, W) with cells in it, got {x.Shape}.");
            string places = x.Rank == 4 ? "H, W, 2" : "D, H, W, 3";
            Require(
                grid.Rank == x.Rank && grid.Shape[0] == x.Shape[0] && grid.Shape[^1] == x.Rank - 2,
                $"input of shape {x.Shape} needs a grid of shape ({x.Shape[0]}, {places}), got {grid.Shape}.");
            Require(x.Rank == 4 || mode != GridSampleMode.Bicubic, $"mode 'bicubic' is for images, got input of shape {x.Shape}.");
        }

        /// <param name="cells">Each channel's cells in a row, with the zero after them.</param>
        /// <param name="axes">The taps of the axes that are still to be blended.</param>
        /// <param name="offset">Where the taps of the axes before those lead.</param>
        private NDarray Blend(NDarray cells, Tap[][] axes, NDarray? offset)
        {
            if (axes.Length == 0)
            {
                return cells.TakeAlongAxis(Minimum(offset!, Outside).Flatten(2)).Reshape([.. x.Shape[..2], .. grid.Shape[1..^1]]);
            }

            NDarray? sum = null;
            foreach (Tap tap in axes[0])
            {
                NDarray term = Blend(cells, axes[1..], offset is null ? tap.Offset : offset + tap.Offset) * tap.Weight;
                sum = sum is null ? term : sum + term;
            }

            return sum!;
        }

        private Tap[] Taps(NDarray coordinate, int axis)
        {
            int size = x.Shape[axis];
            NDarray place = alignCorners ? (coordinate + 1) * 0.5 * (size - 1) : (coordinate + 1) * 0.5 * size - 0.5;
            place = mode == GridSampleMode.Bicubic ? place : Confined(place, size);
            if (mode == GridSampleMode.Nearest)
            {
                // A weight of 1 through which the grid gets a gradient of zeros, rather than none.
                return [new(Offset(place.Detach().Round(), axis), place.Sign() * 0 + 1)];
            }

            NDarray cell = place.Detach().Floor(), past = place - cell, rest = 1 - past;
            return mode == GridSampleMode.Bilinear
                ? [new(Offset(cell, axis), rest), new(Offset(cell + 1, axis), past)]
                : [At(-1, FarWeight(past + 1)), At(0, NearWeight(past)), At(1, NearWeight(rest)), At(2, FarWeight(rest + 1))];

            Tap At(int step, NDarray weight) => new(Offset(Confined(cell + step, size), axis), weight);
        }

        /// <summary>Brings a place into the input as the padding says. One on the border or past it has no gradient.</summary>
        private NDarray Confined(NDarray place, int size)
        {
            if (padding == GridPaddingMode.Zeros)
            {
                return place;
            }

            if (padding == GridPaddingMode.Reflection)
            {
                // An op finds the maximum, so that saving sees a plain formula of the size.
                double mirror = alignCorners ? 0 : -0.5;
                NDarray period = Maximum(Full([], 2L * size - (alignCorners ? 2 : 0), x.DType), 1).Beside(x);
                NDarray phase = Remainder((place - mirror).Abs(), period);
                place = Minimum(phase, period - phase) + mirror;
            }

            return Where(LessEqual(place, 0), 0, Where(GreaterEqual(place, size - 1), size - 1, place));
        }

        /// <summary>How far a cell lies along its channel's row; at least <see cref="Outside"/> if it is not in the input.</summary>
        private NDarray Offset(NDarray cell, int axis)
        {
            NDarray isInside = GreaterEqual(cell, 0) * Less(cell, x.Shape[axis]);
            return Where(isInside, Where(isInside, cell, 0).AsType(DType.Int64) * x.Shape[(axis + 1)..].Size, Outside);
        }

        private sealed class Tap(NDarray offset, NDarray weight)
        {
            public NDarray Offset => offset;

            public NDarray Weight => weight;
        }
    }
}
