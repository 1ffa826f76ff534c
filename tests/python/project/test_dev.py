"""What dev.py decides to run, with the programs that it calls replaced by a record."""

import os
import re
import sys
from pathlib import Path

import pytest

import dev
from support.processes import ROOT, run
from tools import environment, gpu_report, opencl, packages, runtime, sdk, shell
from tools.shell import ToolError


class Machine:
    """Stands in for conda, venv, pip and dotnet."""

    def __init__(self, home):
        self.prefix = home / "env"
        self.conda = "micromamba"
        self.sdk = sdk.Sdk(home / "installed-sdk")
        self.failing = {}
        self.commands = []
        self.installs = []

    def run(self, *command, env=None):
        words = [str(word) for word in command]
        self.commands.append(" ".join(words[1:]))
        if "--no-deps" in words:
            (self.prefix.parent / "cuda").mkdir()
        elif words[1] == "create" or "venv" in words:
            made = environment.Environment(self.prefix, self.sdk, is_conda=bool(self.conda))
            self.prefix.mkdir()
            made.python.parent.mkdir(exist_ok=True)
            made.python.touch()
        for word, error in self.failing.items():
            if word in words:
                raise error
        if words[-1].endswith("packages.txt"):
            kind = "pip" if "pip" in words else words[1]
            self.installs.append((kind, Path(words[-1]).read_text()))

    def kinds(self):
        return [kind for kind, _ in self.installs]

    def ran(self, text):
        return [command for command in self.commands if text in command]


@pytest.fixture
def machine(tmp_path, monkeypatch):
    fake = Machine(tmp_path / ".dev")
    monkeypatch.setattr(environment, "HOME", fake.prefix.parent)
    monkeypatch.setattr(environment, "_find_conda", lambda: fake.conda)
    monkeypatch.setattr(environment, "run", fake.run)
    monkeypatch.setattr(sdk, "run", fake.run)
    monkeypatch.setattr(opencl, "run", fake.run)
    monkeypatch.setattr(opencl, "_OCLGRIND", tmp_path)
    monkeypatch.setattr(sdk, "ROOT", tmp_path)
    monkeypatch.setattr(sdk.Sdk, "find", lambda: fake.sdk)
    return fake


def test_environment_and_pyproject_list_the_same_run_time_packages():
    listed = re.search(r"(?ms)^dependencies = \[(.*?)\]$", (ROOT / "pyproject.toml").read_text())
    required = set(re.findall(r'"(.+?)"', listed[1]))
    others = {"scikit-learn", "hatchling>=1.27"}
    assert set(packages.for_pip(packages.read(*packages.DEMO))) == required | others


def test_every_file_names_the_same_version_of_dotnet():
    major = sdk.locator.MAJOR_VERSION
    assert f"dotnet-sdk={major}" in packages.read(*packages.DEMO)
    assert f">net{major}.0<" in (ROOT / "Directory.Build.props").read_text()
    assert '"{}.{}.{}"'.format(*sdk.locator.SDK.oldest) in (ROOT / "global.json").read_text()


def test_specifications_are_reworded_for_pip():
    specs = ["python=3.12", "dotnet-sdk=10", "numpy>=2", "pytorch=*=cpu*", "ruff=0.16", "a==1.2"]
    assert packages.for_pip(specs) == ["numpy>=2", "torch", "ruff==0.16.*", "a==1.2"]
    assert packages.for_pip(["matplotlib-base"]) == ["matplotlib"]


def test_entry_that_cannot_be_read_is_refused(tmp_path):
    file = tmp_path / "environment.yml"
    file.write_text("name: x\ndependencies:\n  - numpy\n  - pip:\n    - tqdm\n")
    with pytest.raises(ToolError, match="'- pip:'"):
        packages.read(str(file))


@pytest.mark.parametrize(
    ("system", "processor", "build"),
    [
        ("linux", "x86_64", "cpu_mkl*"),
        ("win32", "AMD64", "cpu_mkl*"),
        ("linux", "aarch64", "cpu*"),
        ("darwin", "arm64", "cpu*"),
        ("darwin", "x86_64", "cpu*"),
    ],
)
def test_mkl_is_asked_for_only_where_it_exists(monkeypatch, system, processor, build):
    specs = packages.read(*packages.EVERYTHING)
    monkeypatch.setattr("sys.platform", system)
    monkeypatch.setattr("platform.machine", lambda: processor)
    assert f"pytorch=*={build}" in packages.for_conda(specs, with_sdk=False)
    for wanted in (packages.for_conda(specs, with_sdk=False), packages.for_pip(specs)):
        assert ("mpich" in wanted) == (system != "win32")


@pytest.mark.parametrize(
    ("conda", "kinds"), [("micromamba", ["create", "install"]), (None, ["pip", "pip"])]
)
def test_each_package_is_installed_once_and_no_earlier_than_needed(machine, conda, kinds):
    machine.conda = conda
    for command in ["demo", "demo", "test", "lint", "bench", "demo"]:
        assert dev.main([command]) == 0
    assert machine.kinds() == kinds
    assert ["torch" in listing for _, listing in machine.installs] == [False, True]
    assert len(machine.ran("-m venv")) == (conda is None)


@pytest.mark.parametrize("has_sdk", [True, False])
def test_conda_supplies_the_sdk_only_if_there_is_none(machine, has_sdk):
    if not has_sdk:
        machine.sdk = None
    variables = environment.prepare(packages.DEMO).variables()
    assert ("dotnet-sdk" in machine.installs[0][1]) != has_sdk
    assert Path(variables["DOTNET_ROOT"]).is_relative_to(machine.prefix) != has_sdk
    assert variables["DOTNET_ROOT"] in variables["PATH"].split(os.pathsep)
    assert machine.ran("--override-channels --channel conda-forge --file")


def test_with_neither_conda_nor_sdk_two_lines_say_what_to_install(machine, capsys):
    machine.conda = machine.sdk = None
    assert dev.main(["demo"]) == 1
    first, second = capsys.readouterr().err.splitlines()
    assert "micromamba" in first
    assert ".NET 10 SDK" in second


@pytest.mark.parametrize("step", ["create", "install"])
def test_interrupted_set_up_starts_again(machine, step):
    machine.failing = {step: KeyboardInterrupt()}
    dev.main(["demo"])
    assert dev.main(["test"]) == 130
    (machine.prefix / "half-written").touch()
    machine.failing, machine.installs = {}, []
    assert dev.main(["demo"]) == 0
    assert machine.kinds() == ["create"]
    assert not (machine.prefix / "half-written").exists()


def test_changed_pin_or_moved_checkout_makes_a_new_environment(machine, monkeypatch, tmp_path):
    dev.main(["demo"])
    monkeypatch.setattr(packages, "read", lambda *files: ["python=3.13"])
    dev.main(["demo"])
    moved = machine.prefix.parent.rename(tmp_path / "moved")
    machine.prefix = moved / "env"
    monkeypatch.setattr(environment, "HOME", moved)
    dev.main(["demo"])
    assert machine.kinds() == ["create"] * 3


def test_build_is_skipped_until_a_source_or_an_output_changes(machine, tmp_path):
    source, output = tmp_path / "src" / "Core" / "A.cs", tmp_path / "out" / "A.dll"
    for file in (source, output):
        file.parent.mkdir(parents=True)
        file.write_text("one")

    def builds():
        before = len(machine.commands)
        machine.sdk.build_if_stale("src/Interop", output.parent)
        return len(machine.commands) > before

    assert builds()
    for change in (lambda: source.write_text("three"), source.unlink, output.unlink):
        assert not builds()
        change()
        assert builds()


def test_failed_build_is_tried_again(machine):
    machine.failing = {"build": ToolError("no")}
    assert [dev.main(["demo"]), dev.main(["demo"])] == [1, 1]
    assert len(machine.ran(f"build {sdk.INTEROP}")) == 2


@pytest.mark.parametrize(("processor", "widths"), [("x86_64", ["256", "128"]), ("arm64", [])])
def test_kernels_are_rerun_on_each_narrower_path(machine, monkeypatch, processor, widths):
    monkeypatch.setattr("platform.machine", lambda: processor)
    assert dev.main(["test", "-k", "conv"]) == 0
    everything, *reruns, simulated = sorted(
        machine.ran("test tests/dotnet"), key=lambda run: "--filter" in run
    )
    assert "--filter" not in everything
    assert re.search("Category=Gpu .*OCLGRIND_DATA_RACES=1", simulated)
    assert [re.search(r"Kernels .*_VECTOR_BITS=(\d+)", rerun)[1] for rerun in reruns] == widths
    assert re.fullmatch("-m pytest -n 2 .* -k conv", machine.commands[-1])


@pytest.mark.parametrize(
    ("conda", "package"), [("micromamba", " cuda-nvrtc=13.0"), (None, " nvidia-cuda-nvrtc==13.0.*")]
)
def test_nvrtc_is_installed_for_the_tests_until_that_succeeds(machine, conda, package):
    machine.conda = conda
    machine.failing = {"--no-deps": ToolError("no")}
    assert [dev.main(["demo"]), dev.main(["test"])] == [0, 1]
    machine.failing = {}
    assert [dev.main(["test"]), dev.main(["test"])] == [0, 0]
    assert len(machine.ran(package)) == len(machine.ran("-e NDNET_CUDA=")) == 2


def test_only_ci_insists_on_the_cuda_tests(machine, monkeypatch, capsys):
    monkeypatch.setattr("sys.platform", "darwin")
    monkeypatch.delenv("CI", raising=False)
    assert dev.main(["test"]) == 0
    assert machine.ran("Category!=Cuda")
    monkeypatch.setenv("CI", "1")
    assert dev.main(["test"]) == 1
    assert "need Linux" in capsys.readouterr().err


def test_ci_fails_without_the_simulator(machine, monkeypatch, capsys):
    monkeypatch.setattr(opencl, "_OCLGRIND", machine.prefix / "missing")
    monkeypatch.setattr("shutil.which", lambda _: None)
    monkeypatch.setenv("CI", "1")
    assert dev.main(["test"]) == 1
    assert "apt-get install oclgrind" in capsys.readouterr().err


@pytest.mark.parametrize("word", ["--no-build", "DOTNET_EnableAVX2=0", "pytest"])
def test_a_failure_in_any_pass_fails_the_run(machine, monkeypatch, word):
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    machine.failing = {word: ToolError("no")}
    assert dev.main(["test"]) == 1


@pytest.mark.parametrize(
    "name",
    ["tests/python/arrays/test_array_files.py", "tests/python/arrays/test_array_files.py::test_a"],
)
def test_a_named_file_runs_alone(machine, name):
    assert dev.main(["test", "-x", name]) == 0
    assert machine.commands[-1] == f"-m pytest -x {name}"
    assert not machine.ran("NDNet.sln") + machine.ran("tests/dotnet")


def test_lint_runs_every_check_and_fails_if_one_does(machine, capsys):
    machine.failing = {"ruff": ToolError("ruff objects")}
    assert dev.main(["lint"]) == 1
    assert "ruff objects" in capsys.readouterr().err
    assert machine.ran("mypy")
    assert machine.ran("--verify-no-changes")


@pytest.mark.parametrize(
    ("system", "processor", "libc", "name"),
    [
        ("linux", "aarch64", "glibc", "linux-arm64"),
        ("linux", "x86_64", "", "linux-musl-x64"),
        ("darwin", "arm64", "", "osx-arm64"),
        ("win32", "AMD64", "", "win-x64"),
    ],
)
def test_platform_has_dotnets_name(monkeypatch, system, processor, libc, name):
    monkeypatch.setattr("sys.platform", system)
    monkeypatch.setattr("platform.machine", lambda: processor)
    monkeypatch.setattr("platform.libc_ver", lambda: (libc, ""))
    assert runtime.this_platform() == name


def test_the_gpu_folder_gets_the_program_alone_and_must_stay_small(machine, monkeypatch, tmp_path):
    def publish(*command, env=None):
        Path(command[-1], gpu_report.PROGRAM).write_bytes(bytes(size))
        Path(command[-1], "symbols").touch()

    monkeypatch.setattr(sdk, "run", publish)
    monkeypatch.setattr(dev, "ROOT", tmp_path)
    folder = tmp_path / "dist/gpu-report"
    folder.mkdir(parents=True)
    for size, status in ((39_000_000, 0), (40_000_000, 1)):  # noqa: B007 - publish reads it
        assert dev.main(["gpu"]) == status
    assert {file.name for file in folder.iterdir()} == {gpu_report.PROGRAM, "LICENSE", "NOTICE"}
    assert machine.ran(f"benchmarks/gpu_cases.py {folder}")


def test_unknown_platform_is_refused_before_any_work(machine, capsys):
    assert dev.main(["package", "win-x64", "amiga"]) == 1
    assert "no wheel for 'amiga'. Name any of: linux-x64, " in capsys.readouterr().err
    assert not machine.commands


def test_failing_or_missing_program_is_an_error(tmp_path):
    with pytest.raises(ToolError, match="status 3"):
        shell.run(sys.executable, "-c", "raise SystemExit(3)")
    with pytest.raises(ToolError, match="Could not run"):
        shell.run(tmp_path / "absent")


@pytest.mark.parametrize(("arguments", "status"), [([], 2), (["tset"], 2), (["--help"], 0)])
def test_usage_needs_only_the_standard_library(tmp_path, arguments, status):
    outcome = run(sys.executable, "-S", ROOT / "dev.py", *arguments, cwd=tmp_path)
    assert outcome.status == status
    assert "usage: python dev.py" in (outcome.stderr if status else outcome.stdout)
