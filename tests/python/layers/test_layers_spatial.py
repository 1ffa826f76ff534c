"""Signals, transposed convolutions, pools, resizing and per-sample normalization at their edges."""

import pickle

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings, strategies as st

import ndnet as nd
from ndnet import nn
from support.tables import spatial
from support.tables.checks import DTYPES, assert_close, assert_same, noise


def pairs(low, high):
    return st.tuples(st.integers(low, high), st.integers(low, high))


def agree(ours, theirs, *shapes, **options):
    """Both refuse, or both give the same values and gradients."""
    arrays = [noise(shape, seed=seed) for seed, shape in enumerate(shapes)]
    tensors = [torch.tensor(x, requires_grad=True) for x in arrays]
    inputs = [nd.asarray(x, requires_grad=True) for x in arrays]
    try:
        expected = theirs(*tensors, **options)
    except RuntimeError:
        expected = torch.empty(0)
    if expected.numel() == 0:
        with pytest.raises(ValueError, match=r"must|only"):
            ours(*inputs, **options)
        return
    y = ours(*inputs, **options)
    assert_close(y, expected.detach())
    y.backward(noise(y.shape))
    expected.backward(torch.tensor(noise(y.shape)))
    for x, tensor in zip(inputs, tensors, strict=True):
        assert_close(x.grad, tensor.grad)


channels = st.sampled_from([1, 3, 9])
windows = st.fixed_dictionaries(
    {"kernel_size": pairs(2, 4), "stride": pairs(1, 4), "padding": pairs(0, 1)}
)
transposes = st.fixed_dictionaries(
    {
        "stride": pairs(1, 4),
        "padding": pairs(0, 2),
        "output_padding": pairs(0, 1),
        "dilation": pairs(1, 3),
        "groups": st.integers(1, 3),
    }
)


@settings(max_examples=200)
@given(transposes, pairs(1, 4), pairs(1, 5), channels, channels)
def test_any_transposed_convolution(options, kernel, size, inputs, outputs):
    groups = options["groups"]
    shapes = (2, groups * inputs, *size), (groups * inputs, outputs, *kernel), groups * outputs
    agree(nn.conv_transpose2d, F.conv_transpose2d, *shapes, **options)


@settings(max_examples=200)
@given(windows, pairs(1, 8), channels, st.booleans(), st.booleans())
def test_any_pool(window, size, count, ceil_mode, padded):
    shape, window = (2, count, *size), {**window, "ceil_mode": ceil_mode}
    agree(nn.avg_pool2d, F.avg_pool2d, shape, count_include_pad=padded, **window)
    agree(nn.max_pool2d, F.max_pool2d, shape, **window)


@settings(max_examples=150)
@given(pairs(1, 9), pairs(1, 12), channels, st.sampled_from([None, False, True]))
def test_any_resizing(before, after, count, corners):
    options = {"mode": "nearest" if corners is None else "bilinear", "align_corners": corners}
    agree(nn.upsample2d, F.interpolate, (2, count, *before), size=after, **options)


def test_nearest_picks_the_exact_cell_and_keeps_infinities():
    x = np.arange(40.0).reshape(1, 1, 1, 40)
    x[..., 1] = np.inf
    assert_same(nn.upsample2d(x, (1, 1.1)), x[..., np.arange(44) * 10 // 11])


def test_same_puts_the_odd_cell_after():
    x = np.arange(1.0, 7).reshape(1, 1, 6)
    assert_same(nn.conv1d(x, np.ones((1, 1, 3)), stride=2, padding="same"), [[[6.0, 12.0, 11.0]]])
    pool = nn.AvgPool2D((1, 3), 2, "same", count_include_pad=False)
    assert_close(pool(x[None]), [[[[2.0, 4.0, 5.5]]]])


def test_padding_never_wins_a_pool():
    x = -np.ones((1, 19, 4))
    assert_same(nn.MaxPool1D(3, 1, 1, ceil_mode=True)(x), x)


@pytest.mark.parametrize("place", [0, -1])
@pytest.mark.parametrize("length", [3, 16, 64, 1025])
def test_nan_reaches_its_own_row_or_window_only(length, place):
    x = noise((2, length, 2, 2), np.float32)
    x[0, place, place, place] = np.nan
    lost = np.isnan(x)
    assert_same(np.isnan(nn.AvgPool2D(2)(x)), lost.any((2, 3), keepdims=True))
    assert_same(np.isnan(nn.Upsample2D(2)(x)), lost.repeat(2, 2).repeat(2, 3))
    assert_same(
        np.isnan(nn.LayerNorm(length)(x[..., place, place])), [[True] * length, [False] * length]
    )


def test_layer_norm_of_a_long_row_far_from_zero():
    x = noise((1, 2_000_003), np.float32) + np.float32(1e4)
    wide = x.astype(np.float64)
    assert_close(nn.layer_norm(x, x.shape[1], eps=0), (wide - wide.mean()) / wide.std(), np.float32)


def test_layer_norm_with_a_bias_alone():
    x, bias = noise((3, 5)), noise(5)
    assert_close(nn.layer_norm(x, 5, bias=bias), np.asarray(nn.layer_norm(x, 5)) + bias)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("value", [0, 1])
def test_contrast_has_a_finite_gradient_on_a_constant_image(value, dtype):
    layer = nn.LocalContrastNorm([0.25, 0.5, 0.25]).astype(dtype)
    y = np.asarray(layer(np.full((1, 2, 9, 9), value, dtype)))
    dx = np.asarray(layer.backward(noise(y.shape, dtype)))
    assert not y[..., 1:-1, 1:-1].any()
    assert np.isfinite(dx).all()
    assert dx[0, 0, 4, 4] != 0


def test_gaussian_kernel():
    bell = np.exp(-(np.arange(-5, 6) ** 2) / (2 * 1.5**2))
    assert_close(nn.gaussian_kernel(1.5), bell / bell.sum(), np.float32)
    assert_close(nn.gaussian_kernel(1.5, 3), bell[4:7] / bell[4:7].sum(), np.float32)


def test_standardize_takes_bytes_and_holds_buffers():
    layer = nn.Standardize(np.array([100, 200]), 50)
    assert_same(layer(np.array([[0, 250]], np.uint8)), np.array([[-2, 1]], np.float32))
    assert (list(layer.parameters()), list(layer.state_dict())) == ([], ["mean", "std"])


MODELS = {
    "images": lambda: nn.Sequential(
        nn.Standardize(0.5, 2), nn.LocalContrastNorm(nn.gaussian_kernel(1)),
        nn.MaxPool2D(2, ceil_mode=True), nn.ConvTranspose2D(3, 4, 3, 2, 1, 1),
        nn.AvgPool2D(3, 2, 1, ceil_mode=True), nn.Upsample2D(1.5, "bilinear"), nn.Identity(),
    ),
    "signals": lambda: nn.Sequential(
        nn.Reshape(3, -1), nn.Conv1D(3, 5, 3, 2, "same"), nn.MaxPool1D(3, ceil_mode=True),
        nn.GlobalAvgPool(), nn.LayerNorm(5),
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", MODELS)
def test_saved_with_dynamic_spatial_axes(name, tmp_path):
    model = MODELS[name]().eval()
    nd.save(model, tmp_path / "model", example=noise((2, 3, 8, 6)), dynamic_axes=(0, 2, 3))
    predictor = nd.Predictor(nd.load(tmp_path / "model"))
    for shape in (1, 3, 1, 1), (5, 3, 19, 23):
        assert_close(predictor(noise(shape)), model(noise(shape)), np.float32)


@pytest.mark.parametrize("name", MODELS)
def test_pickled(name):
    model, x = MODELS[name](), noise((2, 3, 5, 4))
    assert_same(pickle.loads(pickle.dumps(model))(x), model(x))


@pytest.mark.parametrize("row", spatial.LAYERS, ids=str)
def test_the_same_bits_with_any_number_of_threads(row):
    def trained(threads):
        layer, _ = row.build(nn, np.float32)
        y = nd.Predictor(layer, threads=threads)(row.draw(np.float32, batch=300))
        if layer.parameters():
            optimizer = nd.optim.SGD(layer.parameters(), lr=0.1)
            trainer = nd.Trainer(layer, nn.mse_loss, optimizer, threads=threads)
            trainer.step(row.draw(np.float32, batch=300), noise(y.shape, np.float32))
        return [y, *layer.state_dict().values()]

    for one, three in zip(trained(1), trained(3), strict=True):
        assert_same(one, three)


def on(layer, *shape):
    return layer(np.zeros(shape))


MISTAKES = {
    r"Conv1D: expected .* \(N, 3, L\), got \(2, 9, 3\). Channels": lambda: on(
        nn.Conv1D(3, 4, 2), 2, 9, 3
    ),
    r"conv1d: the window spans 5 .* axis 2 of input \(1, 1, 4\)": lambda: on(
        nn.Conv1D(1, 1, 5), 1, 1, 4
    ),
    r"Conv1D: padding must be one number": lambda: nn.Conv1D(1, 1, 3, padding=(2, 0)),
    r"Conv1D: .* at least 1, got 3, 0 and 1": lambda: nn.Conv1D(1, 1, 3, stride=0),
    r"groups must divide .* got 2 for 4 and 3": lambda: nn.ConvTranspose2D(4, 3, 2, groups=2),
    r"less than the stride \(2, 2\) .* got \(2, 2\)": lambda: nn.ConvTranspose2D(1, 1, 3, 2, 0, 2),
    r"must be 0 with padding 'same'": lambda: nn.ConvTranspose2D(1, 1, 3, 2, "same", 1),
    r"removes 4 cells.* only 3": lambda: on(nn.ConvTranspose2D(1, 1, 3, padding=2), 1, 1, 1, 5),
    r"MaxPool1D: padding 2 must be at most half of the window 3": lambda: nn.MaxPool1D(
        3, padding=2
    ),
    r"AvgPool2D: padding \(2, 2\) must be at most half": lambda: nn.AvgPool2D(3, padding=2),
    r"GlobalAvgPool: .* got \(2, 3\)": lambda: on(nn.GlobalAvgPool(), 2, 3),
    r"either scale_factor or size, got neither": nn.Upsample2D,
    r"either scale_factor or size, got both": lambda: nn.Upsample2D(2, size=4),
    r"scale_factor must be positive and finite": lambda: nn.Upsample2D(np.nan),
    r"'nearest', 'bilinear', got 'cubic'": lambda: nn.Upsample2D(2, "cubic"),
    r"align_corners needs mode 'bilinear'": lambda: nn.Upsample2D(2, align_corners=True),
    r"from 1 to 2\^26.* would become 0": lambda: on(nn.Upsample2D(0.1), 1, 1, 4, 4),
    r"from 1 to 2\^26.* would become 4000000000": lambda: on(nn.Upsample2D(1e9), 1, 1, 4, 4),
    r"LayerNorm: expected .* \(..., 4, 5\), got \(2, 5\)": lambda: on(nn.LayerNorm((4, 5)), 2, 5),
    r"layer_norm: .* \(3,\), got \(2,\)": lambda: nn.layer_norm(np.ones(3), 3, np.ones(2)),
    r"odd length, got shape \(3, 2\)": lambda: nn.LocalContrastNorm(np.ones((3, 2))),
    r"not negative, but its element 1 is -1": lambda: nn.LocalContrastNorm([1, -1, 1]),
    r"sigma must be positive": lambda: nn.gaussian_kernel(0),
    r"size must be odd.* got 4": lambda: nn.gaussian_kernel(1, 4),
    r"std must be finite and positive .* element 1 is 0": lambda: nn.Standardize(0, [1, 0]),
    r"must broadcast .* \(C, 1, 1\)": lambda: on(nn.Standardize([1, 2, 3], 1), 2, 3, 4, 4),
    r"input \(2, 6\) the shape \(2, 2, 3\), which leaves": lambda: on(nn.Reshape(2, 2, 3), 2, 6),
    r"one that may be -1, got \(-1, -1\)": lambda: nn.Reshape(-1, -1),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named(message):
    with pytest.raises(ValueError, match=message):
        MISTAKES[message]()
