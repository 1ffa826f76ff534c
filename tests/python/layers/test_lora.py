"""LoRA on every kind of model, held to the model whose weights have the update added."""

import copy
import pickle

import numpy as np
import pytest
import torch

import ndnet as nd
import ndnet.onnx
from ndnet import nn, optim
from support.onnx_exports import Exported
from support.peers import randomize
from support.tables.checks import (
    assert_all_close,
    assert_close,
    assert_same,
    gradients_of,
    noise,
    planned_gradients,
    state_of,
)

X, IDS = noise((3, 5, 4)), np.arange(15).reshape(3, 5) % 7
RANK, ALPHA = 2, 3


class Raw(nn.Layer):
    """Reads its weights in all the ways that code does."""

    def __init__(self):
        self.w, self.dense = nn.Parameter(np.zeros((4, 6))), nn.Dense(4, 6)

    def forward(self, x):
        h = x @ self.w + nn.linear(x, self.w.T) * self.dense(x)
        h += self.w[1]
        y = nd.tanh(h) @ self.w.T + nn.linear(h, self.w) + h @ self.dense.weight
        return nd.cond(x.sum() > -1e9, lambda: y @ self.w @ self.w.T.T.T * self.w.T[0], lambda: y)


product = nd.custom_gradient(nd.matmul, lambda g, x, w: (g @ w.T, x.mT @ g))


class Passed(nn.Layer):
    """Hands its weights on with no op between."""

    def __init__(self):
        self.v, self.w = nn.Parameter(np.zeros((4, 4))), nn.Parameter(np.zeros((4, 6)))

    def forward(self, x):
        chosen = nd.cond(x.sum() > -1e9, lambda: self.v, lambda: -self.v)
        looped = nd.while_loop(lambda w: w.sum() > -1e9, nd.tanh, self.w, max_iterations=2)
        h = x @ chosen
        return product(h, self.w) + h @ looped


class Table(nn.Layer):
    def __init__(self):
        self.w = nn.Parameter(np.zeros((4, 6)))

    def forward(self, x):
        return self.w


class Tied(nn.Layer):
    def __init__(self):
        self.embed, self.head = nn.Embedding(7, 4), nn.Dense(4, 7, bias=False)
        self.head.weight = self.embed.weight

    def forward(self, ids):
        return self.head(nd.tanh(self.embed(ids)))


class Decoding(nn.Layer):
    def __init__(self):
        self.decoder = nn.TransformerDecoder(nn.TransformerDecoderLayer(4, 2, 6, 0.0), 2)

    def forward(self, x):
        return self.decoder(x, x[:, ::-1], tgt_is_causal=True)


def mlp():
    return nn.Sequential(first=nn.Dense(4, 6, activation="relu"), second=nn.Dense(6, 3))


def signals():
    return nn.Sequential(nn.Conv1D(5, 2, 2), nn.BatchNorm(2), nn.GRU(3, 2))


# What makes the model, its input, the targets, and how many weights those are.
MODELS = {
    "mlp": (mlp, X, ["first", "second.weight"], 2),
    "raw": (Raw, X, ["w", "dense"], 2),
    "passed": (Passed, X, ["v", "w"], 2),
    "table": (Table, X, "w", 1),
    "tied": (Tied, IDS, "head", 1),
    "signals": (signals, X, ["0", "weight_hh_l0"], 2),
    "decoder": (Decoding, X, ["0.self_attn", "multihead_attn.in_proj_weight", "linear1"], 6),
}


def reloaded(model, x, folder):
    nd.save(model, folder / "model", example=x, dynamic_axes=[0] if x.ndim == 3 else [0, 1])
    return nd.load(folder / "model")


def adapted(name, folder=None):
    """The base model, and a copy or a loaded form of it with adapters that are not zero."""
    make, x, targets, _ = MODELS[name]
    base = randomize(make().astype(np.float64)).eval()
    model = reloaded(base, x, folder) if folder else copy.deepcopy(base)
    assert nn.add_lora(model, targets, RANK, ALPHA) is model
    assert_close(model(x), base(x).detach())
    wake(model)
    return base, model, x


def wake(model):
    bs = {
        name: noise(p.shape) / 4 for name, p in model.named_parameters() if name.endswith("lora.B")
    }
    model.load_state_dict(bs, strict=False)


def adapters_of(model):
    """Each adapted weight's name, with its adapter's path and factors."""
    state = state_of(model)
    for path in (name[:-2] for name in state if name.endswith("lora.A")):
        weight = path.removesuffix("_lora") if path.endswith("_lora") else path[:-4] + "weight"
        yield weight, path, state[f"{path}.A"], state[f"{path}.B"]


def add_updates(base, model):
    state = state_of(base)
    for name, _, a, b in adapters_of(model):
        state[name] = state[name] + (ALPHA / RANK * b @ a).reshape(state[name].shape)
    base.load_state_dict(state)
    return base


def trained(model):
    return {name: p for name, p in model.named_parameters() if p.requires_grad}


@pytest.mark.parametrize("from_file", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_outputs_and_gradients_are_those_of_the_updated_weights(name, from_file, tmp_path):
    base, model, x = adapted(name, tmp_path if from_file else None)
    assert len(trained(model)) == 2 * MODELS[name][3]
    y, expected = model(x), add_updates(base, model)(x)
    g = noise(y.shape)
    y.backward(g)
    expected.backward(g)
    assert_close(y, expected.detach())
    assert_close(nd.Predictor(model)(x), expected.detach())

    full, wanted = gradients_of(base), {}
    for weight, path, a, b in adapters_of(model):
        if weight in full:
            gradient = np.asarray(full[weight]).reshape(len(b), -1) * ALPHA / RANK
            wanted |= {f"{path}.A": b.T @ gradient, f"{path}.B": gradient @ a.T}
    assert_all_close({k: v for k, v in gradients_of(model).items() if v is not None}, wanted)

    before = state_of(model)
    planned = planned_gradients(model, x, g)
    assert_all_close({name: planned[name] for name in wanted}, wanted)
    frozen = [name for name in before if "lora" not in name]
    np.testing.assert_equal([state_of(model)[n] for n in frozen], [before[n] for n in frozen])


@pytest.mark.parametrize("from_file", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_merging_gives_the_updated_weights(name, from_file, tmp_path):
    base, model, x = adapted(name)
    add_updates(base, model)
    if from_file:
        names = list(trained(model))
        model = reloaded(model, x, tmp_path)
        assert list(trained(model)) == names
        assert_close(model(x[:2]), base(x[:2]).detach())
    earlier = nd.Predictor(model)
    assert nn.merge_lora(model) is model
    assert_all_close(model.state_dict(), base.state_dict())
    expected = base(x[:2]).detach()
    for runner in (
        model,
        earlier,
        nd.Predictor(model),
        copy.deepcopy(model),
        reloaded(model, x, tmp_path),
    ):
        assert_close(runner(x[:2]), expected)


def test_a_loaded_model_goes_on_training_and_takes_new_adapters(tmp_path):
    _, model, x = adapted("mlp")
    loaded = reloaded(model, x, tmp_path)
    for subject in (model, loaded):
        trainer = nd.Trainer(subject, nn.mse_loss, optim.Adam(subject.parameters(), lr=0.05))
        losses = [trainer.step(x, x[..., :3]) for _ in range(20)]
        assert losses[-1] < 0.8 * losses[0]
        nd.seed(1)
        wake(nn.add_lora(nn.merge_lora(subject), "first"))
    assert_all_close(loaded.state_dict(), model.state_dict())
    assert_close(loaded(x), model(x).detach())
    assert_close(nn.merge_lora(reloaded(loaded, x, tmp_path))(x), model(x).detach())


def test_parts_and_outer_models_use_the_adapters():
    base, model, ids = adapted("tied")
    add_updates(base, model)
    assert_close(model.embed(ids), base.embed(ids).detach())
    assert_close(model.head.forward(X), base.head(X).detach())
    assert_close(nn.Sequential(model)(ids), base(ids).detach())
    nn.merge_lora(model.head)
    assert_close(model(ids), base(ids).detach())


def test_weights_that_were_untied_both_get_the_update():
    _, model, ids = adapted("tied")
    model.head.weight = nn.Parameter(noise((7, 4)))
    model.astype(np.float64)
    expected = model(ids).detach()
    assert_close(nn.merge_lora(model)(ids), expected)


def test_a_weight_with_two_adapters_is_refused():
    model = Tied()
    for part in model.children():
        nn.add_lora(part, "weight")
    with pytest.raises(ValueError, match=r"'embed.weight', 'head.weight' has two LoRA adapters"):
        model(IDS)


def test_a_gradient_taken_inside_the_model_counts_the_update_once():
    class Slope(nn.Layer):
        def __init__(self, inner):
            self.inner = inner

        def forward(self, x):
            leaf = nd.asarray(np.array(x), requires_grad=True)
            self.inner(leaf).sum().backward()
            return leaf.grad

    base, model, x = adapted("mlp")
    assert_close(Slope(model)(x), Slope(add_updates(base, model))(x))


class Ruled(nn.Layer):
    def __init__(self):
        self.w = nn.Parameter(np.zeros((4, 4)))

    def forward(self, x):
        return nd.custom_gradient(nd.tanh, lambda g, _: g @ self.w)(x)


def test_a_gradient_rule_reads_the_updated_weight(tmp_path):
    model = nn.add_lora(randomize(Ruled().astype(np.float64)), "w", RANK, ALPHA)
    wake(model)
    ((_, _, a, b),) = adapters_of(model)
    expected = np.ones(X.shape) @ (state_of(model)["w"] + ALPHA / RANK * b @ a)
    for subject in (
        model,
        reloaded(model, X, tmp_path),
        nn.merge_lora(reloaded(model, X, tmp_path)),
    ):
        x = nd.asarray(X, requires_grad=True)
        subject(x).sum().backward()
        assert_close(x.grad, expected)


def test_copies_and_onnx_files_have_the_adapters(tmp_path):
    _, model, x = adapted("raw")
    for twin in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert list(trained(twin)) == list(trained(model))
        assert_same(twin(x).detach(), model(x).detach())
    x = x.astype(np.float32)
    Exported(model.astype(np.float32), tmp_path, x).check(x[:2])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_model_imported_from_onnx(tmp_path):
    peer = torch.nn.Sequential(torch.nn.Linear(4, 6), torch.nn.Tanh(), torch.nn.Linear(6, 3))
    x = X.astype(np.float32)
    torch.onnx.export(peer, torch.tensor(x), tmp_path / "model.onnx", dynamo=False)
    model = nn.add_lora(nd.onnx.load(tmp_path / "model.onnx"), ["0", "2"], RANK, ALPHA)
    wake(model)
    for name, _, a, b in adapters_of(model):
        peer.get_parameter(name).data += torch.tensor(ALPHA / RANK * b @ a)
    expected = peer(torch.tensor(x)).detach()
    nd.save(model, tmp_path / "model")
    assert_close(model(x), expected, np.float32)
    assert_close(nn.merge_lora(nd.load(tmp_path / "model"))(x), expected, np.float32)


def test_a_second_call_adds_to_the_first():
    model = nn.add_lora(nn.add_lora(mlp(), "first"), "second", rank=1)
    assert {name: p.shape for name, p in trained(model).items()} == {
        "first.lora.A": (8, 4), "first.lora.B": (6, 8),
        "second.lora.A": (1, 6), "second.lora.B": (3, 1),
    }  # fmt: skip


@pytest.mark.parametrize(
    ("message", "options"),
    [
        ("'firs' matches no weight.*first.weight, second.weight", {"targets": ["second", "firs"]}),
        ("'bias' matches no weight", {"targets": "bias"}),
        ("at least one target", {"targets": []}),
        ("'first.weight' has an adapter already", {"targets": "weight"}),
        ("rank must be positive", {"targets": "second", "rank": 0}),
        ("alpha must be positive", {"targets": "second", "alpha": float("nan")}),
    ],
)
def test_a_mistake_changes_nothing(message, options):
    model = nn.add_lora(mlp(), "first")
    model.second.trainable = True
    before = repr(model), list(trained(model))
    with pytest.raises(ValueError, match=message):
        nn.add_lora(model, **options)
    assert (repr(model), list(trained(model))) == before


def test_merging_needs_adapters():
    with pytest.raises(ValueError, match="no LoRA adapters"):
        nn.merge_lora(mlp())
