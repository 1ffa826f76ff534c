"""Narrow weights in model files, in ONNX files and from the command."""

import json
import pickle

import numpy as np
import pytest
from safetensors import safe_open

import ndnet as nd
import ndnet.onnx
from ndnet import nn
from ndnet._bridge import call
from ndnet._cli import main
from support.format_fixtures import fixtures, sample
from support.narrow import FORMS, Mixed, decoded, error, forms, listing, widened
from support.onnx_exports import Exported
from support.small_models import description, format_of, layer, normal, same
from support.tables.checks import as_tuple

IDS = np.array([[1, 19, 0], [7, 7, 3]])
SHARES = {"float16": 0.51, "bfloat16": 0.51, "int8": 0.27, "int4": 0.17}


def tied():
    model = nn.Sequential(embed=nn.Embedding(1024, 256), head=nn.Dense(256, 1024, bias=False))
    model.head.weight = model.embed.weight
    return model


@pytest.mark.parametrize("form", FORMS)
def test_a_file_holds_the_codes_alone_and_those_of_a_tied_weight_once(form, tmp_path):
    path, quantized = tmp_path / "model", nd.quantize(tied(), form)
    nd.save(quantized, path, example=IDS, store_sample=False)
    assert path.stat().st_size < SHARES[form] * 4 * 1024 * 256
    assert format_of(path) == 2
    for loaded in (nd.load(path), nd.load(path, mmap=True)):
        assert loaded.head.weight is loaded.embed.weight
        same(loaded(IDS), quantized(IDS))
        assert len(pickle.dumps(loaded)) < SHARES[form] * 4 * 1024 * 256


def test_the_fixtures_have_every_form_in_the_documented_layout():
    found = set()
    for path in (path for path in fixtures() if path.stem.startswith("narrow")):
        state = nd.load(path).state_dict()
        for about in listing(path):
            same(state[about["name"]], decoded(path, about))
            found.add((about["form"], "transposed", about["transposed"]))
            found.add((about["form"], "axes", len(about["shape"])))
            found.add((about["form"], "zero_points", about["zero_points"]))
    kinds = [("transposed", False), ("transposed", True), ("axes", 2), ("axes", 4)]
    assert found >= {(form, *kind) for form in FORMS for kind in [*kinds, ("zero_points", False)]}
    assert found >= {("int8", "zero_points", True), ("int4", "zero_points", True)}


@pytest.mark.parametrize("form", ["int8", "int4"])
def test_a_weight_with_zero_points_takes_its_own_floats_back_exactly(form, tmp_path):
    (path,) = (path for path in fixtures() if path.stem == f"narrow_{form}_zero_points")
    model, (x,) = nd.load(path), sample(path, "input")
    before, state = model(x), {name: np.array(array) for name, array in model.state_dict().items()}
    model.load_state_dict(state)
    same(model(x), before)
    assert error(Exported(model, tmp_path, x)(x)[0], before) < 1e-5

    model.load_state_dict({name: 2 * array for name, array in state.items()})
    nd.save(model, tmp_path / "model")
    assert {about["round_input"] for about in listing(tmp_path / "model")} == {False}


@pytest.mark.parametrize("name", ["branch", "dynamic_shapes"])
def test_a_model_that_reads_data_is_quantized_in_every_branch(name, tmp_path):
    (path,) = (path for path in fixtures() if path.stem == name)
    model, inputs = nd.load(path), sample(path, "input")
    nd.save(nd.quantize(model, "float16"), tmp_path / "model")
    loaded = nd.load(tmp_path / "model")
    assert list(forms(loaded)) == [key for key, p in model.named_parameters() if p.ndim == 2] != []
    assert nd.verify(tmp_path / "model") == 0
    assert 0 < error(sample(tmp_path / "model", "output")[0], sample(path, "output")[0]) < 2e-3
    same(as_tuple(nd.Predictor(loaded)(*inputs))[0], sample(tmp_path / "model", "output")[0])


def test_the_tolerance_covers_the_rounding_of_activations_and_no_more(tmp_path):
    model, x = nn.Sequential(nn.Dense(64, 64), nn.ReLU(), nn.Dense(64, 8)), normal(16, 64)
    quantized = nd.quantize(model, "int8")
    nd.save(quantized, tmp_path / "model", example=x)
    with safe_open(tmp_path / "model", "np") as file:
        (tolerance,) = json.loads(file.metadata()["ndnet.model"])["entries"][0]["tolerances"]
    rounding = np.abs(np.array(quantized(x)) - np.array(widened(model, quantized)(x))).max()
    assert tolerance == pytest.approx(4 * rounding + 1e-3, rel=0.01)

    nd.save(model, tmp_path / "float", example=x)
    nd.save(nd.quantize(nd.load(tmp_path / "float"), "int8"), tmp_path / "again")
    assert description(tmp_path / "again")["entries"][0]["tolerances"] == [tolerance]


def test_the_tolerance_of_labels_is_a_number_of_them(tmp_path):
    model = layer(lambda self, x: self.dense(x).argmax(-1), dense=nn.Dense(64, 500))
    quantized, x = nd.quantize(model, "int8"), normal(16, 40, 64)
    nd.save(quantized, tmp_path / "model", example=x)
    changed = np.count_nonzero(np.array(quantized(x)) != np.array(widened(model, quantized)(x)))
    assert 0 < changed < 32
    assert description(tmp_path / "model")["entries"][0]["tolerances"] == [4 * changed]


@pytest.mark.parametrize(
    "change",
    [
        {"form": "int4"}, {"form": "int3"}, {"shape": [33, 40]}, {"shape": [16, 41]},
        {"shape": [640]}, {"shape": [2**31 - 1, 2**26]}, {"shape": [16, -40]}, {"block": 32},
        {"block": 7}, {"zero_points": True}, {"dtype": "int32"}, {"parts": "other"},
        {"transposed": True, "shape": [16, 20, 2]}, {"round_input": "yes"}, {"shape": None},
    ],
    ids=str,
)  # fmt: skip
def test_a_listing_that_does_not_fit_its_parts_is_refused(change):
    text, parts = call("QuantizationFacade.Split", nd.quantize(nn.Dense(40, 16), "int8").weight)
    (about,) = json.loads(text)
    with pytest.raises(ValueError, match=r"narrow weight|lacks"):
        call("QuantizationFacade.Join", json.dumps([{**about, **change}]), parts)


@pytest.mark.parametrize("form", FORMS)
def test_an_onnx_file_holds_the_codes_and_computes_with_what_they_stand_for(form, tmp_path):
    def forward(self, ids):
        x = self.conv(nd.stack([self.mixed(ids), self.mixed(19 - ids)], axis=1))
        return self.lstm(x.mean(1))

    model = layer(forward, mixed=Mixed(), conv=nn.Conv2D(2, 3, (1, 2)), lstm=nn.LSTM(4, 5))
    quantized = nd.quantize(model, form, example=IDS)
    exported, expected = Exported(quantized, tmp_path, IDS), widened(model, quantized)(IDS)
    assert error(exported(IDS)[0], expected) < 1e-5
    Exported(nd.quantize(tied(), form), tmp_path, IDS)
    assert exported.path.stat().st_size < SHARES[form] * 4 * 1024 * 256


def test_the_command_quantizes_ndnet_and_onnx_files(tmp_path, capsys):
    model, x = nn.Sequential(nn.Dense(64, 64), nn.ReLU(), nn.Dense(64, 8)), normal(4, 64)
    nd.save(model, tmp_path / "a.ndnet", example=x, metadata={"classes": 8})
    ndnet.onnx.save(model, tmp_path / "a.onnx", example=x, metadata={"classes": 8})
    target = str(tmp_path / "b.ndnet")
    for source in ("a.onnx", "a.ndnet"):
        assert (
            main(["quantize", str(tmp_path / source), target, "--weights", "int4", "--skip", "2"])
            == 0
        )
        _, row, total, wrote = capsys.readouterr().out.splitlines()
        assert row.split()[:4] == ["0.weight", "16,384", "2,560", "13,824"]
        assert wrote.startswith(f"Wrote {target}")
        loaded = nd.load(target)
        assert forms(loaded) == {"0.weight": "int4"}
        assert nd.Predictor(loaded).metadata == {"classes": 8}
    assert total.endswith(f"{error(loaded(x), model(x)):.2%}")

    assert main(["inspect", target]) == 0
    assert "4,160  int4\n" in capsys.readouterr().out
    assert main(["quantize", target, target, "--skip", "head"]) == 1
    assert "skip has 'head'" in capsys.readouterr().err
