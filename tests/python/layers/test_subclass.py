"""Layers written in Python."""

import gc
from typing import Generic, TypeVar

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ndnet as nd
from ndnet import nn, optim

X = np.linspace(-1, 1, 12, dtype=np.float32).reshape(4, 3)
T = TypeVar("T")


def names(layer):
    return [name for name, _ in layer.named_parameters()]


def trainer_of(model, loss=nn.mse_loss):
    return nd.Trainer(model, loss, optim.SGD(model.parameters(), 0.1))


class Scale(nn.Layer):
    def __init__(self, factor=2.0):
        self.factor = nn.Parameter(factor)

    def forward(self, x):
        return x * self.factor


class Pair(nn.Layer):
    def __init__(self):
        super().__init__()
        self.scale = Scale()

    def forward(self, a, b, *, shift=0.0):
        return {"sum": self.scale(a) + b + shift, "difference": a - b}


def test_members_are_named_and_ordered_as_in_pytorch():
    model = nn.Layer()
    model.blocks = nn.LayerList([Scale(), nn.Dense(1, 1, bias=False)])
    model.heads = nn.LayerDict({"b": Scale()}, a=Scale())
    model.count = nn.Buffer(0)
    model.gain = nn.Parameter([1.0])
    inner = ["blocks.0.factor", "blocks.1.weight", "heads.b.factor", "heads.a.factor"]
    assert names(model) == ["gain", *inner]
    assert list(model.state_dict()) == ["gain", "count", *inner]
    assert model.blocks[-1] is list(model.blocks)[1] is model.sublayer("blocks.1")
    assert (len(model.heads), "a" in model.heads, "c" in model.heads) == (2, True, False)


def test_a_built_in_container_keeps_its_python_layers_alive():
    model = nn.Sequential(nn.Sequential(nn.ReLU()), Scale(3))
    model.replace("0.0", Scale(2))
    gc.collect()
    assert_array_equal(model(X), X * 6)


def test_subclass_of_a_built_in_layer():
    class Doubled(nn.Dense):
        def __init__(self):
            self.before = Scale()
            super().__init__(3, 3)

        def forward(self, x):
            return super().forward(self.before(x))

    model = Doubled()
    expected = 2 * X @ np.asarray(model.weight).T + np.asarray(model.bias)
    assert names(model) == ["weight", "bias", "before.factor"]
    assert_allclose(nn.Sequential(model)(X), expected, atol=1e-6)
    assert trainer_of(model).step(X, X) == pytest.approx(np.mean((expected - X) ** 2))


def test_subclass_may_be_generic_and_use_any_private_name():
    class Private(Scale, Generic[T]):
        def __init__(self):
            self._keep = self._members = self._create = self._run = self._member = 0.5
            super().__init__()

    assert_array_equal(nn.Sequential(Private[int]())(X), X * 2)


def test_a_tied_parameter_is_listed_and_updated_once():
    model = nn.Sequential(Scale(), Scale())
    model[1].factor = model[0].factor
    assert names(model) == ["0.factor"]
    assert list(model.state_dict()) == ["0.factor", "1.factor"]
    trainer_of(model, lambda p, t: p.sum()).step(np.ones(1), np.ones(1))
    assert model[1].factor.item() == pytest.approx(2 - 0.1 * 4)


@pytest.mark.parametrize("run", [lambda m: m(X), lambda m: trainer_of(m).step(X, X)])
def test_a_plain_list_is_an_error(run):
    class Stack(Scale):
        def forward(self, x):
            return self.layers[0](x) * self.factor

    model = Stack()
    model.layers = [Scale()]
    with pytest.raises(RuntimeError, match="LayerList"):
        run(model)


def test_dropout_in_a_plain_list_follows_the_models_mode():
    model = nn.Layer()
    layers = [nn.Dropout(1)]
    model.forward = lambda x: x + layers[0](x)
    assert_array_equal(model(X), X)
    assert_array_equal(model.eval()(X), 2 * X)


def test_several_inputs_and_outputs_with_keywords():
    model = Pair()
    result = model(X.astype(np.float64), b=X, shift=1.0)
    assert result["sum"].dtype == np.float32
    assert_allclose(result["sum"], 3 * X + 1, atol=1e-6)
    da, db = model.backward((np.ones_like(X), 10 * np.ones_like(X)))
    assert (np.unique(da).tolist(), np.unique(db).tolist()) == ([12], [-9])


@pytest.mark.parametrize(
    "x", [(X, 2 * X), {"b": 2 * X, "a": X, "shift": None}], ids=["tuple", "dict"]
)
def test_trainer_passes_structured_inputs_outputs_and_targets(x):
    trainer = trainer_of(Pair(), lambda p, t: nn.mse_loss(p["sum"], t[0] + t[1]))
    history = trainer.fit(x, (X, X), epochs=1, progress=False)
    assert history["loss"] == [pytest.approx(np.mean((2 * X) ** 2))]


def test_properties_register_nothing_and_raise_their_own_errors():
    class Wrapper(nn.Layer):
        head = property(lambda self: self.inner, lambda self, head: setattr(self, "inner", head))
        broken = property(lambda self: self.misspelt)

    model = Wrapper()
    model.head = Scale()
    assert list(model.state_dict()) == ["inner.factor"]
    with pytest.raises(AttributeError, match="misspelt"):
        _ = model.broken


def test_reassignment_and_deletion():
    model = Pair()
    model.scale = Scale(5)
    assert model.parameters()[0].item() == 5
    with pytest.raises(TypeError, match=r"nn\.Parameter"):
        model.scale.factor = np.ones(1)
    with pytest.raises(ValueError, match="contains this one"):
        model.scale.parent = model
    model.scale.factor = None
    assert names(model) == []
    del model.scale
    assert not hasattr(model, "scale")


def test_forward_of_a_built_in_instance_cannot_be_swapped():
    with pytest.raises(TypeError, match="subclass"):
        nn.ReLU().forward = abs


def test_forward_must_exist_and_return_arrays():
    model = nn.Layer()
    with pytest.raises(RuntimeError, match="does not define forward"):
        model(X)
    model.forward = lambda x: None
    with pytest.raises(TypeError, match="must return an array"):
        model(X)


@pytest.mark.parametrize(
    "write",
    [
        lambda layer, h: setattr(layer, "total", layer.total + h),
        lambda layer, h: layer.total.__iadd__(h),
        lambda layer, h: layer.total[:1].__iadd__(h),
    ],
    ids=["assigned", "in place", "through a view"],
)
def test_a_buffer_takes_values_and_no_history(write):
    class Summing(Scale):
        def forward(self, x):
            write(self, (x * self.factor).sum())
            return x * self.factor + self.total

    model = Summing()
    model.total = nn.Buffer([0.0])
    for _ in range(3):
        model(np.ones(1)).backward()
    assert (model.total.item(), model.total.requires_grad) == (6, False)
    assert model.factor.grad.item() == 3
