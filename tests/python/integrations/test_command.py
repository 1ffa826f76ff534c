"""The ndnet command."""

import os
import re
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest

import ndnet as nd
from ndnet import nn
from ndnet._cli import main
from support.processes import ROOT, run
from support.tables.checks import assert_close

# Clears the screen, sets the title, starts a line, and turns the text around.
HOSTILE = "\x1b[2J\x1b]0;title\x07\x9b31m\r\nforged\u202e\u2028\x7f"
COMMAND = (sys.executable, "-m", "ndnet")
CHECKOUT = {"PYTHONPATH": str(ROOT / "python")}
X = np.linspace(-1, 1, 12, dtype=np.float32).reshape(3, 4)


class Tied(nn.Layer):
    def __init__(self):
        self.body = nn.Sequential(nn.Dense(4, 300), nn.BatchNorm(300), nn.Dense(300, 4))
        self.head = nn.Dense(4, 4, bias=False)
        self.again = self.head

    def forward(self, x):
        return self.again(self.head(self.body(x)))

    def embed(self, x):
        return self.body(x)


@pytest.fixture
def ndnet(capsys, tmp_path, monkeypatch):
    """Runs the command in an empty folder, and returns its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        try:
            status = main(arguments)
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return command


def assert_inert(text):
    assert text.replace("\n", "").isprintable()
    assert not re.search("(?m)^forged", text)


def assert_fails(outcome, status, reason):
    assert outcome[:2] == (status, "")
    assert re.fullmatch(f"ndnet: .*{reason}.*\n", outcome[2])


def test_info_reports_the_settings_in_force():
    narrow = {"NDNET_THREADS": 3, "DOTNET_EnableAVX2": 0}
    output = run(*COMMAND, "info", env={**CHECKOUT, **narrow}).output()
    assert output.startswith(f"ndnet    {nd.__version__} in {ROOT / 'python' / 'ndnet'}\n")
    assert re.search(
        r"\nRuntime  \.NET \d+\..*\nVectors  128 bits\nThreads  3\nDevice   cpu: ", output
    )


def test_info_names_a_bad_setting():
    outcome = run(*COMMAND, "info", env={**CHECKOUT, "NDNET_THREADS": "many"})
    assert outcome.status == 1
    assert re.fullmatch("ndnet: NDNET_THREADS must be .* got 'many'.\n", outcome.stderr)


def test_inspect_shows_all_and_counts_a_tied_parameter_once(ndnet):
    model = Tied()
    model.body[0].trainable = False
    metadata = {"classes": ["猫", "dog"], "epochs": 3}
    nd.save(model, "m.ndnet", example=X, metadata=metadata, methods={"embed": X})
    expected = """\
Entry point forward
  in   x: float32 (batch, 4)
  out  output: float32 (batch, 4)

Entry point embed
  in   x: float32 (batch, 4)
  out  output: float32 (batch, 4)

Metadata
  classes: ["猫", "dog"]
  epochs: 3

Layer    Kind        Parameters
(model)  Tied
body     Sequential
body.0   Dense            1,500  frozen
body.1   BatchNorm          600
body.2   Dense            1,204
head     Dense               16
again    Dense               16

3,320 parameters, 1,820 trainable
"""
    assert ndnet("inspect", "m.ndnet") == (0, expected, "")


def test_text_from_a_file_cannot_act_on_the_terminal(ndnet):
    model = type(HOSTILE, (nn.Layer,), {"forward": lambda self, x: getattr(self, HOSTILE)(x)})()
    setattr(model, HOSTILE, nn.Dense(4, 2))
    axes, metadata = {"x": {0: HOSTILE}}, {HOSTILE: [HOSTILE]}
    nd.save(model, "m.ndnet", example=X, dynamic_axes=axes, metadata=metadata)
    status, output, _ = ndnet("inspect", "m.ndnet")
    assert status == 0
    assert_inert(output)
    # Two axes, a key, a value, a kind and a path.
    assert output.count("forged\\u202e") == 6


@pytest.mark.parametrize(
    "arguments", [["verify", HOSTILE], ["info", HOSTILE], ["convert", HOSTILE, "b"], [HOSTILE]]
)
def test_text_in_an_error_cannot_either(ndnet, arguments):
    status, _, error = ndnet(*arguments)
    assert status != 0
    assert "forged" in error
    assert_inert(error)


def test_verify_needs_a_sample(ndnet):
    nd.save(nn.Dense(4, 2), "with.ndnet", example=X)
    nd.save(nn.Dense(4, 2), "without.ndnet", example=X, store_sample=False)
    passed = "with.ndnet matches its sample. The largest difference is 0.\n"
    assert ndnet("verify", "with.ndnet") == (0, passed, "")
    assert_fails(ndnet("verify", "without.ndnet"), 1, "without a sample")
    assert ndnet("inspect", "without.ndnet")[1].startswith("Entry point forward (no sample)\n")


@pytest.mark.parametrize("command", ["inspect", "verify"])
def test_bad_file_is_one_line(ndnet, tmp_path, command):
    nd.save(nn.Dense(4, 2), "m.ndnet", example=X)
    whole = (tmp_path / "m.ndnet").read_bytes()
    for data in (b"", b"no model at all", whole[:-5], whole[:-1] + bytes([whole[-1] ^ 1])):
        (tmp_path / "m.ndnet").write_bytes(data)
        assert_fails(ndnet(command, "m.ndnet"), 1, "")
    assert_fails(ndnet(command, "absent.ndnet"), 1, "absent.ndnet")
    assert_fails(ndnet(command, str(tmp_path)), 1, tmp_path.name)


def test_convert_goes_to_onnx_and_back_with_signature_and_metadata(ndnet):
    model = Tied().eval()
    metadata = {"name": "猫", "sizes": [4]}
    nd.save(model, "a.ndnet", example=X[:2], metadata=metadata, methods={"embed": X})
    warning = "ndnet: warning: ONNX holds one entry point, so it lacks embed.\n"
    assert ndnet("convert", "a.ndnet", "b.ONNX") == (0, "Wrote b.ONNX\n", warning)
    assert ndnet("convert", "b.ONNX", "c.ndnet") == (0, "Wrote c.ndnet\n", "")

    first, last = (nd.Predictor(nd.load(path)) for path in ("a.ndnet", "c.ndnet"))
    assert (last.inputs, last.outputs) == (first.inputs, first.outputs)
    assert last.metadata == metadata
    assert_close(last(X), first(X), np.float32)
    (output,) = onnxruntime.InferenceSession("b.ONNX").run(None, {"x": X})
    assert_close(output, first(X), np.float32)


def test_failed_conversion_is_one_line_and_leaves_the_target(ndnet, tmp_path):
    (tmp_path / "old.ndnet").write_text("old")
    assert_fails(ndnet("convert", "absent.onnx", "old.ndnet"), 1, "absent.onnx")
    (tmp_path / "junk.onnx").write_text("no model at all")
    assert_fails(ndnet("convert", "junk.onnx", "old.ndnet"), 1, "ONNX")
    assert_fails(ndnet("convert", "old.ndnet", "junk.onnx"), 1, "")

    x, y = (onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1]) for name in "xy")
    nodes = [onnx.helper.make_node("Odd", ["x"], ["h"]), onnx.helper.make_node(HOSTILE, "h", "y")]
    onnx.save(onnx.helper.make_model(onnx.helper.make_graph(nodes, "g", [x], [y])), "odd.onnx")
    outcome = ndnet("convert", "odd.onnx", "old.ndnet")
    assert_fails(outcome, 1, "Odd")
    assert "forged" in outcome[2]
    assert_inert(outcome[2])
    assert (tmp_path / "old.ndnet").read_text() == "old"
    assert (tmp_path / "junk.onnx").read_text() == "no model at all"


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ([], "required: COMMAND"),
        (["fly"], "invalid choice"),
        (["verify"], "required: PATH"),
        (["convert", "a.ndnet", "b.ndnet"], "one .onnx and one .ndnet"),
        (["convert", "a.pt", "b.onnx"], "got a.pt and b.onnx"),
    ],
)
def test_wrong_usage_is_one_line_with_status_2(ndnet, arguments, reason):
    assert_fails(ndnet(*arguments), 2, reason)


def test_ascii_terminal_and_closed_pipe_give_no_traceback(tmp_path):
    nd.save(nn.Dense(4, 2), tmp_path / "m.ndnet", example=X, metadata={"class": "猫"})
    command = (*COMMAND, "inspect", tmp_path / "m.ndnet")
    assert '"\\u732b"' in run(*command, env={**CHECKOUT, "PYTHONIOENCODING": "ascii"}).output()

    reader, writer = os.pipe()
    os.close(reader)
    env = {**os.environ, **CHECKOUT}
    outcome = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, env=env, check=False)
    os.close(writer)
    assert (outcome.returncode, outcome.stderr) == (1, b"")
