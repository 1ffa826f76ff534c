"""`quantize` on built and loaded models: what it chooses, what it computes, and its report."""

import copy
import pickle

import numpy as np
import pytest

import ndnet as nd
from ndnet import nn
from support.language_models import Gpt, greedy, reloaded, some_ids
from support.narrow import FORMS, ROUNDING, Mixed, error, forms, widened
from support.small_models import layer, normal, same

IDS = np.array([[1, 19, 0], [7, 7, 3]])


def mlp():
    return nn.Sequential(nn.Dense(40, 64), nn.LayerNorm(64), nn.ReLU(), nn.Dense(64, 5)).eval()


def decoder():
    def forward(self, x):
        return self.block(x, nd.tanh(x[:, :3]))

    return layer(forward, block=nn.TransformerDecoderLayer(32, 4, 40))


# Each model, its input, and the number of its weights.
MODELS = {
    "dense": (mlp, normal(7, 40), 2),
    "conv1d": (lambda: nn.Conv1D(12, 17, 3, stride=2, padding=1), normal(2, 12, 9), 1),
    "conv2d": (lambda: nn.Conv2D(6, 18, (3, 2), padding="same"), normal(2, 6, 5, 7), 1),
    "depthwise": (lambda: nn.Conv2D(6, 6, 3, groups=6), normal(2, 6, 5, 7), 1),
    "conv3d": (lambda: nn.Conv3D(4, 5, 2), normal(2, 4, 3, 4, 3), 1),
    "transposed": (lambda: nn.ConvTranspose2D(6, 4, 3, stride=2), normal(2, 6, 3, 3), 1),
    "embedding": (lambda: nn.Embedding(20, 33, padding_idx=0), IDS, 1),
    "lstm": (lambda: nn.LSTM(9, 8, bidirectional=True), normal(2, 4, 9), 4),
    "decoder": (decoder, normal(2, 5, 32), 6),
    "norm_of_two_axes": (
        lambda: nn.Sequential(nn.Dense(8, 8), nn.LayerNorm((3, 8))),
        normal(2, 3, 8),
        1,
    ),
    "own_parameters": (Mixed, IDS, 4),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", MODELS)
def test_it_computes_with_the_rounded_weights_eagerly_in_a_plan_and_from_a_file(
    name, form, tmp_path
):
    make, x, count = MODELS[name]
    model = make().eval()
    before = model.state_dict()
    quantized = nd.quantize(model, form, example=x if name == "own_parameters" else None)

    assert type(quantized) is type(model)
    assert list(forms(quantized).values()) == [form] * count
    for key, array in quantized.state_dict().items():
        same(model.state_dict()[key], before[key])
        if key in forms(quantized):
            assert 0 < error(array, before[key]) < ROUNDING[form]
        else:
            same(array, before[key])

    eager = quantized(x)
    assert error(eager, widened(model, quantized)(x)) < (0.02 if "int" in form else 1e-5)
    planned = nd.Predictor(quantized)(x)
    assert error(planned, eager) < (1e-3 if "int" in form else 1e-5)

    nd.save(quantized, tmp_path / "narrow", example=x)
    assert nd.verify(tmp_path / "narrow") == 0
    same(nd.Predictor(nd.load(tmp_path / "narrow"))(x), planned)

    nd.save(model, tmp_path / "float", example=x)
    loaded = nd.quantize(nd.load(tmp_path / "float"), form)
    assert forms(loaded) == forms(quantized)
    same(nd.Predictor(loaded)(x), planned)


def test_without_an_example_a_users_own_parameters_stay_with_a_warning():
    with pytest.warns(UserWarning, match="'table', 'right', 'rows', 'shift'. Pass example="):
        assert forms(nd.quantize(Mixed(), "int8")) == {"dense.weight": "int8"}
    with pytest.warns(UserWarning, match="no parameter of the model is the weight"):
        nd.quantize(nn.LayerNorm(4), "int8")


def test_a_subclass_of_a_built_in_layer_needs_no_example():
    class Doubled(nn.Dense):
        def forward(self, x):
            return 2 * super().forward(x)

    model = Doubled(40, 8)
    quantized = nd.quantize(model, "float16")
    assert forms(quantized) == {"weight": "float16"}
    assert error(quantized(normal(3, 40)), model(normal(3, 40))) < 1e-3


def test_a_class_that_only_has_the_name_of_a_built_in_layer_is_not_taken_for_it():
    class Dense(nn.Layer):
        def __init__(self):
            self.kernel = nn.Parameter(normal(40, 8))

    with pytest.warns(UserWarning, match="'kernel'. Pass example="):
        assert forms(nd.quantize(Dense(), "int8")) == {}


def test_a_model_that_cannot_be_traced_has_its_built_in_layers_quantized():
    model = layer(lambda self, x: self.dense(x) * float(x.max()), dense=nn.Dense(40, 8))
    with pytest.warns(UserWarning, match="cannot be traced"):
        quantized = nd.quantize(model, "float16", example=normal(3, 40))
    assert error(quantized(normal(3, 40)), model(normal(3, 40))) < 1e-3


@pytest.mark.parametrize(
    ("skip", "left"),
    [
        ("0", ["1.0.weight", "1.1.weight"]),
        (["1"], ["0.weight"]),
        (["1.1.weight", "0"], ["1.0.weight"]),
        ("weight", []),
    ],
)
def test_layers_are_left_out_by_name(skip, left):
    model = nn.Sequential(nn.Dense(4, 4), nn.Sequential(nn.Dense(4, 4), nn.Dense(4, 4)))
    assert list(forms(nd.quantize(model, "int8", skip=skip))) == left


def test_forms_mix_since_a_weight_only_ever_gets_narrower():
    mixed = nd.quantize(nd.quantize(mlp(), "int4", skip="3"), "int8")
    assert forms(mixed) == {"0.weight": "int4", "3.weight": "int8"}
    assert set(forms(nd.quantize(mixed, "int4")).values()) == {"int4"}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("bad", [np.nan, -np.inf])
def test_a_weight_that_is_not_finite_is_refused_by_name(form, bad):
    model = mlp()
    with nd.no_grad():
        model.sublayer("3").weight[4, 63] = bad
    with pytest.raises(ValueError, match=r"'3\.weight'"):
        nd.quantize(model, form)
    assert list(forms(nd.quantize(model, form, skip="3"))) == ["0.weight"]


@pytest.mark.parametrize("form", FORMS)
def test_a_nan_spoils_its_own_row_alone(form):
    predict, x = nd.Predictor(nd.quantize(mlp(), form)), normal(4, 40)
    clean = predict(x)
    x[1, 7] = np.nan
    y = predict(x)
    assert np.isnan(y[1]).all()
    same(y[[0, 2, 3]], clean[[0, 2, 3]])


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="'int8' or 'int4', got 'int2'"):
        nd.quantize(mlp(), "int2")
    with pytest.raises(ValueError, match="skip has 'head', which matches no"):
        nd.quantize(mlp(), "int8", skip=["head"])
    with pytest.raises(TypeError, match="takes a layer, got a str"):
        nd.quantize("model.ndnet", "int8")
    with pytest.raises(TypeError, match="such as print"):
        nd.quantize(mlp(), "int8", report=True)
    quantized = nd.quantize(nn.Embedding(4, 4), "int8")
    with pytest.raises(IndexError, match="id 4 is out of range"):
        quantized([4])
    with pytest.raises(ValueError, match="quantized weight is frozen"):
        quantized.weight.requires_grad = True
    with pytest.raises(ValueError, match="read-only, since it is a quantized weight"):
        quantized.weight[1, 2] = 1


@pytest.mark.parametrize("name", ["rows", "right"])
@pytest.mark.parametrize("view", [nd.flip, np.asarray, lambda w: w.T, lambda w: w.reshape(-1)])
def test_a_write_through_a_view_is_refused_however_the_weight_lies(name, view):
    weight = getattr(nd.quantize(Mixed(), "int8", example=IDS), name)
    with pytest.raises(ValueError, match="read-only"):
        view(weight)[0] = 1


def test_a_write_to_a_narrow_weight_is_refused_in_a_trace_too(tmp_path):
    def forward(self, x):
        self.dense.weight[1] = 0
        return self.dense(x)

    quantized = nd.quantize(layer(forward, dense=nn.Dense(4, 4)), "int8")
    with pytest.raises(ValueError, match="quantized weight"):
        nd.Predictor(quantized)(normal(2, 4))


def test_a_tied_weight_stays_one_and_is_skipped_under_either_name():
    model = nn.Sequential(embed=nn.Embedding(50, 32), head=nn.Dense(32, 50))
    model.head.weight = model.embed.weight
    quantized = nd.quantize(model, "int8")
    assert quantized.head.weight is quantized.embed.weight
    assert forms(nd.quantize(model, "int8", skip="head")) == {}


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies_and_pickles_stay_narrow(duplicate, tmp_path):
    quantized = nd.quantize(Mixed(), "int4", example=IDS)
    nd.save(quantized, tmp_path / "model", example=IDS)
    for model in (quantized, nd.load(tmp_path / "model")):
        twin = duplicate(model)
        assert forms(twin) == forms(quantized)
        same(twin(IDS), quantized(IDS))


@pytest.mark.parametrize("form", FORMS)
def test_loading_state_keeps_narrow_arrays_exactly_and_rounds_floats(form):
    first, second = Mixed(), Mixed()
    target, source = (nd.quantize(model, form, example=IDS) for model in (first, second))
    earlier, before = nd.Predictor(target), np.array(target(IDS))
    target.load_state_dict(source.state_dict())
    same(target(IDS), source(IDS))
    assert error(earlier(IDS), before) < 1e-3

    target.load_state_dict(first.state_dict())
    same(target(IDS), before)
    assert forms(target) == forms(source)

    spoiled = {**second.state_dict(), "rows": np.full((48, 48), np.nan)}
    with pytest.raises(ValueError, match="'rows'"):
        target.load_state_dict(spoiled)
    same(target(IDS), before)


def test_in_float64_the_weights_stay_narrow_and_the_products_are_exact(tmp_path):
    model, x = mlp(), normal(3, 40).astype(np.float64)
    quantized = nd.quantize(model, "int8").astype(np.float64)
    nd.save(quantized, tmp_path / "model", example=x)
    loaded = nd.load(tmp_path / "model")
    assert len(forms(loaded)) == 2
    assert error(loaded(x), widened(model.astype(np.float64), quantized)(x)) < 1e-14
    same(loaded.astype(np.float32)(x), quantized.astype(np.float32)(x))
    assert nd.quantize(model, "int8")(x).dtype == np.float64


def test_the_summary_names_the_form_and_counts_the_weights_as_frozen():
    summary = nd.quantize(mlp(), "int4").train().summary(normal(1, 40))
    assert "partly frozen, weight in int4" in summary
    assert summary.endswith("3,077 parameters, 197 trainable")


def test_a_narrow_weight_serves_in_branches_loops_and_as_an_output():
    def forward(self, x):
        h = nd.while_loop(lambda h: h.size > 0, self.dense, x, max_iterations=2)
        w = self.dense.weight
        return nd.cond(h.sum() > 1e9, lambda: w, lambda: w.T) @ h.T, w[3:, ::2]

    model, x = layer(forward, dense=nn.Dense(8, 8)), normal(2, 8)
    quantized = nd.quantize(model, "bfloat16")
    for actual, expected in zip(
        nd.Predictor(quantized)(x), widened(model, quantized)(x), strict=True
    ):
        assert error(actual, expected) < 1e-6


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rotary", [False, True])
def test_generation_goes_on_from_the_kv_cache(rotary, tmp_path):
    quantized = nd.quantize(Gpt(rotary=rotary), "int8")
    prompt = some_ids(1, 6)
    for model in (quantized, reloaded(quantized, tmp_path)):
        predictor = nd.Predictor(model)
        assert predictor.generate(prompt, max_new_tokens=8).tolist() == [
            greedy(model, prompt[0], 8)
        ]
        state = predictor.new_state(1)
        steps = [predictor(part, state=state) for part in np.split(prompt, [4, 5], axis=1)]
        assert error(np.concatenate(steps, axis=1), predictor(prompt)) < 1e-5


def test_the_report_has_each_weights_bytes_and_error():
    model, x, reports = mlp(), normal(16, 40), []
    quantized = nd.quantize(model, "int8", example=x, report=reports.append)
    (report,) = reports
    first, last = report.weights
    assert first[:3] == ("0.weight", 64 * 40 * 4, 64 * 40 + 64 * 4)
    assert report.float_bytes == 4 * sum(p.size for p in model.parameters())
    saved = first.float_bytes - first.bytes + last.float_bytes - last.bytes
    assert report.float_bytes - report.bytes == saved
    assert first.error == pytest.approx(error(quantized[0](x), model[0](x)), rel=1e-4)
    hidden = model[2](model[1](model[0](x)))
    assert last.error == pytest.approx(error(quantized[3](hidden), model[3](hidden)), rel=1e-4)
    assert report.error == pytest.approx(error(quantized(x), model(x)), rel=1e-4)
    assert str(report).split("\n")[1].split() == [
        "0.weight", "10,240", "2,816", "7,424", f"{first.error:.2%}",
    ]  # fmt: skip


def test_the_report_uses_a_files_sample_and_sees_through_adapters_and_views(tmp_path):
    model, reports = nn.add_lora(Mixed(), ["dense", "table"]), []
    nd.save(model, tmp_path / "model", example=IDS)
    nd.quantize(model, "int4", example=IDS, report=reports.append)
    nd.quantize(nd.load(tmp_path / "model"), "int4", report=reports.append)
    nd.quantize(mlp(), "int4", report=reports.append)
    built, loaded, unmeasured = reports
    assert [weight.name for weight in built.weights] == ["table", "right", "rows", "dense.weight"]
    assert all(0.01 < weight.error < 0.2 for weight in built.weights)
    assert loaded == built
    assert {unmeasured.error, *(weight.error for weight in unmeasured.weights)} == {None}
