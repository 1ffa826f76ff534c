"""Puts None and values of wrong types into each argument of every public function in turn."""

import inspect
import os

import numpy as np
import pytest

import ndnet as nd
from ndnet import nn, optim

WRONG = [None, "text", object(), 1.5, -1, [None], (None, None), {"a": None}, {None: 1}, 1j, int]
CLEAR = (TypeError, ValueError, IndexError, FileNotFoundError)
LEAKS = ("Exception", "NoneType' object has", "Value cannot be null", "System.")


def matrix():
    return np.ones((2, 2), np.float32)


def trainer(model):
    return nd.Trainer(model, nn.mse_loss, optim.SGD(model.parameters()))


def called(model):
    model(matrix())
    return model


OWNERS = {
    "nd": lambda model: nd,
    "nn": lambda model: nn,
    "optim": lambda model: optim,
    "random": lambda model: nd.random,
    "array": lambda model: nd.asarray(matrix(), requires_grad=True) * 2,
    "layer": called,
    "optimizer": lambda model: optim.Adam(model.parameters()),
    "trainer": trainer,
    "predictor": nd.Predictor,
}


def fair_arguments(name, model):
    """By parameter name. Whatever is required and not listed takes a matrix."""
    ones = "in_features out_features in_channels out_channels num_features kernel_size n epochs"
    images = np.ones((1, 1, 2, 2), np.float32)
    fair = {
        **dict.fromkeys(ones.split(), 1),
        "axis": 0,
        "shape": (2, 2),
        "arrays": [matrix()],
        "indices": np.zeros((2, 2), int),
        "dtype": nd.float32,
        "model": model,
        "layer": nn.ReLU(),
        "loss": nn.mse_loss,
        "optimizer": optim.SGD(model.parameters()),
        "params": model.parameters(),
        "param": model.parameters()[0],
        "mapping": model.state_dict(),
        "path": "0" if name.startswith("layer.") else "model.ndnet",
        "example": matrix(),
        "progress": False,
    }
    if name.endswith(("2d", "img2col")):
        fair.update(x=images, weight=images)
    return fair


def public_callables():
    for prefix, make in OWNERS.items():
        owner = make(nn.Sequential(nn.Dense(2, 2)))
        for name in getattr(owner, "__all__", dir(type(owner))):
            wanted = name[0] != "_" or name in ("__call__", "__getitem__", "__setitem__", "__add__")
            member = getattr(owner, name) if wanted else None
            if callable(member) and member.__module__.startswith("ndnet") and name != "History":
                yield prefix, name


def attempts(prefix, name):
    """Each call, with a model of its own."""

    def prepare():
        model = nn.Sequential(nn.Dense(2, 2))
        return getattr(OWNERS[prefix](model), name), fair_arguments(f"{prefix}.{name}", model)

    parameters = inspect.signature(prepare()[0]).parameters.values()
    for spoiled in parameters:
        for wrong in WRONG:
            function, fair = prepare()
            args, kwargs = [], {}
            for p in parameters:
                if p is spoiled:
                    value = wrong
                elif p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD):
                    continue
                else:
                    value = fair.get(p.name, matrix() if p.default is p.empty else p.default)
                if p.kind in (p.KEYWORD_ONLY, p.VAR_KEYWORD):
                    kwargs[p.name] = value
                else:
                    args.append(value)
            yield f"{prefix}.{name}({spoiled.name}={wrong!r})", function, args, kwargs


def error_of(function, args, kwargs):
    try:
        function(*args, **kwargs)
    except Exception as error:  # noqa: BLE001 - its kind is what is tested
        return error
    return None


@pytest.mark.parametrize("prefix", OWNERS)
def test_a_wrong_argument_is_a_clear_error(prefix, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    faults, refused = [], 0
    for name in [name for owner, name in public_callables() if owner == prefix]:
        for title, function, args, kwargs in attempts(prefix, name):
            if error := error_of(function, args, kwargs):
                refused += 1
                if not isinstance(error, CLEAR) or any(leak in str(error) for leak in LEAKS):
                    faults.append(f"{title}: {error!r}")
    assert not faults, os.linesep.join(faults)
    assert refused >= len(WRONG)


@pytest.mark.parametrize(
    ("prefix", "name"),
    [("array", "requires_grad"), ("layer", "trainable"), ("optimizer", "lr")],
)
@pytest.mark.parametrize("wrong", [None, "text", [None]])
def test_a_wrong_property_value_is_a_type_error(prefix, name, wrong):
    with pytest.raises(TypeError, match=name):
        setattr(OWNERS[prefix](nn.Dense(2, 2)), name, wrong)
