"""The models behind the named fixtures. Each function gives one, and how to save it."""

import math
import tempfile
from pathlib import Path

import numpy as np

import ndnet as nd
import ndnet.onnx
from ndnet import nn
from ndnet.text import TextModel, Tokenizer
from support import dynamic_models
from support.houses import HOUSES, regressor
from support.narrow import FORMS
from support.onnx_graphs import floats, ints, model_of, node
from support.small_models import layer, mlp
from support.tables.checks import noise


def formulas():
    def forward(self, x):
        n, t = x.shape[:2]
        rows = self.dense(x).reshape(n * t, 2)[: t // 2 + 1]
        return rows * t**0.5 + 1 / n

    axes = {"x": {0: "batch", 1: "time"}}
    return layer(forward, dense=nn.Dense(3, 2)), {"example": noise((2, 3, 3)), "dynamic_axes": axes}


def members():
    def forward(self, x):
        h = self.embed(x) * np.linspace(1, 2, 3, dtype=np.float32) + self.shift
        return self.tied(self.again(self.frozen(self.shared(h))))

    shared, tied = nn.Dense(3, 3), nn.Dense(3, 3)
    frozen = nn.Sequential(nn.Dense(3, 3), nn.BatchNorm(3))
    frozen.trainable, tied.weight = False, shared.weight
    model = layer(
        forward, body=mlp(), shared=shared, again=shared, tied=tied, frozen=frozen,
        shift=nn.Buffer(noise(3)),
    )  # fmt: skip
    type(model).embed = lambda self, x: self.body(x)
    x = noise((5, 4))
    return model, {"example": x, "methods": {"embed": x}}


def training_graph():
    def forward(self, x):
        y = self.main(x)
        return y + self.auxiliary(x) if self.training else y

    return layer(forward, main=mlp(), auxiliary=nn.Dense(4, 3)), {"example": noise((5, 4))}


def special_numbers():
    def forward(self, x):
        y = self.dense(x)
        nans = [nd.isnan(nd.full_like(y, value)) for value in (np.nan, -np.nan)]
        sign = nd.copysign(nd.ones_like(y), nd.full_like(y, -0.0))
        return nd.where(nans[0] & nans[1], nd.maximum(nd.minimum(y, np.inf), -np.inf), 0) + sign

    return layer(forward, dense=nn.Dense(3, 2)).astype(np.float64), {"example": noise((2, 3))}


def carried_state():
    model = nn.Sequential(nn.LSTM(2, 3, 2, stateful=True), nn.GRU(3, 2, stateful=True))
    return model, {"example": noise((2, 3, 2)), "dynamic_axes": (0, 1)}


def seq2seq():
    model = nn.Seq2Seq(
        nn.Sequential(nn.Embedding(5, 2), nn.LSTM(2, 3)),
        nn.Sequential(nn.Embedding(5, 2), nn.LSTM(2, 3), nn.Dense(3, 5)),
    )
    example = np.array([[1, 2, 3], [4, 0, 0]]), np.array([[0, 3], [0, 4]]), np.array([3, 1])
    return model, {"example": example, "dynamic_axes": (0, 1)}


def control_flow():
    def forward(self, x):
        n, t = x.shape[:2]

        def step(i, h):
            h = self.cell(h) + nd.take(x, i, axis=1) / t
            return i + 1, nd.cond(i % 2 == 0, self.norm, nd.tanh, (h,))

        def over_time():
            return nd.while_loop(lambda i, _: i < t, step, (0, x[:, 0]))[1], self.cell.bias

        h, bias = nd.cond(x.sum() > -99, over_time, lambda: (self.gru(x)[:, -1], x[0, 0]))
        return nd.while_loop(
            lambda y: abs(y).max() > 0.5, lambda y: y / 2, h + bias, max_iterations=n
        )

    norm = nn.Sequential(nn.BatchNorm(3), nn.Dropout(0.25))
    model = layer(forward, cell=nn.Dense(3, 3), norm=norm, gru=nn.GRU(3, 3))
    axes = {"x": {0: "batch", 1: "time"}}
    return model, {"example": noise((4, 3, 3)), "dynamic_axes": axes}


def buffer_writes():
    def forward(self, x):
        if self.training:
            self.mean[...] = 0.9 * self.mean + 0.1 * x.mean(0)
        self.calls[1:] += 1
        return self.dense(x - self.mean) * self.calls

    buffers = {"mean": nn.Buffer(noise(3)), "calls": nn.Buffer(np.ones(2))}
    return layer(forward, dense=nn.Dense(3, 2), **buffers), {"example": noise((4, 3))}


def derivatives():
    rounded = nd.custom_gradient(
        lambda x, step: nd.round(x / step) * step, lambda g, x, step: (g / x.shape[0], None)
    )

    def forward(self, x):
        x = nd.asarray(x, requires_grad=True)
        y = nn.gelu(self.dense(x))
        slope, weight = nd.grad(y.sum(), [x, self.dense.weight], create_graph=True)
        (fixed,) = nd.grad(y, x, y, materialize_grads=True)
        return slope * fixed + weight.mean(0) + rounded(y, self.step)

    model = layer(forward, dense=nn.Dense(3, 3), step=nn.Buffer(np.full(3, 0.25)))
    return model, {"example": noise((4, 3))}


def adapters():
    def forward(self, ids):
        return self.head(self.encoder(self.embed(ids), is_causal=True))

    embed, head = nn.Embedding(5, 4), nn.Dense(4, 5)
    head.weight = embed.weight
    encoder = nn.TransformerEncoderLayer(4, 2, 3, dropout=0)
    model = layer(forward, embed=embed, encoder=encoder, head=head)
    nn.add_lora(model, ["head", "self_attn"], rank=2, alpha=1)
    for name, parameter in model.named_parameters():
        if name.endswith("lora.B"):
            nn.init.glorot_normal(parameter)
    return model, {"example": np.array([[1, 2, 3], [4, 0, 0]]), "dynamic_axes": (0, 1)}


def kv_cache():
    attention = nn.CausalSelfAttention(4, 2, max_length=8, num_kv_heads=1, rotary=True)
    model = nn.Sequential(nn.Embedding(5, 4), nn.PositionEmbedding(8, 4), attention, nn.Dense(4, 5))
    return model, {"example": np.array([[1, 2, 3], [4, 0, 0]]), "dynamic_axes": (0, 1)}


def arithmetic():
    def forward(self, x):
        n, t = x.shape[:2]
        y = self.dense(x)[:, : t - t % 2 + 1] / min(t, 6) / max(t, 7)
        return y * (math.floor(t * 0.3) + t // n) + (t / 2 + 0.25 if t == 3 else -t % 8)

    axes = {"x": {0: "batch", 1: "time"}}
    return layer(forward, dense=nn.Dense(3, 2)), {"example": noise((2, 5, 3)), "dynamic_axes": axes}


def maximum():
    model = layer(lambda self, x: self.dense(x) / max(x.shape[0], 3), dense=nn.Dense(3, 2))
    return model, {"example": noise((2, 3))}


def limits():
    def forward(self, x):
        n, t = x.shape[:2]
        if n == 1 and t > 20:
            raise ValueError("Too long for one row.")
        return self.dense(x) + self.positions[:t]

    model = layer(forward, dense=nn.Dense(3, 2), positions=nn.Parameter(noise((32, 2))))
    options = {"dynamic_axes": {"x": {0: "batch", 1: "time"}}, "axis_ranges": {"time": (2, None)}}
    return model, {"example": noise((2, 5, 3)), **options}


def text():
    """A loaded model keeps its text part when it is saved again."""

    def forward(self, input_ids, attention_mask):
        return self.dense((self.embed(input_ids) * attention_mask[..., None]).sum(1))

    model = layer(forward, embed=nn.Embedding(7, 3), dense=nn.Dense(3, 2))
    with tempfile.TemporaryDirectory() as folder:
        vocabulary, path = Path(folder, "vocab.txt"), Path(folder, "text.ndnet")
        vocabulary.write_text("[UNK]\n[PAD]\n[CLS]\n[SEP]\nsun\n##set\n猫\n", encoding="utf-8")
        options = {"pooling": "max", "normalize": False, "max_length": 5, "multi_label": True}
        TextModel(model, Tokenizer.load(vocabulary), labels=["sky", "猫"], **options).save(path)
        return nd.load(path), {}


def table():
    return regressor(), {"example": HOUSES}


def by_hand(write, *example):
    with tempfile.TemporaryDirectory() as folder:
        return nd.load(write(Path(folder, "model.ndnet"))), {"example": example}


def branch():
    return by_hand(dynamic_models.two_rates, noise((3, 4)), np.array(16000))


def dynamic_shapes():
    return by_hand(dynamic_models.counted, noise((6, 4)))


def narrow(form):
    """Rows of two blocks, the second short. Signs lose nothing when a product rounds its input."""

    def forward(self, ids):
        rows = self.embed(ids)
        signs = nd.sign(rows) * self.gain
        patches = self.conv(signs.reshape(ids.shape[0], 7, 2, 3)).reshape(ids.shape[0], 3)
        return nd.concat([rows, self.head(signs) / 8, signs @ self.right, patches], axis=1)

    def make():
        embed, head = nn.Embedding(19, 42), nn.Dense(42, 19)
        head.weight = embed.weight
        own = {"right": nn.Parameter(noise((42, 5)) / 4), "gain": nn.Parameter(np.ones(()) / 2)}
        model = layer(forward, embed=embed, head=head, conv=nn.Conv2D(7, 3, (2, 3)), **own)
        ids = np.array([1, 18, 0, 16])
        return nd.quantize(model, form, example=ids), {"example": ids}

    make.__name__ = f"narrow_{form}"
    return make


def narrow_int8_zero_points():
    """Only an import has zero points: here one for each output, and one for each block of 16."""
    rng = np.random.default_rng(0)
    conv = {
        "conv.weight_quantized": rng.integers(0, 256, (19, 3, 2), np.uint8),
        "conv.scales": np.linspace(0.001, 0.003, 19, dtype="f"),
        "conv.zeros": rng.integers(0, 256, 19, np.uint8),
    }
    fc = {
        "fc.weight_quantized": rng.integers(-128, 128, (38, 5), np.int8),
        "fc.scales": rng.uniform(0.001, 0.003, (3, 5)).astype("f"),
        "fc.zeros": rng.integers(-128, 128, (3, 5), np.int8),
    }
    nodes = [
        node("DequantizeLinear", list(conv), ["filters"], axis=0),
        node("Conv", ["x", "filters", "conv.bias"], ["features"]),
        node("Flatten", ["features"], ["rows"]),
        node("DequantizeLinear", list(fc), ["matrix"], axis=0, block_size=16),
        node("MatMul", ["rows", "matrix"], ["y"]),
    ]
    proto = model_of(nodes, {"x": ["batch", 3, 3]}, conv | fc | {"conv.bias": floats(19)}, opset=21)
    return nd.onnx.load(proto), {"example": floats(2, 3, 3)}


def narrow_int4_zero_points():
    """Rows of three blocks, the last short."""
    rng = np.random.default_rng(0)
    tensors = {
        "fc.weight_Q4": rng.integers(0, 256, (19, 3, 8), np.uint8),
        "scales": rng.uniform(0.01, 0.03, 19 * 3).astype("f"),
        "zeros": rng.integers(0, 256, 19 * 2, np.uint8),
    }
    settings = {"K": 42, "N": 19, "bits": 4, "block_size": 16, "domain": "com.microsoft"}
    nodes = [
        node("MatMulNBits", ["x", *tensors], ["product"], **settings),
        node("Add", ["product", "fc.bias"], ["y"]),
    ]
    proto = model_of(nodes, {"x": ["batch", 42]}, tensors | {"fc.bias": floats(19)})
    proto.opset_import.add(domain="com.microsoft", version=1)
    return nd.onnx.load(proto), {"example": floats(2, 42)}


def sampling():
    """Only an import has `weighted_take`, and a `resize2d` in float32."""
    nodes = [
        node("Conv", ["x", "conv.weight"], ["features"]),
        node("Resize", ["features", "", "scales"], ["resized"], mode="linear"),
        node("RoiAlign", ["resized", "boxes", "images"], ["y"], sampling_ratio=2, output_width=2),
    ]
    tensors = {"conv.weight": floats(2, 1, 2, 2), "scales": np.array([1, 1, 0.7, 1.3], "f")}
    tensors |= {"boxes": np.array([[0, 1, 3.5, 4], [-2, 2, 6, 9]], "f"), "images": ints(0, 0)}
    model = nd.onnx.load(model_of(nodes, {"x": [1, 1, 11, 5]}, tensors))
    return model, {"example": floats(1, 1, 11, 5), "dynamic_axes": ()}


def integer_products():
    """Only an imported model has these."""
    rng = np.random.default_rng(0)
    tensors = {
        "filters": rng.integers(0, 256, (3, 2, 2), np.uint8), "middle": np.uint8(120),
        "matrix": rng.integers(-128, 128, (4, 5), np.int8), "fc.bias": floats(5),
        "unit": np.float32(2**-15),
    }  # fmt: skip
    nodes = [
        node("DynamicQuantizeLinear", ["x"], ["codes", "", "zero"]),
        node("ConvInteger", ["codes", "filters", "zero", "middle"], ["window"], pads=[0, 1]),
        node("MatMulInteger", ["codes", "matrix", "zero"], ["product"]),
        node("ReduceSum", ["window"], ["total"]),
        node("Add", ["product", "total"], ["sums"]),
        node("DequantizeLinear", ["sums", "unit"], ["scaled"]),
        node("Add", ["scaled", "fc.bias"], ["y"]),
    ]
    return nd.onnx.load(model_of(nodes, {"x": ["batch", 2, 4]}, tensors)), {
        "example": noise((2, 2, 4))
    }


def optional_inputs():
    nodes = [node("MatMul", ["x", "weight"], ["a"]), node("Add", ["a", "bias"], ["y"])]
    tensors = {"weight": floats(3, 2), "bias": floats(2)}
    return nd.onnx.load(model_of(nodes, {"x": ["n", 3], "bias": [2]}, tensors)), {}


MODELS = [formulas, members, training_graph, special_numbers, carried_state, seq2seq, control_flow]
MODELS += [buffer_writes, arithmetic, maximum, limits, text]
MODELS += [derivatives, adapters, table, kv_cache]
MODELS += [branch, dynamic_shapes, sampling, integer_products, optional_inputs]
MODELS += [narrow(form) for form in FORMS]
MODELS += [narrow_int8_zero_points, narrow_int4_zero_points]
