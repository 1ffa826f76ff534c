"""Small models from ids to logits, and generation written out plainly as their reference."""

import numpy as np

import ndnet as nd
from ndnet import nn

VOCABULARY, WIDTH = 23, 16


class Block(nn.Layer):
    def __init__(self, max_length, **options):
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH), nn.RMSNorm(WIDTH)
        self.attention = nn.CausalSelfAttention(WIDTH, 4, max_length=max_length, **options)
        self.mlp = nn.Sequential(nn.Dense(WIDTH, 24), nn.GELU(), nn.Dense(24, WIDTH))

    def forward(self, x, attention_mask=None):
        x = x + 4 * self.attention(self.norm1(x), attention_mask=attention_mask)
        return x + self.mlp(self.norm2(x))


class Gpt(nn.Layer):
    """Two blocks and a tied head, with learned positions or rotary ones."""

    def __init__(self, max_length=40, rotary=False):
        self.tokens = nn.Embedding(VOCABULARY, WIDTH)
        self.positions = nn.Identity() if rotary else nn.PositionEmbedding(max_length, WIDTH)
        options = {"rotary": True, "num_kv_heads": 2, "dropout": 0.1} if rotary else {}
        self.blocks = nn.LayerList([Block(max_length, **options) for _ in range(2)])
        self.mix = nn.Dense(WIDTH, WIDTH)

    def forward(self, ids, attention_mask=None):
        x = self.positions(self.tokens(ids))
        for block in self.blocks:
            x = block(x, attention_mask)
        return self.mix(x) @ self.tokens.weight.T


class Around(nn.Layer):
    """An embedding and a head around `mix(self, x)`, which may use the given layers."""

    def __init__(self, mix, **layers):
        self.tokens, self.head = nn.Embedding(VOCABULARY, WIDTH), nn.Dense(WIDTH, VOCABULARY)
        self.mix = mix
        for name, layer in layers.items():
            setattr(self, name, layer)

    def forward(self, ids):
        return self.head(self.mix(self, self.tokens(ids)))


def some_ids(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, VOCABULARY, shape)


def whole(model, *inputs):
    """The model's eager output for whole sequences."""
    with nd.no_grad():
        return np.array(model.eval().reset_state()(*inputs))


def greedy(model, prompt, count):
    ids = list(prompt)
    for _ in range(count):
        logits = whole(model, np.array([ids]))
        ids.append(int(logits.reshape(-1, VOCABULARY)[-1].argmax()))
    return ids[len(prompt) :]


def reloaded(model, folder, example=None):
    example = some_ids(2, 5) if example is None else example
    nd.save(model, folder / "model.ndnet", example=example, dynamic_axes=(0, 1))
    return nd.load(folder / "model.ndnet")
