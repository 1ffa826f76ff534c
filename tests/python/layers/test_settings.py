"""Each option of each constructor can be read, and can either be set with effect or raises."""

import copy
import inspect
import pickle

import numpy as np
import pytest
from numpy.testing import assert_equal

import ndnet as nd
from ndnet import nn, optim

RANDOM = np.random.default_rng(0)
ROWS, SIGNALS, IMAGES = (RANDOM.normal(0, 3, s) for s in [(5, 4), (2, 4, 4), (2, 4, 7, 7)])
VOLUMES = np.random.default_rng(1).normal(0, 3, (2, 4, 5, 7, 7))
IDS = np.array([[0, 1, 2], [2, 3, 1]])


class Fixed:
    """Another value, which must be refused."""

    def __init__(self, value):
        self.value = value


# No setting: a sublayer, parameter or buffer, which is replaced as any member is, or an argument
# that has no effect.
MEMBER = object()

WINDOW_1D = {"stride": 2, "padding": 1, "dilation": 2}
WINDOW_2D = {"stride": (2, 1), "padding": (1, 0), "dilation": (2, 1)}
WINDOW_3D = {"stride": (2, 1, 1), "padding": (1, 0, 1), "dilation": (2, 1, 1)}
CHANNELS = {"in_channels": Fixed(2), "out_channels": Fixed(2), "groups": Fixed(2), "bias": MEMBER}
CONV = {"in_channels": 4, "out_channels": 4, "kernel_size": 3}
SIZES = {"input_size": 4, "hidden_size": 3, "num_layers": 2}
RECURRENT = {
    **{name: Fixed(1) for name in SIZES},
    **{name: Fixed(True) for name in ("bidirectional", "stateful", "split_inputs")},
    **{name: Fixed(False) for name in ("bias", "batch_first")},
    "dropout": 0.5,
    "activation": "relu",
}
GATED = {**RECURRENT, "gate_activation": "hard_sigmoid"}
TRANSFORMER = (
    SIGNALS,
    {"d_model": 4, "nhead": 2, "dim_feedforward": 6},
    {name: Fixed(1) for name in ("d_model", "nhead", "dim_feedforward", "layer_norm_eps")}
    | {"activation": "gelu", "norm_first": True, "dropout": MEMBER}
    | {"batch_first": Fixed(False), "bias": Fixed(False)},
)
STACK = {"num_layers": Fixed(1), "norm": MEMBER}

# For each class: an input, the arguments that it is made with, and another value for each option.
LAYERS = {
    nn.AdaptiveAvgPool2D: (IMAGES, {"output_size": 3}, {"output_size": (None, 2)}),
    nn.AvgPool3D: (
        VOLUMES,
        {"kernel_size": 3, "stride": 3, "padding": (1, 0, 0)},
        {"kernel_size": (2, 3, 3), "stride": (2, 1, 3), "padding": "same", "ceil_mode": True}
        | {"count_include_pad": False},
    ),
    nn.AvgPool2D: (
        IMAGES,
        {"kernel_size": 3, "stride": 3, "padding": (1, 0)},
        {"kernel_size": (2, 3), "stride": (2, 1), "padding": "same", "ceil_mode": True}
        | {"count_include_pad": False},
    ),
    nn.BatchNorm: (ROWS, {"num_features": 4}, {"num_features": Fixed(3), "eps": 1, "momentum": 1}),
    nn.CausalSelfAttention: (
        SIGNALS,
        {"embed_dim": 4, "num_heads": 2, "max_length": 8, "num_kv_heads": 2},
        {name: Fixed(1) for name in ("embed_dim", "num_heads", "max_length", "num_kv_heads")}
        | {"rotary": Fixed(True), "rotary_base": Fixed(2), "bias": Fixed(False)}
        | {"dropout": Fixed(0.5)},
    ),
    nn.ClippedReLU: (ROWS, {}, {"slope": 0.5, "cut": 1}),
    nn.Conv1D: (
        SIGNALS,
        CONV | {"padding": 2},
        CHANNELS
        | WINDOW_1D
        | {"kernel_size": Fixed(1), "padding": "causal", "stateful": Fixed(True)},
    ),
    nn.Conv3D: (VOLUMES, CONV, CHANNELS | WINDOW_3D | {"kernel_size": Fixed(1)}),
    nn.Conv2D: (IMAGES, CONV, CHANNELS | WINDOW_2D | {"kernel_size": Fixed(1)}),
    nn.ConvTranspose2D: (
        IMAGES,
        CONV | {"stride": 2},
        CHANNELS | WINDOW_2D | {"kernel_size": Fixed(1), "output_padding": (1, 0)},
    ),
    nn.Dense: (
        ROWS,
        {"in_features": 4, "out_features": 3},
        {"in_features": Fixed(2), "out_features": Fixed(2), "bias": MEMBER, "activation": "relu"},
    ),
    nn.Dropout: (ROWS, {}, {"p": 0}),
    nn.ELU: (ROWS, {}, {"alpha": 2}),
    nn.Embedding: (
        IDS,
        {"num_embeddings": 4, "embedding_dim": 2},
        {"num_embeddings": Fixed(5), "embedding_dim": Fixed(3), "padding_idx": 2},
    ),
    nn.Flatten: (IMAGES, {}, {"start_dim": 2, "end_dim": 2}),
    nn.GELU: (ROWS, {}, {"approximate": "tanh"}),
    nn.GlobalAvgPool: (IMAGES, {}, {"keepdims": True}),
    nn.GroupNorm: (
        SIGNALS,
        {"num_groups": 2, "num_channels": 4},
        {"num_groups": Fixed(1), "num_channels": Fixed(2), "eps": 1, "affine": Fixed(False)},
    ),
    nn.GRU: (SIGNALS, SIZES, GATED | {"reset_after": False, "diagonal": Fixed(True)}),
    nn.HardSigmoid: (ROWS, {}, {"alpha": 0.2, "beta": 0.25}),
    nn.InstanceNorm: (
        SIGNALS,
        {"num_features": 4, "track_running_stats": True},
        {"num_features": Fixed(3), "eps": 1, "momentum": 1, "affine": Fixed(True)}
        | {"track_running_stats": Fixed(False)},
    ),
    nn.LayerDict: (None, {}, {"layers": MEMBER}),
    nn.LayerList: (None, {}, {"layers": MEMBER}),
    nn.LayerNorm: (
        ROWS,
        {"normalized_shape": 4},
        {"normalized_shape": Fixed(3), "eps": 1, "elementwise_affine": Fixed(False)}
        | {"bias": MEMBER},
    ),
    nn.LeakyReLU: (ROWS, {}, {"negative_slope": 0.5}),
    nn.LocalContrastNorm: (IMAGES, {"kernel": np.ones(3) / 3}, {"kernel": MEMBER, "eps": 1}),
    nn.LSTM: (SIGNALS, SIZES, GATED | {"peephole": Fixed(True)}),
    nn.MaxPool1D: (
        RANDOM.normal(size=(2, 3, 8)),
        {"kernel_size": 3, "stride": 3},
        WINDOW_1D | {"kernel_size": 2, "ceil_mode": True},
    ),
    nn.MaxPool3D: (
        VOLUMES,
        {"kernel_size": 2, "stride": 2},
        WINDOW_3D | {"kernel_size": (3, 2, 2), "ceil_mode": True},
    ),
    nn.MaxPool2D: (
        IMAGES,
        {"kernel_size": 3, "stride": 3},
        WINDOW_2D | {"kernel_size": (2, 3), "ceil_mode": True},
    ),
    nn.MultiheadAttention: (
        SIGNALS,
        {"embed_dim": 4, "num_heads": 2, "kdim": 4, "vdim": 4},
        {name: Fixed(1) for name in ("embed_dim", "num_heads", "kdim", "vdim")}
        | {"dropout": 0.5, "add_zero_attn": True, "add_bias_kv": Fixed(True)}
        | {"bias": Fixed(False), "batch_first": Fixed(False)},
    ),
    nn.PositionEmbedding: (
        SIGNALS,
        {"max_length": 8, "dim": 4},
        {"max_length": Fixed(9), "dim": Fixed(2)},
    ),
    nn.RecurrentLast: (SIGNALS, {}, {"every": 2, "bidirectional": Fixed(True)}),
    nn.Reshape: (ROWS, {"shape": (2, 2)}, {"shape": (4, 1)}),
    nn.RMSNorm: (
        ROWS,
        {"normalized_shape": 4, "eps": 0.1},
        {"normalized_shape": Fixed(3), "eps": 1, "elementwise_affine": Fixed(False)},
    ),
    nn.RNN: (SIGNALS, SIZES, RECURRENT | {"bptt_truncate": 0}),
    nn.SELU: (ROWS, {}, {"alpha": 1, "gamma": 2}),
    nn.Seq2Seq: (None, {}, {"encoder": MEMBER, "decoder": MEMBER}),
    nn.Softmax: (SIGNALS, {}, {"axis": 1, "dim": 1}),
    nn.Softplus: (ROWS, {}, {"beta": 2, "threshold": 1}),
    nn.Standardize: (None, {}, {"mean": MEMBER, "std": MEMBER}),
    nn.TableEncoder: (
        None,
        {"table": [{"x": 1}]},
        {"table": MEMBER, "categories": Fixed(["x"]), "embedding_dim": Fixed(2)}
        | {"min_frequency": Fixed(2), "max_categories": Fixed(2)},
    ),
    nn.TimeDistributed: (None, {}, {"layer": MEMBER}),
    nn.TransformerDecoder: (
        None,
        {"decoder_layer": nn.TransformerDecoderLayer(4, 2, 6), "num_layers": 2},
        STACK | {"decoder_layer": MEMBER},
    ),
    nn.TransformerDecoderLayer: TRANSFORMER,
    nn.TransformerEncoder: (
        None,
        {"encoder_layer": nn.TransformerEncoderLayer(4, 2, 6), "num_layers": 2},
        STACK | dict.fromkeys(("encoder_layer", "enable_nested_tensor", "mask_check"), MEMBER),
    ),
    nn.TransformerEncoderLayer: TRANSFORMER,
    nn.Upsample2D: (
        IMAGES,
        {"scale_factor": 2, "mode": "bilinear"},
        {"scale_factor": (3, 1), "mode": "nearest", "align_corners": True, "size": (3, 4)},
    ),
}

COMMON = {"params": Fixed([]), "lr": 0.05, "weight_decay": 0.5, "maximize": True}
COMMON |= {"clip_value": 0.01, "clip_norm": 0.01, "schedule": optim.Exponential(0.5, per="step")}
BETAS = {**COMMON, "betas": (0.5, 0.25), "eps": 1}
ADAM = {**BETAS, "amsgrad": True, "eps_uncorrected": True}
LIVELY = {"lr": 0.5, "betas": (0.9, 0.1), "eps": 0.1, "weight_decay": 0.1}

OPTIMIZERS = {
    optim.Adadelta: ({}, {**COMMON, "rho": 0.5, "eps": 1}),
    optim.Adagrad: ({}, COMMON | {"lr_decay": 1, "eps": 1, "initial_accumulator_value": Fixed(1)}),
    optim.Adam: (LIVELY, {**ADAM, "decoupled_weight_decay": True}),
    optim.Adamax: ({}, BETAS),
    optim.AdamW: (LIVELY, ADAM),
    optim.RMSprop: ({}, {**COMMON, "alpha": 0.5, "eps": 1, "momentum": 0.5, "centered": True}),
    optim.SGD: ({"momentum": 0.9}, {**COMMON, "momentum": 0, "dampening": 0.5, "nesterov": True}),
}

PER = {"per": Fixed("epoch")}
SCHEDULES = {
    optim.Schedule: ({"factor": abs}, PER | {"factor": Fixed(float)}),
    optim.InverseTime: ({"decay": 1}, PER | {"decay": Fixed(2)}),
    optim.StepDecay: ({"every": 1, "gamma": 2}, PER | {"every": Fixed(2), "gamma": Fixed(1)}),
    optim.Exponential: ({"gamma": 2}, PER | {"gamma": Fixed(1)}),
    optim.Cosine: (
        {"length": 5, "warmup": 2, "floor": 0.5},
        PER | {"length": Fixed(9), "warmup": Fixed(1), "floor": Fixed(1)},
    ),
}


def options(table, fixed):
    return [
        pytest.param(cls, name, value, id=f"{cls.__name__}.{name}")
        for cls, row in table.items()
        for name, value in row[-1].items()
        if value is not MEMBER and isinstance(value, Fixed) == fixed
    ]


def test_the_tables_have_every_option():
    listed = {cls: set(row[-1]) for cls, row in (LAYERS | OPTIMIZERS | SCHEDULES).items()}
    bases = (nn.Layer, optim.Optimizer, optim.Schedule)
    for cls in [getattr(module, name) for module in (nn, optim) for name in module.__all__]:
        if isinstance(cls, type) and issubclass(cls, bases):
            parameters = list(inspect.signature(cls.__init__).parameters.values())[1:]
            named = {p.name for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
            assert listed.get(cls, set()) == named, cls


class SelfDecoder(nn.TransformerDecoderLayer):
    """Takes one input, as the other layers do."""

    def forward(self, x):
        return super().forward(x, x)


def make(cls, **changes):
    arguments = {**LAYERS[cls][1], **changes}
    if "size" in changes:
        del arguments["scale_factor"]
    nd.seed(0)
    return (SelfDecoder if cls is nn.TransformerDecoderLayer else cls)(**arguments)


def behaviour(layer, x):
    """The output in training mode, the gradients, and the state afterwards."""
    nd.seed(1)
    y = layer.zero_grad().train()(x)
    if y.requires_grad:
        (y * y).sum().backward()
    arrays = [y, *(p.grad for p in layer.parameters()), *layer.state_dict().values()]
    return [np.array(array).tolist() for array in arrays]


@pytest.mark.parametrize(("cls", "name", "value"), options(LAYERS, fixed=False))
def test_a_layer_that_is_set_equals_one_made_so(cls, name, value, tmp_path):
    x, layer, twin = LAYERS[cls][0], make(cls), make(cls, **{name: value})
    twin.load_state_dict(layer.state_dict())
    old, earlier = nd.Predictor(make(cls))(x), nd.Predictor(layer)
    setattr(layer, name, value)
    assert getattr(layer, name) == getattr(twin, name) == value
    assert repr(layer) == repr(twin)
    assert_equal(earlier(x), old)
    assert_equal(nd.Predictor(layer)(x), nd.Predictor(twin)(x))

    nd.save(layer, tmp_path / "set", example=x)
    nd.save(twin, tmp_path / "made", example=x)
    assert behaviour(nd.load(tmp_path / "set"), x) == behaviour(nd.load(tmp_path / "made"), x)

    expected = behaviour(twin, x)
    assert expected != behaviour(make(cls), x)
    for subject in (copy.deepcopy(layer), pickle.loads(pickle.dumps(layer)), copy.copy(layer)):
        assert behaviour(subject, x) == expected


@pytest.mark.parametrize(("cls", "name", "other"), options(LAYERS, fixed=True))
def test_a_layer_refuses_what_cannot_change(cls, name, other):
    layer = make(cls)
    now, text = getattr(layer, name), repr(layer)
    given = LAYERS[cls][1].get(name, inspect.signature(cls).parameters[name].default)
    assert np.all(np.equal(now, given))
    setattr(layer, name, given)
    with pytest.raises(ValueError, match=f"{cls.__name__}: {name} cannot change"):
        setattr(layer, name, other.value)
    assert (getattr(layer, name), repr(layer)) == (now, text)


def train(cls, made, changes, route):
    """Gives the weight after some steps. The changes come after a first one, which is undone."""
    nd.seed(0)
    model = nn.Dense(4, 1)
    optimizer = cls(model.parameters(), **made)
    trainer = nd.Trainer(model, nn.mse_loss, optimizer)

    def step():
        if route == "plan":
            trainer.step(ROWS, ROWS[:, :1])
        else:
            nn.mse_loss(model.zero_grad()(ROWS), ROWS[:, :1]).backward()
            optimizer.step()

    weights = model.state_dict()
    step()
    model.load_state_dict(weights)
    for name, value in changes.items():
        setattr(optimizer, name, value)
        assert getattr(optimizer, name) == value
    optimizer.load_state_dict(cls(model.parameters(), **made | changes).state_dict())
    if route == "copy":
        model, optimizer = pickle.loads(pickle.dumps((model, optimizer)))
    for _ in range(4):
        step()
    return model.weight.tolist()


@pytest.mark.parametrize("route", ["plan", "eager", "copy"])
@pytest.mark.parametrize(("cls", "name", "value"), options(OPTIMIZERS, fixed=False))
def test_an_optimizer_that_is_set_equals_one_made_so(cls, name, value, route):
    made, change = OPTIMIZERS[cls][0], {name: value}
    assert train(cls, made, change, route) == train(cls, made | change, {}, route)
    assert train(cls, made, change, route) != train(cls, made, {}, route)


@pytest.mark.parametrize(("cls", "name", "other"), options(OPTIMIZERS | SCHEDULES, fixed=True))
def test_optimizers_and_schedules_refuse_what_cannot_change(cls, name, other):
    if cls in SCHEDULES:
        given = {**SCHEDULES[cls][0], "per": "step"}
    else:
        given = {name: 0} | {"params": nn.Dense(1, 1).parameters()}
    subject = cls(**given)
    with pytest.raises(ValueError, match=f"{name} cannot change"):
        setattr(subject, name, other.value)
    assert getattr(subject, name) == given[name]


def test_momentum_can_start_and_stop_in_a_run():
    p = nn.Parameter([0.0])
    optimizer = optim.SGD([p], 1)
    for momentum, expected in [(0, -1), (0.5, -2), (0.5, -3.5), (0, -4.5), (0.5, -5.5)]:
        optimizer.momentum = momentum
        optimizer.update(p, [1.0])
        assert p.item() == expected


def test_a_warm_trainer_follows_its_layers():
    model = nn.Sequential(nn.Dense(4, 4), nn.BatchNorm(4), nn.Dropout(1))
    trainer = nd.Trainer(model, nn.mse_loss, optim.SGD(model.parameters(), 0))
    assert trainer.step(ROWS, 0 * ROWS) == trainer.step(ROWS, 0 * ROWS) == 0
    model[2].p, model[1].momentum = 0, 1
    assert trainer.step(ROWS, 0 * ROWS) == pytest.approx(1, abs=1e-4)
    assert model[1].running_mean.tolist() == pytest.approx(model[0](ROWS).mean(0).tolist())


@pytest.mark.parametrize(
    ("layer", "name", "value"),
    [
        (nn.Dropout, "p", 2),
        (nn.Dropout, "p", "none"),
        (lambda: nn.Dense(1, 1), "activation", nd.tanh),
        (lambda: nn.Dense(1, 1), "activation", "rleu"),
        (lambda: nn.Dense(1, 1), "bias", False),
        (lambda: nn.Dense(1, 1, bias=False), "bias", True),
        (lambda: nn.MaxPool2D(4, padding=2), "kernel_size", 2),
        (lambda: optim.Adam(nn.Dense(1, 1).parameters()), "betas", (1, 1)),
        (lambda: optim.SGD(nn.Dense(1, 1).parameters()), "nesterov", True),
    ],
)
def test_a_wrong_value_changes_nothing(layer, name, value):
    subject = layer()
    before = repr(getattr(subject, name))
    with pytest.raises((TypeError, ValueError)):
        setattr(subject, name, value)
    assert repr(getattr(subject, name)) == before


def test_a_layer_is_no_value_for_an_option():
    with pytest.raises(TypeError, match="activation"):
        nn.Dense(1, 1).activation = nn.ReLU()


def test_options_that_go_together_survive_a_copy():
    pool = nn.MaxPool2D((5, 1), padding=(2, 0))
    pool.padding = 0
    pool.kernel_size = (1, 5)
    pool.padding = (0, 2)
    assert repr(copy.deepcopy(pool)) == repr(pool)


def test_a_loaded_layer_refuses_and_its_advice_works(tmp_path):
    nd.save(nn.Sequential(nn.Dropout(1)), tmp_path / "model", example=ROWS)
    model = nd.load(tmp_path / "model").train()
    with pytest.raises(ValueError, match="loaded from a file, so its p cannot change"):
        model.sublayer("0").p = 0
    assert_equal(np.asarray(model.replace("0", nn.Dropout(0))(ROWS)), ROWS)


class Doubled(nn.Dropout):
    def __init__(self, p):
        self.p = p
        super().__init__(p)

    def forward(self, x):
        return 2 * super().forward(x)


class Causal(nn.Conv1D):
    def __init__(self, kernel_size):
        super().__init__(4, 4, kernel_size)
        self.kernel_size = kernel_size
        self.padding = kernel_size - 1

    def forward(self, x):
        return super().forward(nd.pad(x, [(0, 0), (0, 0), (self.padding, 0)]))


def test_a_subclass_is_set_as_its_base_is():
    layer = Doubled(1)
    layer.p = 0
    assert layer.p == 0
    assert_equal(np.asarray(copy.deepcopy(layer)(ROWS)), 2 * ROWS)


def test_a_subclass_keeps_its_own_use_of_a_name():
    with pytest.warns(UserWarning, match="Causal sets its own 'padding'") as caught:
        layer = Causal(3)
    assert [warning.filename for warning in caught] == [__file__]
    assert layer(SIGNALS).shape == copy.deepcopy(layer)(SIGNALS).shape == SIGNALS.shape


def test_a_run_whose_callback_changes_a_setting_resumes(tmp_path):
    def run():
        model = nn.Sequential(nn.Dense(4, 4), nn.Dropout(0.5))
        trainer = nd.Trainer(model, nn.mse_loss, optim.SGD(model.parameters()))
        options = {"checkpoint": tmp_path / "run", "progress": False}
        options["on_epoch"] = lambda _: setattr(model[1], "p", 0.25)
        return lambda epochs: len(trainer.fit(ROWS, ROWS, epochs=epochs, **options)["loss"])

    fit = run()
    assert (fit(1), fit(2)) == (1, 2)
    with pytest.warns(RuntimeWarning, match=r"changed to Dropout\(0.25\) .* Dropout\(0.5\)"):
        assert run()(3) == 3
