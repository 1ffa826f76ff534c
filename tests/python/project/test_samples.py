"""Builds and runs the apps in samples/."""

import re
import runpy
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest

import ndnet as nd
from support.processes import ROOT, built, dotnet, native, run
from support.servers import serving
from support.tables.checks import assert_close
from tools.sdk import Sdk

SPIRALS = ROOT / "samples/spirals.ndnet"
CLASSES = ["red", "green", "blue"]


@pytest.fixture(scope="module")
def spirals():
    return nd.Predictor(nd.load(SPIRALS))


@pytest.fixture(scope="module")
def server():
    with serving(Sdk.find().program, built("samples/WebApi"), "--model", SPIRALS) as request:
        yield request


def test_model_trained_in_csharp_alone_classifies_in_python(tmp_path):
    path = tmp_path / "spirals.ndnet"
    dotnet(built("samples/Train"), path).output()

    predictor = nd.Predictor(nd.load(path))
    arm, radius = np.arange(90) % 3, np.linspace(0.2, 0.9, 90)
    angle = arm * 2 * np.pi / 3 + 5 * radius
    points = np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1)
    np.testing.assert_array_equal(predictor(points=points).argmax(1), arm)
    assert predictor.metadata == {"classes": CLASSES}
    assert nd.verify(path) == 0


def test_run_model_compares_bits(spirals, tmp_path):
    x = np.float32([[0.3, -0.4], [0.1, 0.7]])
    for name, array in {"x": x, "same": spirals(x), "other": spirals(x) + 1}.items():
        np.save(tmp_path / name, array)
    app = partial(dotnet, built("samples/RunModel"), SPIRALS, tmp_path / "x.npy")
    assert "the same bits for all 6 outputs" in app(tmp_path / "same.npy").output()
    assert app(tmp_path / "other.npy").status == 1


def test_a_table_model_from_python_gives_the_same_numbers_in_csharp(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(ROOT / "examples/table_regressor.py")["main"]()
    houses = pd.read_csv("houses.csv")
    expected = nd.Predictor(nd.load("prices.ndnet"))(houses)
    houses.to_json("houses.json", orient="records")
    houses.rename(columns=str.title).to_csv("german.csv", sep=";", decimal=",", index=False)

    managed = dotnet(built("samples/ScoreTable"), "prices.ndnet", "houses.csv", cwd=tmp_path)
    np.testing.assert_array_equal(np.float32(managed.output().split()), expected)

    app = partial(run, native("ScoreTable", tmp_path), "prices.ndnet")
    for arguments in (["houses.csv"], ["houses.json"], ["german.csv", "--decimal-comma"]):
        assert_close(np.float32(app(*arguments).output().split()), expected, np.float32)
    assert "Row 0, column 'area'" in app("german.csv").stderr

    # The samples have invariant globalization, in which .NET does not normalize text.
    houses.replace("Málaga", "Ma\u0301laga").to_csv("decomposed.csv")
    assert re.search(r"Row \d+, column 'city'.*NFC", app("decomposed.csv").stderr)


def test_native_executable_runs_its_embedded_model_alone(spirals, tmp_path):
    program = native("NativeAot", tmp_path)
    output = run(program, 0.3, -0.4, cwd=tmp_path, env={"PATH": "", "DOTNET_ROOT": None}).output()

    scores = dict(line.split(": ") for line in output.splitlines())
    assert list(scores) == CLASSES
    assert_close(np.float32([list(scores.values())]), spirals([[0.3, -0.4]]), np.float32)


def test_web_api_gives_concurrent_requests_their_own_bits(server, spirals):
    random = np.random.default_rng(0)
    # More shapes than the predictor keeps plans for.
    batches = [random.normal(size=(1 + i % 40, 2)).astype(np.float32) for i in range(320)]
    bodies = [{"shape": x.shape, "values": x.ravel().tolist()} for x in batches]
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(partial(server, "/predict"), bodies))
    for x, (status, answer) in zip(batches, answers, strict=True):
        assert (status, answer["shape"]) == (200, [len(x), 3])
        assert np.float32(answer["values"]).tobytes() == spirals(x).tobytes()


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ({"shape": [1, 3], "values": [1, 2, 3]}, r"\(batch, 2\).*\(1, 3\)"),
        ({"shape": [2], "values": [1, 2]}, r"\(batch, 2\).*\(2,\)"),
        ({"shape": [2, 2], "values": [1, 2]}, r"\(2, 2\)"),
        ({"shape": [-3, 2], "values": [1, 2]}, "-3"),
        ({"shape": [2**31 - 1] * 3, "values": [1]}, "2147483647"),
        ({"shape": None, "values": None}, "null"),
        ({}, r"\(\)"),
    ],
)
def test_web_api_answers_a_wrong_shape_with_the_reason(server, body, reason):
    status, problem = server("/predict", body)
    assert status == 400
    assert re.search(reason, problem["detail"])


def test_web_api_describes_its_model(server):
    status, model = server("/model")
    assert (status, model["input"]) == (200, "points: float32 (batch, 2)")
    assert model["metadata"] == {"classes": CLASSES}
