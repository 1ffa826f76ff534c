"""RMSNorm, GroupNorm and InstanceNorm against PyTorch, and rotary embedding against its formula."""

import numpy as np
import pytest
import torch

import ndnet as nd
from ndnet import nn
from support.onnx_exports import Exported
from support.peers import (
    WithOptions,
    assert_matches,
    assert_second_derivatives_match,
    pair,
    randomize,
)
from support.tables.checks import (
    DTYPES,
    assert_all_close,
    assert_close,
    assert_same,
    noise,
    state_of,
)

TRACKING = {"affine": True, "track_running_stats": True, "momentum": 0.3}
# The layer, its arguments, and the input's shape.
NORMS = [
    ("RMSNorm", (19,), {"eps": 1e-6}, (3, 4, 19)),
    ("RMSNorm", ((4, 5),), {"eps": 0.5, "elementwise_affine": False}, (3, 4, 5)),
    ("GroupNorm", (2, 6), {}, (3, 6)),
    ("GroupNorm", (3, 6), {"eps": 0.1}, (3, 6, 5, 4)),
    ("GroupNorm", (1, 4), {"affine": False}, (2, 4, 3, 2, 3)),
    ("InstanceNorm", (3,), {}, (2, 3, 17)),
    ("InstanceNorm", (3,), TRACKING, (2, 3, 5, 4)),
]
each_norm = pytest.mark.parametrize(("name", "args", "options", "shape"), NORMS, ids=str)


def both(name, args, options, shape, dtype=np.float64):
    theirs = getattr(torch.nn, f"{name}{len(shape) - 2}d" if name == "InstanceNorm" else name)
    return pair(getattr(nn, name)(*args, **options), theirs(*args, **options), dtype)


@each_norm
def test_second_derivatives_match_pytorch(name, args, options, shape):
    assert_second_derivatives_match(*both(name, args, options, shape), noise(shape))


@pytest.mark.parametrize("dtype", DTYPES)
@each_norm
def test_a_norm_matches_pytorch(name, args, options, shape, dtype):
    layers = both(name, args, options, shape, dtype)
    x = noise(shape) * 2 + 1
    assert_matches(*layers, [x if layers[0].parameters() else x.astype(dtype)], dtype=dtype)


@each_norm
def test_a_norm_in_a_file_and_in_onnx(name, args, options, shape, tmp_path):
    layer = randomize(getattr(nn, name)(*args, **options))
    axes = [0] if name == "RMSNorm" else [0, *range(2, len(shape))]
    x = noise([n + 2 * (axis in axes) for axis, n in enumerate(shape)], np.float32)
    nd.save(layer, tmp_path / "model", example=noise(shape, np.float32), dynamic_axes=axes)
    loaded = nd.load(tmp_path / "model")
    for training in (True, False):
        assert_close(loaded.train(training)(x), layer.train(training)(x).detach(), np.float32)
        assert_all_close(loaded.state_dict(), layer.state_dict(), np.float32)
    Exported(loaded, tmp_path).check(x)


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_default_eps_of_rms_norm_is_the_dtypes(dtype):
    x = np.array([[0, 0], [1, -1]], dtype) * np.sqrt(np.finfo(dtype).eps)
    assert_close(nn.rms_norm(x, 2), np.array([[0, 0], [1, -1]]) / np.sqrt(2), dtype)


def test_a_frozen_instance_norm_keeps_its_statistics():
    layer, x = randomize(nn.InstanceNorm(3, **TRACKING)), noise((2, 3, 4))
    expected = layer.eval()(x).detach()
    layer.train().trainable = False
    assert_same(layer(x), expected)


@pytest.mark.parametrize("planned", [False, True])
def test_an_overflow_leaves_instance_norms_statistics(planned):
    layer, x = randomize(nn.InstanceNorm(3, **TRACKING)), noise((2, 3, 4), np.float32)
    before = state_of(layer)
    x[0, 1, 0] = 1e22
    if planned:
        nd.Trainer(layer, nn.mse_loss, nd.optim.SGD(layer.parameters(), lr=0)).step(x, x * 0)
    else:
        layer(x)
    np.testing.assert_equal(state_of(layer), before)


def rotated(x, positions, frequencies, interleaved, amplitude=1):
    """Each pair as a complex number, times e^(i·position·frequency)."""
    width = 2 * len(frequencies)
    a, b = (
        (np.s_[:width:2], np.s_[1:width:2])
        if interleaved
        else (np.s_[: width // 2], np.s_[width // 2 : width])
    )
    z = (x[..., a] + 1j * x[..., b]) * np.exp(1j * positions[..., None] * frequencies) * amplitude
    y = x.copy()
    y[..., a], y[..., b] = z.real, z.imag
    return y


def test_partial_rotary():
    x = np.arange(1.0, 7)[None]
    halves, neighbours = (
        nn.rotary_embedding(x, [1], width=4, interleaved=i) for i in (False, True)
    )
    np.testing.assert_allclose(halves[0], [-1.9841, 1.9599, 2.4624, 4.0198, 5, 6], atol=5e-5)
    np.testing.assert_allclose(neighbours[0], [-1.1426, 1.9221, 2.9599, 4.0298, 5, 6], atol=5e-5)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("interleaved", [False, True])
@pytest.mark.parametrize(
    ("options", "frequencies"),
    [
        ({}, 10000 ** -(np.arange(4) / 4)),
        ({"base": 50, "width": 6}, 50 ** -(np.arange(3) / 3)),
        ({"inverse_frequencies": [0.5, 0.125], "amplitude": 1.5}, np.array([0.5, 0.125])),
    ],
)
def test_rotary_and_its_gradient(options, frequencies, interleaved, dtype):
    x, g = noise((2, 3, 5, 8)), noise((2, 3, 5, 8), seed=3)
    per_row = np.array([[4, 5, 6, 7, 8], [0, 0, 0, 1, 2]])
    settings = frequencies, interleaved, options.get("amplitude", 1)
    for given, positions in [
        (None, np.arange(5)),
        (per_row[0], per_row[0]),
        (per_row, per_row[:, None]),
    ]:
        leaf = nd.asarray(x.astype(dtype), requires_grad=True)
        y = nn.rotary_embedding(leaf, given, interleaved=interleaved, **options)
        y.backward(g.astype(dtype))
        assert_close(y, rotated(x, positions, *settings), dtype)
        assert_close(leaf.grad, rotated(g, -positions, *settings), dtype)


class Rotary(nn.Layer):
    def forward(self, x, positions, **options):
        return nn.rotary_embedding(x, positions, **options) + nn.rotary_embedding(x)


@pytest.mark.parametrize(
    "options", [{}, {"interleaved": True, "inverse_frequencies": [1, 0.25]}], ids=str
)
def test_rotary_in_a_file_and_in_onnx(options, tmp_path):
    model = WithOptions(Rotary(), **options)
    example = noise((2, 3, 5, 8), np.float32), np.ones((2, 5), int)
    axes = {"x0": {0: "batch", 2: "time"}, "x1": {0: "batch", 1: "time"}}
    nd.save(model, tmp_path / "model", example=example, dynamic_axes=axes)
    loaded = nd.load(tmp_path / "model")
    inputs = noise((1, 3, 9, 8), np.float32), np.arange(9)[None] + 7
    assert_close(nd.Predictor(loaded)(*inputs), model(*inputs), np.float32)
    Exported(loaded, tmp_path).check(*inputs)


ONES = np.ones((2, 3, 6))
MISTAKES = {
    "width must be even and from 2 to the 5": lambda: nn.rotary_embedding(ONES[..., :5]),
    "from 2 to the 6 features, got 8": lambda: nn.rotary_embedding(ONES, width=8),
    "needs 2 inverse_freq": lambda: nn.rotary_embedding(ONES, width=4, inverse_frequencies=[1]),
    r"positions must have the shape \(3,\)": lambda: nn.rotary_embedding(ONES, [0]),
    "base must be positive": lambda: nn.rotary_embedding(ONES, base=0),
    r"RMSNorm: expected input of shape \(..., 3\)": lambda: nn.RMSNorm(3)(ONES),
    r"rms_norm: expected a weight of shape \(6,\)": lambda: nn.rms_norm(ONES, 6, np.ones(1)),
    "num_groups must divide the 6 channels": lambda: nn.GroupNorm(4, 6),
    "Channels come first": lambda: nn.GroupNorm(2, 6)(ONES),
    "group_norm: expected one value for each of the 3": lambda: nn.group_norm(ONES, 1, [1.0]),
    r"InstanceNorm: expected input of shape \(N, 6, L": lambda: nn.InstanceNorm(6)(ONES[0]),
    "more than one value": lambda: nn.InstanceNorm(3, **TRACKING)(ONES[..., :1]),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes(message):
    with pytest.raises(ValueError, match=message):
        MISTAKES[message]()
