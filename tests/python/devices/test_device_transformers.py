"""Transformer layers, their norms and LoRA give on a device what the CPU gives."""

from functools import partial

import numpy as np
import pytest

import ndnet as nd
from ndnet import nn, optim
from support.peers import randomize
from support.tables.checks import noise
from support.tables.on_device import compare, computed, predicted, stepped
from support.tables.second_order import Slope

X, MEMORY = noise((3, 5, 8), np.float32), noise((3, 7, 8), np.float32, seed=3)
LENGTHS = np.array([3, 7, 1])


class Translator(nn.Layer):
    def __init__(self):
        self.encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 12, 0.25), 1)
        self.decoder = nn.TransformerDecoderLayer(8, 2, 12, 0.0, "gelu", norm_first=True)
        self.pool = nn.MultiheadAttention(8, 2, add_bias_kv=True, add_zero_attn=True)

    def forward(self, target, source, lengths):
        memory = self.encoder(source, lengths=lengths)
        y = self.decoder(target, memory, tgt_is_causal=True, memory_lengths=lengths)
        return self.pool(nn.rotary_embedding(y, width=4), memory, is_causal=True, lengths=lengths)


def translator():
    return randomize(Translator())


def adapted():
    return randomize(
        nn.add_lora(Translator(), ["self_attn", "pool.in_proj_weight"], rank=2, alpha=2)
    )


class Norms(nn.Layer):
    """Side by side: in a chain each would undo the scale before it, whose gradient then cancels."""

    def __init__(self):
        self.group, self.rms = nn.GroupNorm(2, 4), nn.RMSNorm(6)
        self.instance = nn.InstanceNorm(4, affine=True, track_running_stats=True)

    def forward(self, x):
        return self.group(x) + self.instance(x) + self.rms(x)


def norms():
    return randomize(Norms())


def test_transformers_with_and_without_adapters(device):
    arrays = [X, MEMORY, LENGTHS]
    compare(partial(stepped, [(translator, arrays), (adapted, arrays)]), device)
    compare(partial(predicted, adapted(), arrays), device)


def test_norms_and_their_second_derivatives(device):
    arrays = [noise((2, 4, 6), np.float32)]
    compare(partial(stepped, [(norms, arrays), (lambda: Slope(norms()), arrays)]), device)
    compare(partial(predicted, norms(), arrays), device)


@pytest.mark.parametrize("accumulate", [1, 2])
def test_training_goes_on_through_a_passing_hook(device, accumulate):
    def weights(device):
        model = randomize(nn.Dense(8, 8))
        optimizer = optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
        trainer = nd.Trainer(model, nn.mse_loss, optimizer, device=device)
        fit = partial(
            trainer.fit, X, X, epochs=1, batch_size=1, shuffle=False, accumulate=accumulate
        )
        trainer.step(X, X)
        with model.register_forward_hook(lambda _, __, y: y * 2):
            with pytest.warns(RuntimeWarning, match="forward hook"):
                trainer.step(X, X)
            fit()
        trainer.step(X, X)
        fit()
        return np.array(model.weight)

    np.testing.assert_allclose(weights(device), weights("cpu"), atol=1e-5)


def test_arrays_on_a_device(device):
    def normalized(x, weight):
        return nn.rotary_embedding(nn.rms_norm(nn.group_norm(x, 5, weight), 8), interleaved=True)

    compare(partial(computed, normalized, [X, np.exp(X[0, :, 0])]), device)
