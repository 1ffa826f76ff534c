"""The 3-D layers and adaptive pooling, beyond their rows in the tables."""

import numpy as np
import pytest

import ndnet as nd
from ndnet import nn
from support.reference import by_pytorch
from support.tables import volumes
from support.tables.checks import assert_close, noise


def check(name, arrays, **options):
    expected, backward = getattr(by_pytorch, name)(*arrays, **options)
    leaves, g = [nd.asarray(x, requires_grad=True) for x in arrays], noise(expected.shape)
    y = getattr(nn, name)(*leaves, **options)
    y.backward(g)
    assert_close(y, expected, what=f"{name} {options}")
    assert np.asarray(y.detach()).flags.c_contiguous
    for leaf, gradient in zip(leaves, backward(g), strict=True):
        assert_close(leaf.grad, gradient, what=f"{name} {options}")


@pytest.mark.parametrize("seed", range(25))
def test_random_windows_against_pytorch(seed):
    rng = np.random.default_rng(seed)

    def triple(low, high):
        return tuple(rng.integers(low, np.add(high, 1), 3).tolist())

    kernel, stride, dilation = triple(1, 4), triple(1, 3), triple(1, 2)
    reach = (np.array(kernel) - 1) * dilation + 1
    groups, ceil = seed % 3 + 1, seed % 2 == 0
    x = rng.integers(-2, 3, (2, 2 * groups, *triple(reach, reach + 4))).astype(float)
    window = {"stride": stride, "padding": triple(0, np.array(kernel) // 2)}
    sliding = window | {"dilation": dilation} | ({} if seed % 4 < 3 else {"padding": "same"})
    check(
        "conv3d", [x, noise((3 * groups, 2, *kernel)), noise(3 * groups)], groups=groups, **sliding
    )
    check("max_pool3d", [x], kernel_size=kernel, ceil_mode=ceil, **window, dilation=dilation)
    check(
        "avg_pool3d",
        [x],
        kernel_size=kernel,
        ceil_mode=ceil,
        count_include_pad=seed % 4 < 2,
        **window,
    )
    check("adaptive_avg_pool2d", [x[:, :, 0]], output_size=triple(1, 9)[:2])


def test_a_plan_with_enough_channels_for_winograd_matches():
    conv, x = nn.Conv3D(6, 16, 3, padding=1).astype(np.float64), noise((2, 6, 3, 8, 8))
    weights = [np.asarray(p) for p in conv.parameters()]
    assert_close(nd.Predictor(conv)(x), by_pytorch.conv3d(x, *weights, padding=1)[0])


def test_a_file_takes_other_depths_heights_and_widths(tmp_path):
    model = volumes.VIDEO.build(nn).eval()
    example = noise((2, 2, 3, 4, 5), np.float32)
    nd.save(model, tmp_path / "model", example=example, dynamic_axes=(0, 2, 3, 4))
    predictor = nd.Predictor(nd.load(tmp_path / "model"))
    for shape in [(1, 2, 2, 4, 4), (3, 2, 19, 7, 12)]:
        x = noise(shape, np.float32)
        assert_close(predictor(x), model(x).detach(), np.float32)


@pytest.mark.parametrize(("kernel", "stride", "dilation"), [(3, 3, 1), (4, 5, 2), (2, 100, 1)])
def test_a_file_pads_any_depth_the_same_at_any_stride(kernel, stride, dilation, tmp_path):
    window = {"stride": (stride, 1, 1), "padding": "same", "dilation": (dilation, 1, 1)}
    conv = nn.Conv3D(1, 2, (kernel, 1, 1), **window).astype(np.float64)
    nd.save(conv, tmp_path / "model", example=noise((2, 1, 6, 1, 2)), dynamic_axes=(2,))
    predictor = nd.Predictor(nd.load(tmp_path / "model"))
    weights = [np.asarray(p) for p in conv.parameters()]
    for depth in (1, 2, 3, 4, 5, 101, 701):
        x = noise((2, 1, depth, 1, 2))
        assert_close(predictor(x), by_pytorch.conv3d(x, *weights, **window)[0])


VOLUMES = np.zeros((1, 2, 4, 4, 4))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: nn.Conv3D(4, 1, 1)(VOLUMES), r"\(N, 4, D, H, W\).*transpose\(0, 4, 1, 2, 3\)"),
        (lambda: nn.Conv3D(2, 1, 1)(VOLUMES[0]), "Add a batch axis"),
        (
            lambda: nn.Conv3D(2, 1, (5, 1, 1))(VOLUMES),
            r"conv3d: .* axis 2 of input \(1, 2, 4, 4, 4\)",
        ),
        (
            lambda: nn.MaxPool3D((1, 1, 5))(VOLUMES),
            r"max_pool3d: .* axis 4 of input \(1, 2, 4, 4, 4\)",
        ),
        (lambda: nn.Conv3D(2, 1, (3, 3)), "an integer or three integers"),
        (lambda: nn.Conv3D(2, 1, 3, padding=(1, -1, 0)), "padding must be at least 0"),
        (lambda: nn.Conv3D(2, 1, 3, stride=(0, 1, 1)), "must be at least 1"),
        (lambda: nn.AvgPool3D(2, padding=(2, 0, 0)), "at most half of the window"),
        (lambda: nn.avg_pool3d(VOLUMES, 2, padding=2), "avg_pool3d: .* at most half of the window"),
        (lambda: nn.conv3d(VOLUMES, np.zeros((1, 2, 3, 3))), r"\(out, in/groups, kd, kh, kw\)"),
        (lambda: nn.max_pool3d(VOLUMES[0], 2), r"\(N, C, D, H, W\), got \(2, 4, 4, 4\)"),
        (lambda: nn.AdaptiveAvgPool2D((0, None)), r"at least 1, got \(0, None\)"),
        (lambda: nn.adaptive_avg_pool2d(VOLUMES[0], (2, 0)), "width must be from 1"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mistake()
