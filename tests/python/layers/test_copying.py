"""pickle, copy and deepcopy, on arrays and on every kind of layer."""

import copy
import gc
import pickle
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ndnet as nd
from ndnet import nn, optim
from ndnet._bridge.dtypes import DTYPES
from support.processes import run_python
from support.tables import LAYERS

X = np.random.default_rng(0).normal(size=(5, 4)).astype("f4")


def repickled(value):
    return pickle.loads(pickle.dumps(value))


deeply = pytest.mark.parametrize("clone", [copy.deepcopy, repickled])


class Tied(nn.Layer):
    __slots__ = ("offset",)

    def __init__(self, scale=2.0):
        self.first, self.second = nn.Dense(4, 4), nn.Dense(4, 4, bias=False, activation="tanh")
        self.second.weight = self.first.weight
        self.again = self.first
        self.rest = nn.LayerList([nn.BatchNorm(4, eps=0.5), nn.Dropout(0.25)])
        self.heads = nn.LayerDict(main=nn.Dense(4, 3))
        self.gain, self.count = nn.Parameter(np.arange(3)), nn.Buffer([7])
        self.settings, self.offset = {"scale": scale}, 1.0

    def forward(self, x):
        x = self.again(self.second(self.first(x)))
        for layer in self.rest:
            x = layer(x)
        return self.heads["main"](x) * self.gain * self.settings["scale"] + self.offset


class Doubled(nn.Dense):
    def forward(self, x):
        return 2 * super().forward(x)


class Preset(nn.Dense):
    def __init__(self):
        super().__init__(4, 2, activation="relu")


class Locked(nn.Dense):
    def __getstate__(self):
        return {**super().__getstate__(), "lock": None}


def loaded(folder):
    nd.save(Tied(), folder / "m.ndnet", example=X, metadata={"classes": ["a"]})
    return nd.load(folder / "m.ndnet")


def convolutional(_):
    kernel = [1, 2]
    layers = nn.Conv2D(1, 2, kernel, stride=(1, 2), padding="same"), nn.MaxPool2D((1, 2))
    kernel[1] = 0
    return nn.Sequential(AsImage(), *layers, nn.Flatten(), nn.Softmax(0))


class AsImage(nn.Layer):
    def forward(self, x):
        return x.reshape(-1, 1, 1, 4)


MODELS = {
    "built-in": lambda _: nn.Dense(4, 3, activation="sigmoid"),
    "windows": convolutional,
    "named sequence": lambda _: nn.Sequential(z=nn.BatchNorm(4), a=nn.ReLU(), m=nn.Dense(4, 2)),
    "subclass": lambda _: Tied(3.0),
    "subclass of a built-in": lambda _: Doubled(4, 2),
    "subclass without a forward": lambda _: Preset(),
    "loaded": loaded,
    "loaded, with a new head": lambda folder: loaded(folder).replace("heads.main", Doubled(4, 1)),
    "part of a loaded model": lambda folder: loaded(folder).sublayer("second"),
    "loaded, inside another": lambda folder: nn.Sequential(loaded(folder), nn.Dense(3, 2)),
}


def facts(model):
    layers = nd._bridge.call("LayerFacade.Descendants", model)
    return (
        repr(model),
        [(type(layer), layer.training, layer.trainable, layers.index(layer)) for layer in layers],
        [(name, p.requires_grad) for name, p in model.named_parameters()],
        [(name, a.dtype, a.tolist()) for name, a in model.state_dict().items()],
    )


def train(model):
    nd.seed(1)
    trainer = nd.Trainer(model, lambda y, _: (y * y).mean(), optim.SGD(model.parameters(), lr=0.1))
    return [trainer.step(X, X) for _ in range(2)]


@deeply
@pytest.mark.parametrize("dtype", [nd.float32, nd.float64])
@pytest.mark.parametrize("kind", MODELS)
def test_a_copy_is_the_same_model_and_trains_apart(kind, dtype, clone, tmp_path):
    model = MODELS[kind](tmp_path).astype(dtype)
    before, twin = facts(model), clone(model)
    gc.collect()
    assert facts(twin) == before
    losses = train(twin)
    assert facts(model) == before != facts(twin)
    assert train(model) == losses
    assert facts(clone(twin)) == facts(model)
    assert_array_equal(twin.eval()(X), model.eval()(X), strict=True)


@pytest.mark.parametrize("row", LAYERS, ids=str)
def test_every_built_in_layer_survives_pickling(row):
    layer, x = row.build(nn)[0].eval(), row.draw()
    twin = repickled(layer)
    assert facts(twin) == facts(layer)
    assert_array_equal(twin(x), layer(x), strict=True)


@deeply
@pytest.mark.parametrize("kind", ["subclass", "loaded"])
def test_tying_modes_and_frozenness_are_kept(kind, clone, tmp_path):
    model = MODELS[kind](tmp_path).train()
    model.sublayer("rest.1").eval()
    model.sublayer("rest.0").trainable = False
    model.first.bias.requires_grad = False
    twin, weight, part = clone((model, model.first.weight, model.second))
    assert facts(twin) == facts(model)
    assert twin.first.weight is twin.second.weight is weight is not model.first.weight
    assert twin.again is twin.first
    assert twin.second is part


@pytest.mark.parametrize("kind", MODELS)
def test_a_shallow_copy_shares_the_parameters(kind, tmp_path):
    model = MODELS[kind](tmp_path).eval()
    twin = copy.copy(model)
    assert twin is not model
    assert facts(twin) == facts(model)
    assert list(map(id, twin.parameters())) == list(map(id, model.parameters()))
    assert_array_equal(twin(X), model(X))
    twin.extra = nn.ReLU()
    assert not hasattr(model, "extra")


@deeply
def test_copying_draws_no_random_numbers(clone):
    model = Tied()
    nd.seed(3)
    expected = nn.Dense(2, 2).weight
    nd.seed(3)
    clone(model)
    assert_array_equal(nn.Dense(2, 2).weight, expected)


@deeply
def test_a_copy_of_a_loaded_model_saves_with_its_signature(clone, tmp_path):
    nd.save(clone(loaded(tmp_path)), tmp_path / "again.ndnet")
    assert nd.Predictor(nd.load(tmp_path / "again.ndnet")).metadata == {"classes": ["a"]}


@deeply
def test_attributes_may_point_back_or_be_left_out(clone):
    parent = nn.Sequential(Locked(2, 2))
    parent[0].owners, parent[0].lock = [parent], threading.Lock()
    child = clone(parent[0])
    assert child.owners[0][0] is child
    assert child.lock is None


def test_a_layer_made_in_csharp_says_what_to_do():
    nn.ReLU().clr.GetType()
    from NDNet.Layers import ReLU

    with pytest.raises(TypeError, match=r"ReLU was made by C#.*ndnet\.save"):
        pickle.dumps(nd.from_clr(ReLU()))


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, repickled])
@pytest.mark.parametrize("dtype", DTYPES)
def test_a_copy_of_an_array_has_its_own_writable_memory(dtype, clone):
    base = np.arange(6).reshape(2, 3).astype(dtype)
    for values in base.T[::-1], base[0, 1, ...], base[:0], np.broadcast_to(base[0], (2, 3)):
        twin = clone(nd.asarray(values))
        assert type(twin) is nd.NDarray
        assert_array_equal(twin, values, strict=True)
        twin[...] = 0
        assert base.ravel()[1:].all()


@deeply
def test_a_deep_copy_of_an_array_is_a_new_leaf(clone):
    source = nd.asarray([1.0, 2.0], requires_grad=True)
    twin = clone(source * 2)
    (twin * twin).sum().backward()
    assert (twin.grad.tolist(), source.grad) == ([4, 8], None)


def test_models_and_arrays_cross_to_a_spawned_process_and_back():
    script = """
        import multiprocessing
        import numpy as np
        import ndnet as nd
        from ndnet import nn

        class Head(nn.Dense):
            def forward(self, x):
                return super().forward(x) + 1

        def work(model, x):
            return model, model(x)

        if __name__ == "__main__":
            x = nd.asarray(np.arange(6, dtype="f4").reshape(2, 3))
            nd.save(nn.Sequential(nn.Dense(3, 4), nn.Dense(4, 2)), "m.ndnet", example=x)
            model = nd.load("m.ndnet").replace("1", Head(4, 5))
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                back, y = pool.apply(work, (model, x))
            print(y.shape, y.tolist() == model(x).tolist() == back(x).tolist())
    """
    assert run_python(script).output() == "(2, 5) True"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ndnet._array NDarray", nd.NDarray),
        ("ndnet._elementwise tanh", nd.tanh),
        ("ndnet._fit_options EarlyStopping", nd.EarlyStopping),
        ("ndnet._history History", nd.History),
        ("ndnet._predictor ArraySignature", nd.ArraySignature),
    ],
)
def test_pickles_name_things_as_they_always_have(name, value):
    written = b"c" + name.replace(" ", "\n").encode() + b"\n"
    assert pickle.loads(written + b".") is value
    assert pickle.dumps(value, protocol=0).startswith(written)
