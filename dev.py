"""Sets up, builds and runs NDNet from a checkout.

usage: python dev.py COMMAND [ARGUMENTS]

  demo     train a small CNN from Python, then run the saved file in a C# app
  test     run the xUnit and pytest suites; arguments go to pytest, and if they
           name test files, only those run
  lint     check the format, style and types of the Python and the C#
  bench    run the benchmarks; arguments go to benchmarks/run.py
  api      record what is public now: the API reference and PublicAPI.Shipped.txt
  package  build the sdist, wheels and NuGet packages into dist/; arguments name
           the platforms, such as win-x64, that get a wheel with .NET inside
  gpu      build dist/gpu-report, a folder that needs no .NET, whose program checks
           and times NDNet on a machine's GPUs

Each command first installs what it needs into .dev/. See docs/development.md.
"""

from __future__ import annotations

import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from tools import distribution, gpu_report, opencl, packages
from tools.environment import Environment, prepare, prepare_cuda
from tools.sdk import INTEROP, SOLUTION_IS_BUILT, locator
from tools.shell import ROOT, ToolError

SOLUTION = "NDNet.sln"

# conftest.py makes the groups, and puts the longest first.
IN_TWO_PROCESSES = ("-n", "2", "--dist", "loadgroup", "--no-loadscope-reorder")

# The switch that caps x64 vectors at each width. .NET 10 ignores DOTNET_EnableAVX512F, and
# DOTNET_EnableHWIntrinsic=0 would take the 128-bit vectors away as well.
VECTOR_CAPS = {256: "DOTNET_EnableAVX512=0", 128: "DOTNET_EnableAVX2=0"}


def demo(*arguments: str) -> None:
    environment = _ready_to_import(packages.DEMO)
    environment.sdk.build_if_stale("samples/RunModel", ROOT / "artifacts/bin/RunModel/release")
    environment.run_python("examples/digits.py", *arguments)


def test(*arguments: str) -> None:
    environment = _ready_to_import(packages.EVERYTHING)
    if any(word.partition("::")[0].endswith(".py") and word[0] != "-" for word in arguments):
        environment.run_python("-m", "pytest", *arguments)
        return
    cuda = _cuda_options(environment)
    environment.sdk.build(SOLUTION)
    # Each pass runs one test at a time, so the narrower ones go beside the full one.
    with ThreadPoolExecutor(1) as pool:
        narrower = pool.submit(_run_narrower_kernels, environment)
        simulated = pool.submit(_run_simulated_gpu, environment)
        _run_xunit(environment, *cuda, *_as_options(opencl.variables(environment.prefix)))
        narrower.result()
        simulated.result()
    pytest = ("-m", "pytest", *IN_TWO_PROCESSES, *arguments)
    environment.run_python(*pytest, env={SOLUTION_IS_BUILT: "1"})


def lint(*arguments: str) -> None:
    if arguments:
        raise ToolError(f"lint takes no arguments, got {' '.join(arguments)}")
    environment = prepare(packages.EVERYTHING)
    python, sdk = environment.run_python, environment.sdk
    failures = []
    for check in (
        partial(python, "-m", "ruff", "check"),
        partial(python, "-m", "ruff", "format", "--check"),
        partial(python, "-m", "mypy"),
        partial(sdk.build, SOLUTION),
        partial(sdk.run, "format", SOLUTION, "--verify-no-changes", "--severity", "warn"),
    ):
        try:
            check()
        except ToolError as error:  # noqa: PERF203 - one run reports every kind of problem
            failures.append(str(error))
    if failures:
        raise ToolError("\n".join(failures))


def bench(*arguments: str) -> None:
    _ready_to_import(packages.EVERYTHING).run_python("benchmarks/run.py", *arguments)


def api(*arguments: str) -> None:
    if arguments:
        raise ToolError(f"api takes no arguments, got {' '.join(arguments)}")
    prepare(packages.EVERYTHING).run_python("-m", "tools.api")


def package(*arguments: str) -> None:
    platforms = distribution.choose_platforms(arguments)
    environment = prepare(packages.DEMO)
    for file in distribution.build(environment.python, environment.sdk, platforms, ROOT / "dist"):
        print(f"{file.stat().st_size / 1e6:6.2f} MB  {file.relative_to(ROOT)}")


def gpu(*arguments: str) -> None:
    if arguments:
        raise ToolError(f"gpu takes no arguments, got {' '.join(arguments)}")
    folder = Path("dist", "gpu-report")
    size = gpu_report.build(prepare(packages.DEMO), ROOT / folder)
    print(f"Copy {folder} ({size / 1e6:.0f} MB) to a GPU's machine, and run {gpu_report.PROGRAM}.")


def _ready_to_import(files: tuple[str, ...]) -> Environment:
    environment = prepare(files)
    environment.sdk.build_if_stale(INTEROP, locator.LIBRARY)
    return environment


def _cuda_options(environment: Environment) -> list[str]:
    if sys.platform == "linux":
        return _as_options({"NDNET_CUDA": str(prepare_cuda(environment))})
    if os.getenv("CI"):
        raise ToolError("The tests of the CUDA host need Linux.")
    print("The CUDA host is not checked: its tests need Linux.")
    return ["--filter", "Category!=Cuda"]


def _run_narrower_kernels(environment: Environment) -> None:
    for bits, switch in VECTOR_CAPS.items() if packages.is_x64() else ():
        expected = f"NDNET_EXPECT_VECTOR_BITS={bits}"
        _run_xunit(environment, "--filter", "Category=Kernels", "-e", switch, "-e", expected)


def _run_simulated_gpu(environment: Environment) -> None:
    with tempfile.TemporaryDirectory(prefix="ndnet-") as folder:
        if variables := opencl.simulator_variables(Path(folder, "oclgrind.log")):
            _run_xunit(environment, "--filter", "Category=Gpu", *_as_options(variables))
        else:
            print("The GPU kernels were not checked for races: this system has no Oclgrind.")


def _as_options(variables: dict[str, str]) -> list[str]:
    return [word for name, value in variables.items() for word in ("-e", f"{name}={value}")]


def _run_xunit(environment: Environment, *options: str) -> None:
    # Without this setting, a filter that matches nothing passes.
    strict = ("--", "RunConfiguration.TreatNoTestsAsError=true")
    environment.sdk.run("test", "tests/dotnet", "-c", "Release", "--no-build", *options, *strict)


def main(arguments: list[str]) -> int:
    commands = {each.__name__: each for each in (demo, test, lint, bench, api, package, gpu)}
    if not arguments or arguments[0] not in commands:
        asked = arguments[:1] in (["-h"], ["--help"])
        print(__doc__, file=sys.stdout if asked else sys.stderr)
        return 0 if asked else 2
    try:
        commands[arguments[0]](*arguments[1:])
    except ToolError as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
