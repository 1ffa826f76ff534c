"""A predictor's state lets a decoder go on from the tokens that it has seen."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ndnet as nd
from ndnet import nn
from support.language_models import VOCABULARY, WIDTH, Around, Gpt, reloaded, some_ids, whole


def in_pieces(predictor, state, ends, *inputs):
    pieces = zip([0, *ends], ends, strict=False)
    outputs = [predictor(*(x[:, a:b].copy() for x in inputs), state=state) for a, b in pieces]
    return np.concatenate(outputs, 1)


def attention(**options):
    return nn.CausalSelfAttention(WIDTH, 2, max_length=40, **options)


def test_new_tokens_attend_to_the_cached_one_and_to_those_before_them():
    layer = nn.CausalSelfAttention(1, 1, max_length=3, bias=False)
    weights = {"q_proj": 0.0, "k_proj": 0.0, "v_proj": 1.0, "out_proj": 1.0}
    layer.load_state_dict({f"{name}.weight": [[w]] for name, w in weights.items()})
    predictor = nd.Predictor(layer)
    state = predictor.new_state()
    assert predictor(np.float32([[[3]]]), state=state).ravel().tolist() == [3]
    assert_allclose(predictor(np.float32([[[6], [9]]]), state=state).ravel(), [4.5, 6], rtol=1e-6)


@pytest.mark.parametrize("rotary", [False, True])
@pytest.mark.parametrize("loaded", [False, True])
def test_pieces_give_what_the_whole_sequence_does(rotary, loaded, tmp_path):
    model, ids = Gpt(rotary=rotary), some_ids(3, 40)
    expected = whole(model, ids)
    predictor = nd.Predictor(reloaded(model, tmp_path) if loaded else model)
    state = predictor.new_state(3)
    for ends in ([7, 8, 9, 30, 39, 40], [1, 2, 40]):
        assert_allclose(in_pieces(predictor, state, ends, ids), expected, atol=1e-4)
        state.reset()
    assert_allclose(predictor(ids), expected, atol=1e-4)


def test_the_cache_grows_and_keeps_its_tokens():
    model, ids = Gpt(131_072, rotary=True).astype("float64"), some_ids(2, 1100)
    predictor = nd.Predictor(model)
    ends = [255, 256, 257, 258, 1030, 1100]
    actual = in_pieces(predictor, predictor.new_state(2), ends, ids)
    assert_allclose(actual, whole(model, ids), atol=1e-10)


def test_states_are_independent():
    model, ids = Gpt(), some_ids(2, 6)
    predictor = nd.Predictor(model)
    states = [predictor.new_state(), predictor.new_state()]
    steps = [
        [predictor(ids[[r], t, None], state=states[r])[0, 0] for r in (0, 1)] for t in range(6)
    ]
    assert_allclose(np.swapaxes(steps, 0, 1), whole(model, ids), atol=1e-4)


@pytest.mark.parametrize("loaded", [False, True])
def test_a_mask_goes_on_hiding_its_tokens(loaded, tmp_path):
    model, ids = Gpt(300, rotary=True), some_ids(2, 260)
    mask = (some_ids(2, 260, seed=1) > 7).astype(int)
    mask[0, :3] = 0
    expected = whole(model, ids, mask)
    assert np.abs(expected - whole(model, ids)).max() > 0.1
    example = (ids[:, :5], mask[:, :5])
    predictor = nd.Predictor(reloaded(model, tmp_path, example) if loaded else model)
    actual = in_pieces(predictor, predictor.new_state(2), [5, 6, 250, 260], ids, mask)
    assert_allclose(actual, expected, atol=1e-4)


def test_a_layer_that_is_called_twice_has_two_caches():
    model = Around(lambda m, x: m.layer(x + m.layer(x)), layer=attention(rotary=True))
    predictor, ids = nd.Predictor(model), some_ids(1, 6)
    actual = in_pieces(predictor, predictor.new_state(), [3, 4, 6], ids)
    assert_allclose(actual, whole(model, ids), atol=1e-5)


def test_a_cache_and_recurrent_state_go_on_together():
    layers = {"gru": nn.GRU(WIDTH, WIDTH, stateful=True), "layer": attention()}
    model, ids = Around(lambda m, x: m.layer(m.gru(x)), **layers), some_ids(2, 6)
    predictor = nd.Predictor(model)
    actual = in_pieces(predictor, predictor.new_state(2), [3, 4, 6], ids)
    assert_allclose(actual, whole(model, ids), atol=1e-5)


def test_a_failed_call_leaves_the_state_as_it_was():
    class FailsLate(Gpt):
        """Looks an id up after its attention has written to the cache."""

        def forward(self, ids, checked, attention_mask=None):
            logits = super().forward(ids, attention_mask)
            return logits + 0 * self.tokens(checked + 0 * logits.argmax(-1))[..., :1]

    model, ids = FailsLate(10), some_ids(1, 10)
    predictor = nd.Predictor(model)
    state, wrong = predictor.new_state(), some_ids(1, 7, seed=1)
    predictor(ids[:, :4], ids[:, :4], state=state)
    failures = {
        str(VOCABULARY): (wrong[:, :3], np.full((1, 3), VOCABULARY)),
        "max_length is 10, but the state holds 4 tokens and the input has 7 more": (wrong, wrong),
        "batch of 1, but the input has 2 rows": (some_ids(2, 1), some_ids(2, 1)),
        "same inputs in every call": (wrong[:, :1], wrong[:, :1], np.ones((1, 1))),
    }
    for message, inputs in failures.items():
        with pytest.raises((ValueError, IndexError), match=message):
            predictor(*inputs, state=state)
    actual = predictor(ids[:, 4:], ids[:, 4:], state=state)
    assert_allclose(actual, whole(model, ids, ids)[:, 4:], atol=1e-4)


def test_ops_that_keep_tokens_apart_go_on_from_a_state():
    def mix(m, x):
        x = nd.einsum("btd,de,bte->bte", x, m.dense.weight, x)
        x = m.norm(x.reshape(-1, WIDTH)).reshape(x.shape)
        x = nd.concat([x[:, :, 4:], nd.ones_like(x[..., :4])], axis=2)
        return m.layer(nd.cumulative_sum(m.dense(m.lstm(x)), axis=-1))

    lstm = nn.LSTM(WIDTH, WIDTH, num_layers=2, stateful=True)
    layers = {"dense": nn.Dense(WIDTH, WIDTH), "norm": nn.GroupNorm(2, WIDTH), "lstm": lstm}
    model, ids = Around(mix, layer=attention(), **layers), some_ids(2, 6)
    predictor = nd.Predictor(model)
    actual = in_pieces(predictor, predictor.new_state(2), [3, 4, 6], ids)
    assert_allclose(actual, whole(model, ids), atol=1e-5)


def plain_attention(x):
    return nn.scaled_dot_product_attention(x, x, x, is_causal=True)


OBSTACLES = {
    "makes positions of its own": lambda m, x: x + m.tokens(nd.arange(x.shape[1])),
    "makes positions of its own .slice": lambda m, x: x + m.tokens.weight[: x.shape[1]],
    "follows the input's length": lambda m, x: x + m.tokens(np.arange(x.shape[1])),
    "a number or an array": lambda m, x: x / x.shape[1],
    "scaled_dot_product_attention works across": lambda m, x: plain_attention(x),
    "matmul works across": lambda m, x: x @ x.mT @ x,
    "cumulative_sum works across": lambda m, x: nd.cumulative_sum(x, axis=1),
    "mean works across": lambda m, x: x - x.mean(1, keepdims=True),
    "roll works across": lambda m, x: nd.roll(x, 1, axis=1),
    "conv1d works across": lambda m, x: m.conv(x.mT).mT,
    "GRU works across": lambda m, x: m.gru(x),
    "einsum works across": lambda m, x: nd.einsum("btd,bsd->btd", x, x),
    "layer_norm works across": lambda m, x: m.norm(x.mT).mT,
    "reshape works across": lambda m, x: x.mT.reshape(x.shape),
    "concat works across": lambda m, x: nd.concat([m.tokens([[0]]), x], axis=1),
    "add reads the last token": lambda m, x: x + x[:, -1:],
    "LSTM reads the last token or a final state": lambda m, x: m.lstm(m.lstm(x)),
    "uses a number": lambda m, x: x + m.tokens.weight[x.shape[1]],
    "it uses a number": lambda m, x: x + nd.full(x.shape, x.shape[1], dtype="float32"),
    "cannot be traced": lambda m, x: x * float(x.max() > 0),
}


@pytest.mark.parametrize("message", OBSTACLES)
def test_a_model_that_would_give_other_answers_in_pieces_is_refused(message):
    layers = {
        "conv": nn.Conv1D(WIDTH, WIDTH, 3, padding=1),
        "gru": nn.GRU(WIDTH, WIDTH),
        "lstm": nn.LSTM(WIDTH, WIDTH, stateful=True),
        "norm": nn.InstanceNorm(WIDTH),
    }
    model = Around(lambda m, x: m.layer(OBSTACLES[message](m, x)), layer=attention(), **layers)
    predictor = nd.Predictor(model)
    with pytest.raises(RuntimeError, match=f"cannot go on from a state.*{message}"):
        predictor(some_ids(1, 4), state=predictor.new_state())
