"""Mistakes that hand-written backward passes make, and mistakes that users make.

Frozen layers, bias gradients, BatchNorm's two modes and the caller's gradient array are checked
for every row in test_layers.py.
"""

import numpy as np
import pytest

from ndnet import nn, optim
from support.reference import products
from support.tables.checks import assert_close, assert_same, noise
from support.tables.rows import make

X, G = noise((4, 3)), noise((4, 3), seed=3)


def test_backward_refuses_weights_that_have_changed():
    layer = nn.Dense(3, 3)
    layer(X)
    optim.SGD(layer.parameters()).update(layer.weight, np.ones((3, 3)))
    with pytest.raises(RuntimeError, match="changed"):
        layer.backward(G)
    assert layer.weight.grad is None
    assert layer.bias.grad is None


def test_backward_goes_once_through_each_call():
    layer = nn.Dense(3, 3)
    with pytest.raises(RuntimeError, match="call"):
        layer.backward(G)
    layer(X)
    with pytest.raises(ValueError, match=r"\(4, 3\).*\(3,\)"):
        layer.backward(G[0])
    layer.backward(G)
    with pytest.raises(RuntimeError, match="call"):
        layer.backward(G)


def test_a_layer_used_twice_keeps_its_saved_values_apart():
    layer = nn.Dense(3, 3).astype(np.float64)
    weight, bias = np.asarray(layer.weight), np.asarray(layer.bias)
    hidden, first = products.linear(X, weight, bias)
    y, second = products.linear(hidden, weight, bias)
    dh, late, _ = second(G)
    dx, early, _ = first(dh)
    model = nn.Sequential(layer, layer)
    assert_close(model(X), y)
    assert_close(model.backward(G), dx)
    assert_close(layer.weight.grad, (early + late).sum(0))


def test_backward_layer_by_layer_with_updates_between_uses_the_old_weights():
    model = nn.Sequential(nn.Dense(3, 3), nn.Tanh(), nn.Dense(3, 3)).astype(np.float64)
    model(X)
    expected, x, g = model.backward(G), X, G
    for layer in model.zero_grad():
        x = layer(x)
    for layer in reversed(list(model)):
        g = layer.backward(g)
        if layer.parameters():
            optim.SGD(layer.parameters(), lr=1).step()
    assert_same(g, expected)


@pytest.mark.parametrize(
    ("recipe", "shape", "message"),
    [
        (make.Dense(6, 2), (4, 5), r"Dense: .*6\), got \(4, 5\)"),
        (make.Dense(6, 2), (4, 2, 3), r"Put a Flatten layer before it"),
        (make.Dense(6, 2), (), r"Dense: .*got \(\)"),
        (make.Conv2D(3, 2, 3), (4, 8, 8, 3), r"\(N, 3, H, W\), got \(4, 8, 8, 3\).*come first"),
        (make.Conv2D(1, 2, 3), (4, 8, 8), r"Add a channel axis"),
        (make.Conv2D(3, 2, 3), (3, 8, 8), r"Add a batch axis"),
        (make.Conv2D(1, 2, 3, dilation=2), (1, 1, 8, 4), r"spans 5 cells.*only 4"),
        (make.MaxPool2D(2), (4, 8, 8), r"MaxPool2D: .*got \(4, 8, 8\)"),
        (make.MaxPool2D(2), (1, 1, 1, 8), r"spans 2 cells.*only 1"),
        (make.BatchNorm(3), (4, 2), r"BatchNorm: .*\(N, 3\).*got \(4, 2\)"),
        (make.BatchNorm(3), (2, 3, 1, 2, 2, 2), r"BatchNorm: .*got \(2, 3, 1, 2, 2, 2\)"),
        (make.Softmax(2), (4, 2), r"axis 2"),
    ],
    ids=str,
)
def test_a_wrong_shape_is_named(recipe, shape, message):
    with pytest.raises(ValueError, match=message):
        recipe.build(nn)(np.zeros(shape))


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        (make.Dense(0, 2), "positive"),
        (make.Dense(2, 2, activation="rellu"), "rellu"),
        (make.Conv2D(3, 4, 3, groups=2), "groups"),
        (make.Conv2D(3, 4, 0), "Conv2D"),
        (make.Conv2D(3, 4, 3, stride=0), "stride"),
        (make.Conv2D(3, 4, 3, padding=-1), "padding"),
        (make.Conv2D(3, 4, 3, padding="full"), "full"),
        (make.MaxPool2D(2, padding=2), "at most half"),
        (make.BatchNorm(3, momentum=2), "momentum"),
        (make.Dropout(1.5), "1.5"),
        (make.Dropout(np.nan), "NaN"),
    ],
    ids=str,
)
def test_a_bad_setting_is_refused_by_the_constructor(recipe, message):
    with pytest.raises(ValueError, match=message):
        recipe.build(nn)


@pytest.mark.parametrize("dtype", [np.complex64, np.str_, np.object_])
def test_an_unsupported_dtype_is_a_type_error(dtype):
    with pytest.raises(TypeError, match=f"float32 or float64, not {np.dtype(dtype).name}"):
        nn.Dense(3, 2)(X.astype(dtype))


@pytest.mark.parametrize("dtype", [np.bool_, np.uint8, np.int64, np.float64])
def test_an_input_is_converted_to_the_dtype_of_the_weights(dtype):
    x = np.abs(noise((2, 3, 4, 3)) * 9).astype(dtype)
    for layer in (nn.Dense(3, 2), nn.Conv2D(3, 2, 3), nn.BatchNorm(3)):
        assert_same(layer(x), layer(x.astype(np.float32)))
