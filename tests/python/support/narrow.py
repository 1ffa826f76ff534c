"""What the tests of narrow weights share."""

import copy
import json

import numpy as np
from safetensors import safe_open

import ndnet as nd
from ndnet import nn
from ndnet._bridge import call

FORMS = ["float16", "bfloat16", "int8", "int4"]

# The relative error that a form's rounding stays under, for normal or uniform weights.
ROUNDING = {"float16": 5e-4, "bfloat16": 4e-3, "int8": 1e-2, "int4": 0.11}


def error(actual, expected):
    actual, expected = (np.asarray(x, np.float64) for x in (actual, expected))
    assert actual.shape == expected.shape
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def forms(model):
    """The form of each parameter that is held narrow, by name."""
    splits = {name: call("QuantizationFacade.Split", p) for name, p in model.named_parameters()}
    return {name: json.loads(split[0])[0]["form"] for name, split in splits.items() if split}


def widened(model, quantized):
    """A float copy of a model, with the numbers that its quantized twin holds."""
    twin = copy.deepcopy(model)
    twin.load_state_dict(quantized.state_dict())
    return twin


def listing(path):
    with safe_open(path, "np") as file:
        return json.loads(file.metadata()["ndnet.narrow"])


def decoded(path, about):
    """One weight of a file, read as docs/model-format.md says."""
    form, (rows, channels, *taps) = about["form"], about["shape"]
    with safe_open(path, "np") as file:

        def part(name):
            stored = file.get_tensor(f"__ndnet__.narrow.{about['parts']}.{name}")
            return stored.swapaxes(1, 2).reshape(-1, stored.shape[1], *stored.shape[3:])[:rows]

        codes = part("codes")
        scales = part("scales") if form.startswith("int") else None
        zero_points = part("zero_points") if about["zero_points"] else None
    if form == "int4":
        codes = np.concatenate([codes & 15, codes >> 4], axis=2)
    depth = channels * int(np.prod(taps))
    codes = np.ascontiguousarray(codes.reshape(rows, -1)[:, :depth])
    if form == "float16":
        values = codes.view(np.float16).astype(np.float32)
    elif form == "bfloat16":
        values = (codes.astype(np.uint32) << 16).view(np.float32)
    else:
        blocks = np.arange(depth) // (about["block"] or depth)
        middle = 128 if form == "int8" else 8
        zeros = middle if zero_points is None else zero_points[:, blocks]
        values = (codes.astype(np.float32) - zeros) * scales[:, blocks]
    values = np.moveaxis(values.reshape(rows, *taps, channels), -1, 1)
    return values.T if about["transposed"] else values


class Mixed(nn.Layer):
    """Its own parameters in each way that code uses a weight, and one that is none."""

    def __init__(self):
        def new(*shape):
            return nn.Parameter(nd.random.normal(size=shape) / 6)

        self.table, self.right, self.rows = new(20, 40), new(40, 48), new(48, 48)
        self.shift, self.dense = new(3, 48), nn.Dense(48, 5)

    def forward(self, ids):
        x = nd.tanh((self.table[ids] + nd.take(self.table, -ids, axis=0)) @ self.right)
        halves = [
            nn.linear(x, self.rows[:16]),
            x @ self.rows[16:35].T,
            nn.linear(x, self.rows[35:]),
        ]
        return self.dense(nd.concat(halves, axis=-1) + self.shift)
