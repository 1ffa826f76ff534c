"""grid_sample against PyTorch's, in every mode."""

import itertools

import numpy as np
import pytest

import ndnet as nd
from ndnet import nn
from support.reference import by_pytorch
from support.small_models import layer
from support.tables.checks import assert_close, assert_same, noise

PADDINGS = ["zeros", "border", "reflection"]
MODES = [
    {"mode": mode, "padding_mode": padding, "align_corners": corners}
    for mode, padding, corners in itertools.product(
        ["bilinear", "nearest", "bicubic"], PADDINGS, [False, True]
    )
]


def named(options):
    return "-".join(map(str, options.values()))


def check(x, grid, options):
    expected, backward = by_pytorch.grid_sample(x, grid, **options)
    leaves, g = [nd.asarray(a, requires_grad=True) for a in (x, grid)], noise(expected.shape)
    y = nn.grid_sample(*leaves, **options)
    y.backward(g)
    assert_close(y, expected)
    for leaf, gradient in zip(leaves, backward(g), strict=True):
        assert_close(leaf.grad, gradient)


@pytest.mark.parametrize("options", MODES, ids=named)
def test_places_far_and_near_in_images_and_volumes(options):
    sizes = [(5, 7), (1, 3), (2, 1), *[(3, 4, 2), (1, 2, 1)] * (options["mode"] != "bicubic")]
    for size in sizes:
        check(noise((2, 3, *size)), 2 * noise((2, *[4] * len(size), len(size)), seed=3), options)


@pytest.mark.parametrize("options", MODES, ids=named)
def test_places_on_cells_borders_and_halfway_between(options):
    line = np.arange(-26, 27) / 8
    check(noise((1, 2, 4, 5)), np.stack(np.meshgrid(line, line), axis=-1)[None], options)


def test_what_lies_outside_is_zero_whatever_the_image_holds():
    grid = np.array([[[[-9, 0], [0, 1e30], [-1e300, 5]]]])
    for mode in ("bilinear", "nearest", "bicubic"):
        assert_same(
            nn.grid_sample(np.full((1, 1, 2, 2), np.inf), grid, mode), np.zeros((1, 1, 1, 3))
        )


@pytest.mark.parametrize("options", MODES, ids=named)
def test_a_place_that_is_nan_gives_nan_there_alone(options):
    y = nn.grid_sample(noise((1, 1, 3, 3)), np.array([[[[np.nan, 0], [0, 0]]]]), **options)
    assert np.isnan(np.asarray(y)).ravel().tolist() == [True, False]


def test_the_result_has_the_images_dtype():
    assert nn.grid_sample(noise((1, 1, 2, 2), np.float32), noise((1, 3, 3, 2))).dtype == np.float32


@pytest.mark.parametrize("options", MODES[::5], ids=named)
def test_a_file_takes_other_images_and_grids(options, tmp_path):
    model = layer(lambda self, x, grid: nn.grid_sample(x, grid, **options))
    axes = {"x": {0: "n", 2: "height", 3: "width"}, "grid": {0: "n", 1: "rows", 2: "columns"}}
    example = noise((2, 3, 4, 5)), noise((2, 6, 7, 2))
    nd.save(model, tmp_path / "model", example=example, dynamic_axes=axes)
    predictor = nd.Predictor(nd.load(tmp_path / "model"))
    for batch, size, places in [(1, (1, 1), (1, 2)), (3, (37, 2), (3, 19))]:
        x, grid = noise((batch, 3, *size)), noise((batch, *places, 2))
        assert_close(predictor(x, grid), by_pytorch.grid_sample(x, grid, **options)[0])


@pytest.mark.parametrize(
    ("x", "grid", "options", "message"),
    [
        ((2, 3, 4), (2, 4, 1), {}, r"expected input of shape \(N, C, H, W\) or"),
        ((2, 3, 0, 4), (2, 1, 1, 2), {}, "with cells in it"),
        (
            (2, 3, 4, 4),
            (2, 2, 4, 4),
            {},
            r"needs a grid of shape \(2, H, W, 2\), got \(2, 2, 4, 4\)",
        ),
        ((2, 3, 4, 4), (1, 4, 4, 2), {}, "needs a grid"),
        ((1, 1, 2, 2, 2), (1, 1, 1, 1, 3), {"mode": "bicubic"}, "'bicubic' is for images"),
        ((1, 1, 2, 2), (1, 1, 1, 2), {"padding_mode": "wrap"}, "'reflection', got 'wrap'"),
    ],
)
def test_bad_input_is_named(x, grid, options, message):
    with pytest.raises(ValueError, match=message):
        nn.grid_sample(np.zeros(x), np.zeros(grid), **options)
