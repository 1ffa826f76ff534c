"""A causal Conv1D sees no later step, and a stateful one takes its signal in pieces."""

import copy

import numpy as np
import pytest

import ndnet as nd
from ndnet import nn
from support.small_models import layer
from support.tables.checks import assert_close, assert_same, noise

X = noise((3, 2, 20), np.float32)


def network(stateful):
    nd.seed(0)
    causal = {"padding": "causal", "stateful": stateful}
    return nn.Sequential(
        nn.Conv1D(2, 4, 3, **causal), nn.ReLU(),
        nn.Conv1D(4, 4, 2, dilation=5, groups=2, **causal), nn.Conv1D(4, 3, 1, **causal),
    )  # fmt: skip


def in_pieces(run):
    return np.concatenate([run(piece) for piece in np.split(X, [1, 2, 9, 12], axis=2)], axis=2)


def test_later_steps_change_nothing():
    model = network(stateful=False)
    assert_close(model(X[:, :, :7]), model(X).detach()[:, :, :7], np.float32)


def test_direct_calls_go_on_from_each_other_until_reset():
    model, whole = copy.deepcopy(network(stateful=True)), network(stateful=False)(X).detach()
    assert_close(in_pieces(lambda piece: model(piece).detach()), whole, np.float32)
    model.reset_state()
    assert_close(model(X[:1]), whole[:1], np.float32)


def test_a_predictor_of_a_file_streams(tmp_path):
    nd.save(network(stateful=True), tmp_path / "model", example=X[:2, :, :4], dynamic_axes=(0, 2))
    predictor, whole = nd.Predictor(nd.load(tmp_path / "model")), network(False)(X).detach()
    state = predictor.new_state(3)
    for _ in range(2):
        assert_close(in_pieces(lambda piece: predictor(piece, state=state)), whole, np.float32)
        state.reset()


def test_a_trainer_carries_the_state_from_step_to_step():
    model, whole = network(stateful=True), np.asarray(network(stateful=False)(X).detach())
    trainer = nd.Trainer(model, nn.mse_loss, nd.optim.SGD(model.parameters(), lr=0))
    for steps in (slice(0, 10), slice(10, 20)):
        assert trainer.step(X[:, :, steps], whole[:, :, steps]) < 1e-12


@pytest.mark.filterwarnings("error")
def test_generation_goes_on_from_the_state():
    def forward(self, ids):
        h = self.attend(self.embed(ids))
        return self.head(self.conv(h.swapaxes(1, 2)).swapaxes(1, 2))

    def model(stateful):
        nd.seed(0)
        conv = nn.Conv1D(8, 8, 3, padding="causal", dilation=2, stateful=stateful)
        attend, head = nn.CausalSelfAttention(8, 2, max_length=32), nn.Dense(8, 11, bias=False)
        return layer(forward, embed=nn.Embedding(11, 8), attend=attend, conv=conv, head=head)

    ids, whole = np.array([[1, 5, 2], [7, 7, 0]]), model(stateful=False)
    found = nd.Predictor(model(stateful=True)).generate(ids, max_new_tokens=8)
    for _ in range(8):
        ids = np.column_stack([ids, whole(ids).detach()[:, -1].argmax(1)])
    assert_same(found, ids[:, 3:])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: nn.Conv2D(1, 1, 3, padding="causal"), "'causal' is only for Conv1D"),
        (lambda: nn.MaxPool1D(2, padding="causal"), "'causal' is only for Conv1D"),
        (lambda: nn.conv2d(X[None], X[None], padding="causal"), "'causal' is only for Conv1D"),
        (lambda: nn.Conv1D(1, 1, 3, stateful=True), "needs padding 'causal' and a stride of 1"),
        (lambda: nn.Conv1D(1, 1, 3, 2, "causal", stateful=True), "a stride of 1"),
        (lambda: network(True)(X[:, :, :0]), r"at least one step, got \(3, 2, 0\)"),
        (lambda: setattr(network(True)[0], "dilation", 2), "dilation cannot change"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()
