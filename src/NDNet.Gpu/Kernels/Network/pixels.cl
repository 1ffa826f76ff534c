// An element of dense images that lie as (N, H, W, channels).
typedef struct { idx image, row, column, channel; } Pixel;

FUNCTION Pixel pixel_at(idx at, idx height, idx width, idx channels)
{
    const idx cell = at / channels, line = cell / width, image = line / height;
    const Pixel pixel = {image, line - image * height, cell - line * width, at - cell * channels};
    return pixel;
}
