"""Multi-head attention and the transformer layers against PyTorch's."""

import copy
import pickle

import numpy as np
import pytest
import torch
import torch.nn.attention

import ndnet as nd
from ndnet import nn
from support.onnx_exports import Exported
from support.peers import (
    WithOptions,
    as_torch,
    assert_matches,
    assert_second_derivatives_match,
    pair,
    randomize,
)
from support.tables.checks import DTYPES, assert_close, assert_same, noise, state_of

T = torch.nn
BATCH, QUERIES, KEYS, WIDTH, HEADS = 3, 5, 7, 8, 2
X, MEMORY = noise((BATCH, QUERIES, WIDTH), seed=1), noise((BATCH, KEYS, WIDTH), seed=2)
LENGTHS, MEMORY_LENGTHS = np.array([5, 2, 4]), np.array([3, 7, 1])
PADDING, MEMORY_PADDING = (
    np.arange(QUERIES) >= LENGTHS[:, None],
    np.arange(KEYS) >= MEMORY_LENGTHS[:, None],
)
FUTURE = np.triu(np.ones((QUERIES, KEYS), bool), 1)
OWN_FUTURE = FUTURE[:, :QUERIES]
HIDDEN = (noise((BATCH * HEADS, QUERIES, KEYS)) > 0.3) & (np.arange(KEYS) > 0)


def additive(mask):
    return np.where(mask, -np.inf, 0)


def both(name, *args, dtype=np.float64, **options):
    ours, theirs = getattr(nn, name), getattr(T, name)
    return pair(ours(*args, **options), theirs(*args, batch_first=True, **options), dtype)


def stacks(name, norm=True, **options):
    layers = both(f"{name}Layer", WIDTH, HEADS, 12, 0.0, **options)
    extra = {"enable_nested_tensor": False} if name == "TransformerEncoder" else {}
    built = [
        getattr(library, name)(layer, 2, library.LayerNorm(WIDTH) if norm else None, **extra)
        for library, layer in zip((nn, T), layers, strict=True)
    ]
    return pair(*built)


# What NDNet is given, and what PyTorch is if that differs.
MASKS = {
    "none": ({}, None),
    "bool": ({"attn_mask": HIDDEN[0]}, None),
    "bool for each head": ({"attn_mask": HIDDEN, "key_padding_mask": MEMORY_PADDING}, None),
    "float": ({"attn_mask": noise(FUTURE.shape), "key_padding_mask": noise((BATCH, KEYS))}, None),
    "mixed": (
        {"attn_mask": noise(FUTURE.shape), "key_padding_mask": MEMORY_PADDING},
        {"attn_mask": noise(FUTURE.shape), "key_padding_mask": additive(MEMORY_PADDING)},
    ),
    "causal": ({"is_causal": True}, {"attn_mask": FUTURE}),
    "all at once": (
        {"is_causal": True, "lengths": MEMORY_LENGTHS, "attn_mask": HIDDEN},
        {"attn_mask": FUTURE | HIDDEN, "key_padding_mask": MEMORY_PADDING},
    ),
}


@pytest.mark.parametrize("appended", [{}, {"add_bias_kv": True, "add_zero_attn": True}], ids=str)
@pytest.mark.parametrize("masks", MASKS)
def test_attention_with_masks(masks, appended):
    layers = both("MultiheadAttention", WIDTH, HEADS, **appended)
    assert_matches(*layers, [X, MEMORY, MEMORY], *MASKS[masks])


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    "options",
    [
        {"kdim": 3, "vdim": 6},
        {"vdim": 4, "bias": False},
        {"add_bias_kv": True},
        {"add_zero_attn": True},
    ],
    ids=str,
)
def test_attention_with_options(options, dtype):
    layers = both("MultiheadAttention", WIDTH, HEADS, dtype=dtype, **options)
    key, value = (
        noise((BATCH, KEYS, options.get(n, WIDTH)), seed=ord(n[0])) for n in ("kdim", "vdim")
    )
    assert_matches(*layers, [X, key, value], {"key_padding_mask": MEMORY_PADDING}, dtype=dtype)


def test_self_attention_and_a_lone_sequence():
    assert_matches(*both("MultiheadAttention", WIDTH, HEADS), [X, X, X])
    masks = {"key_padding_mask": MEMORY_PADDING[0], "attn_mask": HIDDEN[:HEADS]}
    assert_matches(*both("MultiheadAttention", WIDTH, HEADS), [X[0], MEMORY[0], MEMORY[0]], masks)
    layer = nn.MultiheadAttention(WIDTH, HEADS)
    assert_close(layer(X), np.asarray(layer(X, X, X).detach()), np.float32)
    assert_same(layer(X, MEMORY).detach(), layer(X, MEMORY, MEMORY).detach())


def test_pytorchs_arguments_by_position():
    ours, theirs = both("MultiheadAttention", WIDTH, HEADS)
    arguments = X, X, X, PADDING, False, OWN_FUTURE, False, True
    assert_close(ours(*arguments), theirs(*map(as_torch, arguments))[0].detach())


def test_what_lies_past_the_lengths_reaches_no_other_position():
    encoder = stacks("TransformerEncoder")[0]
    spoiled = encoder(np.where(PADDING[..., None], np.nan, X), lengths=LENGTHS).detach()
    assert_close(spoiled[~PADDING], encoder(X, lengths=LENGTHS).detach()[~PADDING])


def test_a_query_that_sees_no_key_gives_the_bias():
    layer = randomize(nn.MultiheadAttention(WIDTH, HEADS))
    y = layer(X, key_padding_mask=np.ones((BATCH, QUERIES), bool))
    y.sum().backward()
    assert_same(y.detach(), np.broadcast_to(np.asarray(layer.out_proj.bias), y.shape))
    assert all(np.isfinite(np.asarray(p.grad)).all() for p in layer.parameters())


LAYER_OPTIONS = [
    {},
    {"norm_first": True, "activation": "gelu", "layer_norm_eps": 0.1},
    {"bias": False},
]


@pytest.mark.parametrize("options", LAYER_OPTIONS, ids=str)
def test_encoder_layer(options):
    layers = both("TransformerEncoderLayer", WIDTH, HEADS, 12, 0.0, **options)
    assert_matches(*layers, [X], {"src_mask": OWN_FUTURE, "src_key_padding_mask": PADDING})


@pytest.mark.parametrize("options", LAYER_OPTIONS, ids=str)
def test_decoder_layer(options):
    layers = both("TransformerDecoderLayer", WIDTH, HEADS, 12, 0.0, **options)
    masks = {"tgt_mask": OWN_FUTURE, "tgt_key_padding_mask": PADDING, "memory_mask": HIDDEN}
    assert_matches(*layers, [X, MEMORY], masks | {"memory_key_padding_mask": MEMORY_PADDING})


@pytest.mark.parametrize("norm", [True, False])
def test_encoder(norm):
    masks = {"mask": OWN_FUTURE, "src_key_padding_mask": PADDING}
    assert_matches(*stacks("TransformerEncoder", norm), [X], masks)
    given = {"is_causal": True, "lengths": LENGTHS}
    assert_matches(*stacks("TransformerEncoder", norm), [X], given, masks)


def test_second_derivatives_through_an_encoder():
    with T.attention.sdpa_kernel(T.attention.SDPBackend.MATH):
        assert_second_derivatives_match(*stacks("TransformerEncoder", activation="gelu"), X)


def test_decoder():
    given = {"tgt_is_causal": True, "memory_is_causal": True, "lengths": LENGTHS}
    masks = {"tgt_mask": OWN_FUTURE, "memory_mask": FUTURE, "tgt_key_padding_mask": PADDING}
    assert_matches(
        *stacks("TransformerDecoder"),
        [X, MEMORY],
        given | {"memory_lengths": MEMORY_LENGTHS},
        masks | {"memory_key_padding_mask": MEMORY_PADDING},
    )


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(nn.gelu, "gelu"), (nn.silu, T.functional.silu), (nn.ELU(0.5), T.ELU(0.5))],
    ids=["known function", "other function", "layer"],
)
def test_an_activation_may_be_a_function_or_a_layer(ours, theirs):
    model = nn.TransformerEncoder(nn.TransformerEncoderLayer(WIDTH, HEADS, 12, 0.0, ours), 2)
    layer = T.TransformerEncoderLayer(WIDTH, HEADS, 12, 0.0, theirs, batch_first=True)
    assert_matches(*pair(model, T.TransformerEncoder(layer, 2, enable_nested_tensor=False)), [X])


class Halved(nn.TransformerEncoderLayer):
    def forward(self, x, **masks):
        return super().forward(x, **masks) / 2


class Wrapped(nn.MultiheadAttention):
    def forward(self, q, k, v, **masks):
        return super().forward(q, k, v, **masks)


def test_layers_written_in_python_get_the_masks():
    layer = Halved(WIDTH, HEADS, 12, 0.0)
    plain = nn.TransformerEncoderLayer(WIDTH, HEADS, 12, 0.0)
    layer.self_attn = Wrapped(WIDTH, HEADS)
    plain.load_state_dict(randomize(layer).state_dict())
    masks = {"is_causal": True, "lengths": LENGTHS}
    expected = plain(plain(X, **masks) / 2, **masks) / 2
    assert_close(nn.TransformerEncoder(layer, 2)(X, **masks), expected.detach(), np.float32)
    with pytest.raises(ValueError, match="Dense takes only arrays, and no 'is_causal'"):
        nn.TransformerEncoder(nn.Dense(WIDTH, WIDTH), 1)(X, is_causal=True)


def test_copies_start_equal_and_are_separate():
    layer = nn.TransformerEncoderLayer(WIDTH, HEADS, 12)
    model = nn.TransformerEncoder(layer, 3, nn.RMSNorm(WIDTH)).eval()
    assert (model.num_layers, len(model.parameters())) == (3, 3 * len(layer.parameters()) + 1)
    np.testing.assert_equal(state_of(model.layers[2]), state_of(layer))
    randomize(model).layers[1].norm_first = True
    for twin in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert repr(twin) == repr(model)
        assert_same(twin(X).detach(), model(X).detach())


@pytest.mark.parametrize("bias", [True, False])
def test_a_copy_makes_the_whole_layer_once(bias, monkeypatch):
    layer = randomize(nn.TransformerDecoderLayer(WIDTH, HEADS, 12, 0.25, bias=bias)).eval()
    call, made = nn._copying.call, []
    monkeypatch.setattr(nn._copying, "call", lambda *args: made.append(args[0]) or call(*args))
    twin = copy.deepcopy(layer)
    assert made.count("TransformerDecoderLayer.new") == 1
    assert repr(twin) == repr(layer)
    assert_same(twin(X, MEMORY).detach(), layer(X, MEMORY).detach())


def test_initial_values_are_distributed_as_in_pytorch():
    for options in ({"add_bias_kv": True}, {"kdim": 50}):
        ours = state_of(nn.MultiheadAttention(600, 2, **options))
        for name, value in T.MultiheadAttention(600, 2, **options).state_dict().items():
            assert ours[name].std() == pytest.approx(value.std().item(), rel=0.15), name


def test_dropout_acts_only_in_training(tmp_path):
    layer = randomize(nn.MultiheadAttention(WIDTH, HEADS, dropout=0.5))
    nd.save(layer, tmp_path / "model", example=X)
    expected = np.asarray(layer.eval()(X).detach())
    for model in (layer, nd.load(tmp_path / "model")):
        assert_same(model.eval()(X).detach(), expected)
        assert np.abs(np.asarray(model.train()(X).detach()) - expected).max() > 0.01


class Translator(nn.Layer):
    def __init__(self):
        self.encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(WIDTH, HEADS, 12), 1)
        self.decoder = nn.TransformerDecoder(nn.TransformerDecoderLayer(WIDTH, HEADS, 12), 1)
        self.pool = nn.MultiheadAttention(WIDTH, HEADS, add_bias_kv=True, add_zero_attn=True)

    def forward(self, target, source, lengths):
        memory = self.encoder(source, lengths=lengths)
        y = self.decoder(target, memory, tgt_is_causal=True, memory_lengths=lengths)
        return self.pool(y, memory, memory, is_causal=True, lengths=lengths)


def test_a_file_serves_other_sizes(tmp_path):
    model = randomize(Translator().astype(np.float64)).eval()
    axes = {"target": {0: "batch", 1: "t"}, "source": {0: "batch", 1: "s"}, "lengths": {0: "batch"}}
    nd.save(model, tmp_path / "model", example=(X, MEMORY, MEMORY_LENGTHS), dynamic_axes=axes)
    loaded = nd.load(tmp_path / "model")
    for batch, steps, keys in [(1, 1, 1), (2, 9, 4)]:
        inputs = noise((batch, steps, WIDTH)), noise((batch, keys, WIDTH)), np.arange(batch) + 1
        assert_close(nd.Predictor(loaded)(*inputs), model(*inputs).detach())
    floats = [x.astype(np.float32) for x in inputs[:2]]
    Exported(loaded.astype(np.float32), tmp_path).check(*floats, inputs[2])


def test_lengths_come_last_by_position(tmp_path):
    encoder = stacks("TransformerEncoder")[0]
    expected = encoder(X, lengths=LENGTHS).detach()
    nd.save(encoder, tmp_path / "model", example=(X, LENGTHS))
    predictor = nd.Predictor(nd.load(tmp_path / "model"))
    assert [signature.name for signature in predictor.inputs] == ["src", "lengths"]
    assert_close(predictor(X, LENGTHS), expected)
    assert_close(nd.Predictor(encoder)(X, src_key_padding_mask=PADDING), expected)
    model = nn.Sequential(nn.Identity(), encoder, nn.RecurrentMean())
    assert_close(model(X, LENGTHS), nn.RecurrentMean()(expected, LENGTHS))


@pytest.mark.parametrize(
    ("name", "sequences"),
    [("MultiheadAttention", 1), ("MultiheadAttention", 3), ("TransformerEncoderLayer", 1),
     ("TransformerDecoderLayer", 2)],
)  # fmt: skip
def test_a_direct_call_takes_the_lengths_by_position(name, sequences):
    layer, arrays = getattr(nn, name)(WIDTH, HEADS).eval(), [X] * sequences
    expected = layer(*arrays, lengths=LENGTHS).detach()
    for lengths in (LENGTHS, LENGTHS.tolist(), nd.asarray(LENGTHS)):
        assert_same(layer(*arrays, lengths).detach(), expected)


def test_a_lone_sequences_padding_mask_is_no_lengths():
    encoder = stacks("TransformerEncoder")[0]
    assert_close(encoder(X[1], None, PADDING[1]), encoder(X, LENGTHS).detach()[1])


def test_a_loaded_layer_with_masks_is_not_replaced_by_one_without(tmp_path):
    encoder = stacks("TransformerEncoder")[0]
    for options in ({"is_causal": True}, {"src_key_padding_mask": PADDING}):
        nd.save(WithOptions(encoder, **options), tmp_path / "model", example=X, dynamic_axes=[])
        loaded = nd.load(tmp_path / "model")
        with pytest.raises(ValueError, match="was called with masks"):
            loaded.replace("layer.layers.0", nn.TransformerEncoderLayer(WIDTH, HEADS))
        loaded.replace("layer.layers.0.linear1", nn.Dense(WIDTH, 12))


def test_a_loaded_layer_is_replaced_with_its_masks_or_where_it_had_none(tmp_path):
    encoder = stacks("TransformerEncoder")[0]
    first = encoder.layers[0]
    for options, successor in [
        ({}, first),
        ({"is_causal": True}, WithOptions(first, is_causal=True)),
    ]:
        nd.save(WithOptions(encoder, **options), tmp_path / "model", example=X)
        loaded = nd.load(tmp_path / "model").replace("layer.layers.0", successor)
        assert_close(loaded(X), encoder(X, **options).detach())


def attend(*arrays, **options):
    return nn.MultiheadAttention(WIDTH, HEADS)(*arrays, **options)


MISTAKES = {
    "embed_dim must be a positive multiple of num_heads": lambda: nn.MultiheadAttention(8, 3),
    "d_model must be a positive multiple of nhead": lambda: nn.TransformerDecoderLayer(8, 0),
    "kdim and vdim must be positive": lambda: nn.MultiheadAttention(8, 2, kdim=0),
    "dropout must be from 0 to 1": lambda: nn.TransformerEncoderLayer(8, 2, dropout=2),
    "'gleu' is not an activation": lambda: nn.TransformerEncoderLayer(8, 2, activation="gleu"),
    r"always \(batch, time, features\)": lambda: nn.MultiheadAttention(8, 2, batch_first=False),
    "num_layers must be from 1": lambda: nn.TransformerEncoder(nn.Identity(), 0),
    "returns the output alone": lambda: attend(X, X, X, need_weights=True),
    r"expected a key of shape \(batch, time, 8\)": lambda: attend(X, MEMORY[..., :4]),
    "one batch size, which comes first": lambda: attend(X.swapaxes(0, 1), MEMORY.swapaxes(0, 1)),
    r"\(queries, keys\) = \(5, 5\).* got \(5, 7\)": lambda: attend(X, attn_mask=FUTURE),
    r"\(batch, keys\) = \(3, 5\), got \(5, 3\)": lambda: attend(X, key_padding_mask=PADDING.T),
    "True hides a key.*pass mask == 0": lambda: attend(X, key_padding_mask=PADDING.astype(int)),
    "lengths.*6": lambda: attend(X, lengths=[5, 6, 1]),
    "'memory' is missing": lambda: nd.Predictor(nn.TransformerDecoderLayer(8, 2))(X),
    "is_causal is no input": lambda: nd.Predictor(nn.MultiheadAttention(8, 2))(X, is_causal=True),
    "expected inputs among": lambda: nd.Predictor(nn.MultiheadAttention(8, 2))(X, mask=FUTURE),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes(message):
    with pytest.raises((ValueError, TypeError), match=message):
        MISTAKES[message]()
