"""`Predictor.generate` and `stream`."""

import signal
import threading

import numpy as np
import pytest
import torch
from transformers import TopKLogitsWarper, TopPLogitsWarper

import ndnet as nd
from ndnet import nn
from support.language_models import VOCABULARY, WIDTH, Around, Gpt, greedy, reloaded, some_ids


def recurrent(stateful, mix=lambda m, x: 8 * m.lstm(x)):
    return Around(mix, lstm=nn.LSTM(WIDTH, WIDTH, stateful=stateful))


MODELS = {
    "learned positions": Gpt,
    "rotary": lambda: Gpt(rotary=True),
    "stateful": lambda: recurrent(True),
    "stateful, last token": lambda: recurrent(True, lambda m, x: 8 * m.lstm(x)[:, -1]),
    "stateful, with a mean": lambda: recurrent(True, lambda m, x: 8 * m.lstm(x).mean(1)),
    "recurrent": lambda: recurrent(False),
    "bigram": lambda: Around(lambda m, x: x),
    "not causal": lambda: Around(lambda m, x: x + 3 * x.mean(1, keepdims=True)),
    "einsum over time": lambda: Around(lambda m, x: nd.einsum("btd,bsd->btd", x, x)),
    "cached, last token": lambda: Around(
        lambda m, x: (x + 8 * m.layer(x))[:, -1:],
        layer=nn.CausalSelfAttention(WIDTH, 2, max_length=40),
    ),
}
PROMPTS = [some_ids(length, seed=length).tolist() for length in (5, 1, 11)]


class Fixed(nn.Layer):
    """Gives the same logits after any id."""

    def __init__(self, logits):
        self.logits = nn.Buffer(np.float32(logits))

    def forward(self, ids):
        return nd.broadcast_to(self.logits, (*ids.shape, self.logits.size))


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("loaded", [False, True])
def test_greedy_ids_are_those_of_calling_the_model_on_each_whole_sequence(name, loaded, tmp_path):
    model = MODELS[name]()
    expected = [greedy(model, prompt, 6) for prompt in PROMPTS]
    predictor = nd.Predictor(reloaded(model, tmp_path) if loaded else model)
    assert predictor.generate(PROMPTS, max_new_tokens=6).tolist() == expected
    assert predictor.generate(PROMPTS[0], max_new_tokens=6).tolist() == expected[0]


def test_padding_is_never_read():
    model, padded = Gpt(), np.full((3, 12), -1, np.int32)
    for row, prompt in zip(padded, PROMPTS, strict=True):
        row[: len(prompt)] = prompt
    new = nd.Predictor(model).generate(padded, max_new_tokens=4, lengths=[5, 1, 11])
    assert new.dtype == np.int64
    assert new.tolist() == [greedy(model, prompt, 4) for prompt in PROMPTS]


def test_a_long_prompt_goes_in_pieces_beside_a_short_one():
    model = Gpt(1200, rotary=True).astype("float64")
    prompts = [some_ids(1197).tolist(), [3, 4]]
    new = nd.Predictor(model).generate(prompts, max_new_tokens=4)
    assert new.tolist() == [greedy(model, prompt, 4) for prompt in prompts]


def test_a_file_gets_its_attention_mask_and_no_more_tokens_at_once_than_it_takes(tmp_path):
    model, path, ids = Gpt(), tmp_path / "model.ndnet", some_ids(2, 3)
    ranges = {"axis1": (1, 4)}
    nd.save(model, path, example=(ids, np.ones_like(ids)), dynamic_axes=(0, 1), axis_ranges=ranges)
    new = nd.Predictor(nd.load(path)).generate(PROMPTS, max_new_tokens=4)
    assert new.tolist() == [greedy(model, prompt, 4) for prompt in PROMPTS]


@pytest.mark.parametrize(
    ("mix", "reason"),
    [
        (lambda m, x: x + m.layer(x + m.tokens(nd.arange(x.shape[1]))), "positions of its own"),
        (lambda m, x: x + m.layer(x) * float(x.max() > 0), "cannot be traced"),
    ],
)
def test_a_model_that_cannot_use_its_cache_warns_and_gives_the_right_ids(mix, reason):
    model = Around(mix, layer=nn.CausalSelfAttention(WIDTH, 2, max_length=20))
    with pytest.warns(UserWarning, match=f"cannot use its KV cache.*{reason}"):
        new = nd.Predictor(model).generate(PROMPTS, max_new_tokens=3)
    assert new.tolist() == [greedy(model, prompt, 3) for prompt in PROMPTS]


def test_a_row_ends_with_its_stop_id_and_repeats_it():
    class Counts(Gpt):
        """Gives the next id, so that the rows differ whatever the weights are."""

        def forward(self, ids):
            is_next = (ids[..., None] + 1) % VOCABULARY == nd.arange(VOCABULARY)
            return nd.where(is_next, 1e6, super().forward(ids))

    model = Counts()
    rows = [greedy(model, prompt, 8) for prompt in PROMPTS]
    stop = {rows[0][0], rows[1][4], rows[2][2]}
    ended = [row[: [token in stop for token in row].index(True) + 1] for row in rows]
    width = max(map(len, ended))
    assert width > 1
    predictor = nd.Predictor(model)
    new = predictor.generate(PROMPTS, max_new_tokens=2**31 - 1, stop=stop)
    assert new.tolist() == [row + row[-1:] * (width - len(row)) for row in ended]
    tokens = list(predictor.stream(PROMPTS, max_new_tokens=8, stop=iter(stop)))
    assert [[token.id for token in tokens if token.row == row] for row in range(3)] == ended
    assert predictor.generate(PROMPTS[0], max_new_tokens=8, stop=rows[0][0]).tolist() == ended[0]


def test_the_models_whole_length_is_used_and_no_more():
    model = Gpt(13)
    predictor, expected = nd.Predictor(model), greedy(model, PROMPTS[2], 3)
    assert predictor.generate(PROMPTS, max_new_tokens=3)[2].tolist() == expected
    message = "max_length is 13, so at most 3 new ids can follow a prompt of 11"
    with pytest.raises(ValueError, match=message):
        predictor.stream(PROMPTS, max_new_tokens=4)
    tokens = predictor.stream(PROMPTS[2], max_new_tokens=4, stop=VOCABULARY)
    assert [next(tokens).id for _ in range(3)] == expected
    with pytest.raises(ValueError, match=message):
        next(tokens)
    with pytest.raises(ValueError, match="max_length is 13, but a prompt has 14 ids"):
        predictor.generate(some_ids(14), max_new_tokens=1)


@pytest.mark.parametrize(
    ("temperature", "top_k", "top_p"),
    [(1, None, None), (0.5, 4, None), (2, None, 0.7), (1.5, 6, 0.8), (1, 100, 1), (1, 1, None)],
)
def test_draws_have_the_distribution_of_hugging_faces_filters(temperature, top_k, top_p):
    logits = np.random.default_rng(3).normal(size=12) * 1.5
    logits[5] = -np.inf
    scores = torch.tensor(logits[None] / temperature)
    scores = TopKLogitsWarper(top_k)(None, scores) if top_k else scores
    scores = TopPLogitsWarper(top_p)(None, scores) if top_p else scores
    expected = scores.softmax(-1)[0].numpy()
    options = {"temperature": temperature, "top_k": top_k, "top_p": top_p, "seed": 1}
    new = nd.Predictor(Fixed(logits)).generate(
        np.zeros((200, 1), int), max_new_tokens=200, **options
    )
    shares = np.bincount(new.ravel(), minlength=12) / new.size
    assert ((shares > 0) == (expected > 0)).all()
    assert (np.abs(shares - expected) <= 4 * np.sqrt(expected * (1 - expected) / new.size)).all()


def test_of_equal_logits_the_lower_ids_are_kept():
    predictor = nd.Predictor(Fixed([0, 1, 1, 1, 1]))
    assert predictor.generate([0], max_new_tokens=1).tolist() == [1]
    for cut in ({"top_k": 2}, {"top_p": 0.4}):
        assert set(predictor.generate([0], max_new_tokens=50, temperature=1, **cut)) == {1, 2}


def test_a_seed_repeats_the_draws():
    predictor = nd.Predictor(Gpt())

    def draw(prompts=PROMPTS, **options):
        return predictor.generate(prompts, max_new_tokens=9, temperature=4, **options).tolist()

    assert draw(seed=5) == draw(seed=5) != draw(seed=6)
    assert draw(PROMPTS[0], seed=5) == draw(seed=5)[0]
    first, second = draw([PROMPTS[0]] * 2, seed=5)
    assert first != second
    nd.seed(1)
    first, second = draw(), draw()
    nd.seed(1)
    assert draw() == first != second


def test_nothing_to_generate_gives_an_empty_array():
    predictor = nd.Predictor(Gpt())
    assert predictor.generate(PROMPTS, max_new_tokens=0).shape == (3, 0)
    assert predictor.generate(np.zeros((0, 4), int), max_new_tokens=2).shape == (0, 0)


def test_ctrl_c_ends_a_generation(request):
    # A background job starts with the signal ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous))
    predictor = nd.Predictor(recurrent(True))
    expected = predictor.generate([1], max_new_tokens=3).tolist()
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        predictor.generate([1], max_new_tokens=10**9)
    assert predictor.generate([1], max_new_tokens=3).tolist() == expected


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"ids": []}, ValueError, "at least one id"),
        ({"ids": [[1], []]}, ValueError, "row 1 has 0"),
        ({"ids": [[[1]]]}, ValueError, r"shape \(time,\) or \(batch, time\)"),
        ({"ids": [1.5]}, TypeError, "ids must be integers"),
        ({"ids": [VOCABULARY]}, (ValueError, IndexError), str(VOCABULARY)),
        ({"ids": PROMPTS, "lengths": [1, 1, 1]}, ValueError, "give no lengths"),
        ({"lengths": [3]}, ValueError, "from 1 to the 2 ids"),
        ({"lengths": [1, 1]}, ValueError, "each of the 1 prompts"),
        ({"max_new_tokens": -1}, ValueError, "max_new_tokens must not be negative"),
        ({"temperature": float("nan")}, ValueError, "temperature must be"),
        ({"top_k": 0}, ValueError, "top_k must be positive"),
        ({"top_p": 1.5}, ValueError, "top_p must be"),
        ({"stop": "."}, TypeError, "stop"),
        ({"stop": [[1, 2]]}, TypeError, "stop"),
    ],
)
def test_a_bad_request_is_named(changes, error, message):
    with pytest.raises(error, match=message):
        nd.Predictor(Fixed([0]) if "ids" not in changes else Gpt()).generate(
            **{"ids": [1, 2], "max_new_tokens": 2, **changes}
        )


def test_a_model_that_gives_no_usable_logits_is_named():
    with pytest.raises(RuntimeError, match="largest logit for row 0 is NaN"):
        nd.Predictor(Fixed([0, np.nan])).generate([0], max_new_tokens=1)
    with pytest.raises(ValueError, match="must give logits of shape"):
        nd.Predictor(nn.Identity()).generate([0], max_new_tokens=1)
