"""The program of `dev.py gpu`, under .NET and on the processor's OpenCL, and its PyTorch side."""

import importlib
import json
import re
import shutil
import subprocess
import sys

import pytest
import torch

from support.processes import ROOT, TIMEOUT_SECONDS, built, run
from tools.sdk import Sdk

QUICK = ("--device", "opencl:0", "--rounds", "1", "--seconds", "0.001")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    assembly = built("benchmarks/GpuReport")
    folder = shutil.copytree(assembly.parent, tmp_path_factory.mktemp("report") / "program")
    run(sys.executable, ROOT / "benchmarks/gpu_cases.py", folder).output()
    return Sdk.find().program, folder / assembly.name


@pytest.fixture
def side_cuda(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    module = importlib.import_module("side_cuda")
    monkeypatch.setattr(module, "DEVICE", "cpu")
    return module


def test_a_processor_is_checked_but_never_passes_for_a_gpu(program, tmp_path):
    only = ("--only", "GpuCopyTests|^(train|predict) tiny$|float32 64x64x64 TAB|arrays exp 10.4")
    run(*program, *QUICK, *only, cwd=tmp_path).output()
    report = (tmp_path / "gpu-report.md").read_text(encoding="utf-8")
    assert "**This report is of no GPU.**" in report
    assert "## opencl:0, not a GPU: " in report
    assert re.search(r"\| GpuCopyTests \| [1-9]\d* \| 0 \|", report)
    assert "tiny |" not in report

    timed = run(*program, *QUICK, *only, "--time-processors", cwd=tmp_path).output()
    assert "They say nothing of any GPU" in timed
    assert len(re.findall(r"(?m)^\| .* \| [\d.]+ [µm]s \|$", timed)) == 4


def test_a_case_that_fails_is_reported_and_the_next_one_runs(program, tmp_path):
    folder = shutil.copytree(program[1].parent, tmp_path / "program")
    cases = json.loads((folder / "cases.json").read_text())
    cases["arrays"]["add 10^4"]["name"] = "unheard of"
    (folder / "cases.json").write_text(json.dumps(cases))
    options = (*QUICK, "--time-processors", "--only", "arrays (add|exp) 10.4")
    outcome = run(program[0], folder / program[1].name, *options, cwd=tmp_path)
    assert outcome.status == 1
    assert re.search(r"(?s)add 10\^4 \| Failed.*exp 10\^4 \| \d.*'unheard of'", outcome.stdout)


def test_a_pattern_that_matches_nothing_does_not_pass(program, tmp_path):
    outcome = run(*program, *QUICK, "--only", "unheard of", cwd=tmp_path)
    assert outcome.status == 1
    assert "Nothing was checked or timed." in outcome.stdout


@pytest.mark.parametrize("words", [["--rounds", "-1"], ["--only", "("], ["--device", "cuda:99"]])
def test_a_bad_option_is_refused(program, tmp_path, words):
    outcome = run(*program, *words, cwd=tmp_path)
    assert (outcome.status, outcome.stdout) == (2, "")
    assert words[1] in outcome.stderr


def test_the_folder_has_all_that_pytorch_imports(program, tmp_path):
    worker = program[1].parent / "pytorch/worker.py"
    outcome = run(sys.executable, worker, "cuda", "0", env={"NDNET_REPORT_GPU": "X"}, cwd=tmp_path)
    assert "has no CUDA device 'X'" in outcome.stderr


def test_both_sides_build_the_same_networks(program, side_cuda):
    names = [name for name in side_cuda.PREDICT if not re.search("-odd|1x128|16x64", name)]
    requests = "".join(json.dumps(["size", 0, [name]]) + "\n" for name in names)
    answers = subprocess.check_output(
        [*program, "serve", "cpu"], input=requests, text=True, timeout=TIMEOUT_SECONDS
    )
    ours = dict(zip(names, map(json.loads, answers.splitlines()[1:]), strict=True))
    for name in names:
        network = side_cuda.PREDICT[name]
        model = side_cuda.side_torch.build(network).eval()
        outputs = model(torch.from_numpy(network.batches()[0][0])).numel()
        assert ours[name] == [sum(each.numel() for each in model.parameters()), outputs], name
    # As torchvision lists them.
    published = {"ResNet-18": 11689512, "MobileNet v3 small": 2542856, "EfficientNet-B0": 5288548}
    assert {name: ours[f"{name}, 224x224"][0] for name in published} == published


def test_pytorch_runs_each_kind_of_case(side_cuda):
    (step,) = side_cuda.train("GPT, 4 layers, 12x64")
    assert 4 < step() < 5  # A guess among 65 symbols costs 4.2.
    assert [call().shape for call in side_cuda.predict("cnn")] == [(1, 10)] * 2
    assert isinstance(side_cuda.gemm("float32 1x784x256 ATB")[0](), float)
    for name in side_cuda.OPERATIONS:
        assert isinstance(side_cuda.arrays(f"{name} 10^4")[0](), float)
