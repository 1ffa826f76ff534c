"""Models made of the sequence layers: how lengths travel, Seq2Seq, and what is refused."""

import numpy as np
import pytest
import torch

import ndnet as nd
from ndnet import nn, optim
from support.tables import checks
from support.tables.checks import assert_close, assert_same, gradients_of, noise
from support.tables.sequences import CLASSIFIER

X = noise((3, 5, 4), np.float32)
IDS, LENGTHS = np.arange(15).reshape(3, 5) * 4 % 9, np.array([5, 2, 3])
START = 7


def translator():
    nd.seed(3)
    model = nn.Seq2Seq(
        nn.Sequential(nn.Embedding(9, 4), nn.LSTM(4, 6, bidirectional=True)),
        nn.Sequential(nn.Embedding(8, 4), nn.LSTM(4, 12), nn.Dropout(0.5), nn.Dense(12, 8)),
    )
    # Large weights and no biases make the tokens vary.
    model.load_state_dict({k: v * (5 * ("weight" in k)) for k, v in model.state_dict().items()})
    return model


def forced(model, tokens):
    """What a model predicts at each step, having read the start and the tokens before it."""
    target = np.pad(np.asarray(tokens)[:, :-1], [(0, 0), (1, 0)], constant_values=START)
    return nd.Predictor(model)(IDS, target, LENGTHS).argmax(-1)


def test_generation_reads_its_own_most_likely_tokens():
    model = translator()
    tokens = model.generate(IDS, lengths=LENGTHS, start=START, max_length=9)
    assert tokens.shape == (3, 9)
    assert len(np.unique(tokens)) > 2
    assert_same(tokens, forced(model, tokens))
    assert model.training


def test_a_row_is_filled_up_with_the_end_and_the_last_one_to_end_stops_all():
    model, widths = translator(), set()
    free = np.asarray(model.generate(IDS, lengths=LENGTHS, start=START, max_length=9))
    for end in range(8):
        ended = np.maximum.accumulate(free == end, axis=1)
        width = min((~ended.all(0)).sum() + 1, 9)
        tokens = model.generate(IDS, lengths=LENGTHS, start=START, end=end, max_length=9)
        assert_same(tokens, np.where(ended, end, free)[:, :width])
        widths.add(width)
    assert len(widths) > 1


def test_a_decoder_of_floats_reads_its_own_outputs():
    model = nn.Seq2Seq(nn.GRU(4, 5), nn.Sequential(nn.GRU(2, 5), nn.Dense(5, 2)))
    y = np.asarray(model.generate(X, start=[1.0, 1.0], max_length=4))
    target = np.pad(y[:, :-1], [(0, 0), (1, 0), (0, 0)], constant_values=1)
    assert_close(y, model(X, target), np.float32)


@pytest.mark.parametrize("store_sample", [True, False])
@pytest.mark.parametrize("by_name", [True, False])
def test_a_saved_seq2seq_generates_at_other_sizes(by_name, store_sample, tmp_path):
    model, path = translator(), tmp_path / "model"
    source, target, lengths = example = IDS[:2, :4], IDS[:2, :4] % 8, np.array([4, 1])
    named = {"lengths": lengths, "target": target, "source": source}
    options = {"dynamic_axes": (0, 1), "store_sample": store_sample}
    nd.save(model, path, example=named if by_name else example, **options)
    nd.save(nd.load(path), path)
    loaded = nd.load(path)
    tokens = nn.Seq2Seq.generate(loaded, IDS, lengths=LENGTHS, start=START, max_length=9)
    assert_same(tokens, model.generate(IDS, lengths=LENGTHS, start=START, max_length=9))
    assert_same(tokens, forced(loaded, tokens))
    assert [(x.name, x.shape) for x in nd.Predictor(loaded, method="step").inputs] == [
        ("target", ("batch", 1)), ("state0", (1, "batch", 12)), ("state1", (1, "batch", 12))
    ]  # fmt: skip


def test_a_loaded_seq2seq_takes_a_new_head_but_no_part_that_would_lose_the_state(tmp_path):
    model, example = translator().eval(), (IDS, IDS % 8, LENGTHS)
    nd.save(model, tmp_path / "model", example=example)
    loaded = nd.load(tmp_path / "model")
    for path in ("decoder", "decoder.1"):
        with pytest.raises(ValueError, match=f"'{path}' starts from an encoder's state"):
            loaded.replace(path, model.sublayer(path))
    head = nn.Dense(12, 3)
    assert_same(*[each.replace("decoder.3", head)(*example) for each in (loaded, model)])
    with pytest.raises(RuntimeError, match="a layer that has been replaced"):
        loaded.replace("encoder", model.encoder)(*example)


def test_an_encoder_and_a_decoder_may_be_subclasses():
    class Wrapped(nn.Layer):
        def __init__(self, inner):
            self.inner = inner

        def forward(self, ids, lengths=None):
            return self.inner(ids, lengths=lengths)

    model = translator().eval()
    wrapped = nn.Seq2Seq(Wrapped(model.encoder), Wrapped(model.decoder))
    assert_same(wrapped(IDS, IDS % 8, LENGTHS), model(IDS, IDS % 8, LENGTHS))


def test_sequential_passes_lengths_after_several_inputs(tmp_path):
    class Add(nn.Layer):
        def forward(self, a, b):
            return a + b

    model = nn.Sequential(Add(), nn.Sequential(nn.RecurrentSum()))
    expected = nn.RecurrentSum()(X + X[::-1], LENGTHS)
    assert_same(model(X, X[::-1], lengths=LENGTHS), expected)
    nd.save(model, tmp_path / "model", example=(X, X, LENGTHS))
    assert_same(nd.load(tmp_path / "model")(lengths=LENGTHS, b=X[::-1], a=X), expected)


def test_lengths_follow_a_thinned_time_axis():
    model = nn.Sequential(nn.RecurrentLast(every=2), nn.RecurrentLast())
    assert_same(model(X, LENGTHS), X[[0, 1, 2], [3, 1, 1]])


def test_a_subclass_of_a_recurrent_layer_gets_lengths():
    class Doubled(nn.GRU):
        def forward(self, x, lengths=None):
            return 2 * super().forward(x, lengths=lengths)

    layer, plain = Doubled(4, 3), nn.GRU(4, 3)
    plain.load_state_dict(layer.state_dict())
    assert_same(nd.Predictor(nn.Sequential(layer))(X, LENGTHS), 2 * plain(X, lengths=LENGTHS))


def test_a_classifier_learns_from_padded_ids_and_takes_a_new_recurrent_layer(tmp_path):
    nd.seed(0)
    model, x = CLASSIFIER.build(nn), {"ids": IDS.astype(np.uint8), "lengths": LENGTHS}
    trainer = nd.Trainer(model, nn.cross_entropy, optim.Adam(model.parameters(), lr=0.05))
    history = trainer.fit(x, np.arange(3), epochs=30, batch_size=2, progress=False)
    assert history["loss"][-1] < 0.05
    assert not np.asarray(model[0].weight)[0].any()
    nd.save(model, tmp_path / "model", example=x)
    gru = nn.GRU(4, 5, bidirectional=True)
    assert_same(nd.load(tmp_path / "model").replace("1", gru)(**x), model.replace("1", gru)(**x))


def test_embedding_agrees_with_pytorch():
    peer, layer = torch.nn.Embedding(9, 4, padding_idx=-1), nn.Embedding(9, 4, padding_idx=-1)
    layer.load_state_dict(peer.state_dict())
    y = peer(torch.tensor(IDS))
    y.backward(torch.tensor(X))
    assert_same(layer(IDS), y.detach())
    assert layer.backward(X) is None
    assert_close(layer.weight.grad, peer.weight.grad, np.float32)


def test_an_embedding_starts_standard_normal():
    nd.seed(0)
    table = np.asarray(nn.Embedding(100, 100).weight)
    np.testing.assert_allclose([table.mean(), table.std()], [0, 1], atol=0.03)


class Leaky(nn.Layer):
    """A cell of plain ops that forgets so slowly that its first input reaches its last state."""

    def __init__(self):
        self.decay = nn.Parameter(np.array(1 - 2**-13))

    def forward(self, x):
        h = x[:, 0]
        for t in range(1, x.shape[1]):
            h = self.decay * h + x[:, t]
        return h


def test_a_users_cell_goes_back_through_ten_thousand_steps():
    layer, x, ages = Leaky().astype(np.float64), noise((1, 10_000)), np.arange(10_000)[::-1]
    decay = layer.decay.item()
    expected = np.sum(x * ages * decay ** (ages - 1))
    layer(x)
    assert_close(layer.backward(np.ones(1)), [decay**ages])
    assert gradients_of(layer)["decay"].item() == pytest.approx(expected, rel=1e-10)
    planned = checks.planned_gradients(layer, x, np.ones(1))
    assert planned["decay"] == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("run", [lambda model: model, nd.Predictor], ids=["eager", "planned"])
@pytest.mark.parametrize("wrong", [-1, 9, 2**40])
def test_an_id_out_of_range_is_named(wrong, run):
    with pytest.raises(IndexError, match=f"Embedding: id {wrong} is out of range.* 0 to 8"):
        run(nn.Embedding(9, 4))(np.array([[1, wrong]]))


@pytest.mark.parametrize("run", [lambda model: model, nd.Predictor], ids=["eager", "planned"])
@pytest.mark.parametrize("build", [lambda: nn.LSTM(4, 2), nn.RecurrentLast, nn.RecurrentMean])
@pytest.mark.parametrize(
    ("lengths", "message"),
    [
        ([5, 0, 1], "row 1 has length 0.* from 1 to 5"),
        ([5, 1, 6], "row 2 has length 6"),
        ([-1, 1, 1], "row 0 has length -1"),
        ([1.0, 2.0, 3.0], "lengths must be integers"),
        ([1, 2], r"got .*\(2,\)"),
        ([[1], [2], [3]], r"got .*\(3, 1\)"),
    ],
)
def test_bad_lengths_are_named(lengths, message, build, run):
    with pytest.raises(ValueError, match=message):
        run(build())(X, lengths=np.array(lengths))


H = np.zeros((1, 3, 2))
REFUSED = {
    r"LSTM is bidirectional.*bidirectional=True": lambda: nn.Sequential(
        nn.LSTM(4, 2, bidirectional=True), nn.Dropout(), nn.RecurrentLast()
    ),
    r"GRU is not bidirectional.*bidirectional=False": lambda: nn.Sequential(
        nn.GRU(4, 2), nn.RecurrentLast()
    ).replace("1", nn.RecurrentLast(bidirectional=True)),
    r"shape \(batch, time, 4\), got \(5, 4\)": lambda: nn.RNN(4, 2)(X[0]),
    r"shape \(batch, time, 3\), got \(3, 5, 4\)": lambda: nn.RNN(3, 2)(X),
    r"RNN: .*at least one step": lambda: nn.RNN(4, 2)(X[:, :0]),
    r"RecurrentSum: .*at least one step": lambda: nn.RecurrentSum()(X[:, :0]),
    r"a state \(h, c\), each of shape \(1, 3, 2\)": lambda: nn.LSTM(4, 2)(X, H),
    r"a state of shape \(2, 3, 2\), got \(1, 3, 2\)": lambda: nn.GRU(4, 2, 2)(X, H),
    r"GRU: expected a state of shape": lambda: nn.GRU(4, 2)(X, (H, H), LENGTHS),
    r"sizes must be positive": lambda: nn.GRU(4, 0),
    r"dropout must be from 0 to 1": lambda: nn.GRU(4, 2, dropout=2),
    r"'softmax' is not an elementwise": lambda: nn.LSTM(4, 2, gate_activation="softmax"),
    r"split_inputs needs a bidirectional": lambda: nn.RNN(4, 2, split_inputs=True),
    r"even number of features, got 3": lambda: nn.RNN(3, 2, bidirectional=True, split_inputs=True),
    r"cannot be stateful": lambda: nn.RNN(4, 2, bidirectional=True, stateful=True),
    r"bptt_truncate must not be negative": lambda: nn.RNN(4, 2, bptt_truncate=-1),
    r"every must be positive": lambda: nn.RecurrentLast(every=0),
    r"even last axis": lambda: nn.RecurrentLast(bidirectional=True)(X[..., :3]),
    r"ids must be integers": lambda: nn.Embedding(9, 4)(X),
    r"padding_idx must be one of the 9": lambda: nn.Embedding(9, 4, padding_idx=9),
    r"must keep its input's rows": lambda: nn.TimeDistributed(nn.Flatten(0))(X),
    r"each need an RNN": lambda: nn.Seq2Seq(nn.Dense(4, 2), nn.GRU(4, 2))(X, X),
    r"takes more state": lambda: nn.Seq2Seq(nn.GRU(4, 2), nn.LSTM(4, 2))(X, X),
    r"has 2 arrays, but the decoder takes 1": lambda: nn.Seq2Seq(nn.LSTM(4, 2), nn.GRU(4, 2))(X, X),
    r"inputs \(source, target, lengths\), got 1": lambda: translator()(IDS),
    r"max_length must be positive": lambda: translator().generate(IDS, start=0, max_length=0),
    r"one token id": lambda: translator().generate(IDS, start=[0, 1], max_length=1),
}


@pytest.mark.parametrize("message", REFUSED)
def test_misuse_is_refused(message):
    with pytest.raises(ValueError, match=message):
        REFUSED[message]()
