"""Odd strides, and sizes past every limit, from Python. HostileInputTests.cs covers the C# API."""

import inspect

import numpy as np
import pytest
import torch
from numpy.lib.stride_tricks import as_strided, sliding_window_view

import ndnet as nd
from ndnet import nn, optim
from ndnet._bridge import loans

REFUSALS = (ValueError, TypeError, IndexError, OverflowError, MemoryError)
# What .NET says by itself, where NDNet has not checked.
LEAKS = ("Exception", "Arithmetic operation", "(Parameter '", "Array dimensions")


def cells(count=64):
    return np.linspace(0.1, 0.9, count)


def strided(shape, strides, start=0):
    return as_strided(cells()[start:], shape, [8 * stride for stride in strides])


def misaligned():
    return np.frombuffer(b"\0" + cells(16).tobytes(), np.float64, offset=1).reshape(2, 2, 2, 2)


HUGE = 2**60 - 1
VIEWS = {
    "zero": lambda: strided((2, 2, 3, 3), (0, 9, 0, 1)),
    "all zero": lambda: strided((2, 2, 3, 3), (0, 0, 0, 0)),
    "negative": lambda: strided((2, 2, 3, 3), (-18, 9, -3, -1), 40),
    "overlapping": lambda: strided((2, 2, 3, 3), (1, 1, 1, 1)),
    "overlapping backwards": lambda: strided((2, 2, 3, 3), (2, -1, 1, -2), 20),
    "huge on lone axes": lambda: strided((1, 2, 1, 3), (HUGE, 3, -HUGE - 1, 1)),
    "huge on lone inner axes": lambda: strided((2, 2, 1, 1), (2, 1, -HUGE - 1, HUGE)),
    "huge and empty": lambda: strided((0, 2, 3, 3), (-HUGE - 1, HUGE, HUGE, -HUGE)),
    "part of an element": lambda: as_strided(cells(), (1, 2, 1, 3), (3, 24, -5, 8)),
    "misaligned": misaligned,
    "expanded tensor": lambda: np.from_dlpack(torch.tensor(cells(3)).expand(2, 2, 3, 3)),
    "unfolded tensor": lambda: np.from_dlpack(
        torch.tensor(cells(16)).view(2, 2, 4).unfold(2, 3, 1)
    ),
}


def required(function):
    parameters = inspect.signature(function).parameters.values()
    return [p for p in parameters if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD]


def functions(*modules):
    members = [getattr(module, name) for module in modules for name in module.__all__]
    return [member for member in members if inspect.isfunction(member)]


def outcome(function, *args, **kwargs):
    try:
        return function(*args, **kwargs)
    except REFUSALS as error:
        if any(leak in str(error) for leak in LEAKS):
            raise
        return type(error)


def assert_same_outcome(actual, expected, title):
    if isinstance(expected, (tuple, list)):
        for pair in zip(actual, expected, strict=True):
            assert_same_outcome(*pair, title)
    elif isinstance(expected, (nd.NDarray, np.ndarray)):
        assert isinstance(actual, type(expected)), f"{title}: {actual}"
        np.testing.assert_allclose(actual, expected, 1e-12, 1e-12, err_msg=title, strict=True)
    else:
        assert actual == expected, title


@pytest.mark.parametrize("view", VIEWS)
def test_every_function_of_arrays_treats_a_view_as_it_does_its_copy(view):
    x = VIEWS[view]()
    worked = 0
    for function in functions(nd, nn):
        parameters = required(function)
        if parameters and all(p.annotation == "ArrayLike" for p in parameters):
            nd.seed(0)
            expected = outcome(function, *[x.copy()] * len(parameters))
            nd.seed(0)
            actual = outcome(function, *[x] * len(parameters))
            assert_same_outcome(actual, expected, function.__name__)
            worked += isinstance(expected, nd.NDarray)
    assert worked > 80


@pytest.mark.parametrize("view", VIEWS)
def test_a_model_treats_a_view_as_it_does_its_copy(view):
    def run(x):
        nd.seed(0)
        layers = nn.Conv2D(2, 3, 3, padding=1), nn.MaxPool2D(1), nn.Flatten(2), nn.Softmax()
        model = nn.Sequential(*layers).astype(np.float64)
        predictor, leaf = nd.Predictor(model), nd.asarray(x, requires_grad=True)
        model(leaf).max(-1).sum().backward()
        trainer = nd.Trainer(
            model, lambda y, t: y.max(-1).sum() * t.sum(), optim.SGD(model.parameters())
        )
        outcome(trainer.step, x, x)
        return predictor(x), predictor(x), leaf.grad, model.parameters()[0], repr(leaf)

    assert_same_outcome(run(VIEWS[view]()), run(VIEWS[view]().copy()), view)


@pytest.mark.parametrize("view", VIEWS)
def test_a_write_to_a_view_is_made_or_refused(view):
    x = VIEWS[view]()
    repeats = x.size and any(
        n > 1 and not stride for n, stride in zip(x.shape, x.strides, strict=True)
    )
    if repeats:
        with pytest.raises(ValueError, match="read-only"):
            nd.asarray(x)[...] = 7
    elif x.flags.aligned:
        expected = np.asarray(nd.exp(x))
        nd.exp(x, out=x)
        np.testing.assert_allclose(x, expected, 1e-15)


@pytest.mark.parametrize("stride", [2**45, -(2**45), 2**59, HUGE, -HUGE - 1])
@pytest.mark.parametrize("take", [nd.asarray, nd.sum, nd.from_dlpack])
def test_strides_that_no_memory_could_span_are_refused(take, stride):
    with pytest.raises(ValueError, match="strides"):
        take(strided((2, 3), (1, stride)))


def test_windows_weigh_no_more_than_the_memory_that_they_view():
    signal = np.zeros(10_000)
    assert loans.weight(sliding_window_view(signal, 1000)) == signal.nbytes


# Each is negative, or too large for any machine, or wraps round in a product.
SIZES = [
    -1, -(2**31), -(2**63), 2**31, 2**32 + 2, 2**63, 2**64 + 2, 10**30, 10**400,
    (2**22, 2**22), (2**31 - 1, 2**31 - 1), (2**32, 2**32), (2**16,) * 4, (-2, -8), (1,) * 33,
    (0, 2**31 - 1, 2**31 - 1), (),
]  # fmt: skip


@pytest.mark.parametrize("module", [nd, nn, nd.random], ids=lambda module: module.__name__)
def test_a_size_past_every_limit_is_refused_or_harmless(module):
    """Goes through each parameter that takes whole numbers, of each function and layer."""
    refused = 0
    for name in sorted(set(module.__all__) - {"set_threads", "seed", "Layer", "History"}):
        function = getattr(module, name)
        if not callable(function) or not function.__module__.startswith("ndnet"):
            continue
        for p in inspect.signature(function).parameters.values():
            if any(
                word in str(p.annotation) for word in ("int", "Axes", "Pair", "Padding", "Shape")
            ):
                for size in SIZES:
                    refused += isinstance(call_with(function, p, size), type)
    assert refused > 50


def call_with(function, spoiled, value):
    images = np.ones((2, 2, 2, 2), np.float32)
    args, kwargs = [], {}
    for p in inspect.signature(function).parameters.values():
        fair = (
            p.default if p.default is not p.empty else images if "Array" in str(p.annotation) else 2
        )
        if p.kind == p.POSITIONAL_ONLY:
            args.append(value if p == spoiled else fair)
        elif p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD):
            kwargs[p.name] = value if p == spoiled else fair
    try:
        result = outcome(function, *args, **kwargs)
        return outcome(result, images) if isinstance(result, nn.Layer) else result
    except Exception as error:
        raise AssertionError(f"{function.__name__}({spoiled.name}={value})") from error


@pytest.mark.parametrize("function", [nd.zeros, nd.ones])
def test_an_error_names_the_function_that_was_called(function):
    with pytest.raises(TypeError, match=f"^{function.__name__}: shape must be"):
        function((2, 1.5))
