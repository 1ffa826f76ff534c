"""Sets up the Python environment in .dev, with conda or with venv and pip."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tools import opencl, packages
from tools.sdk import Sdk, locator
from tools.shell import ROOT, ToolError, run

HOME = ROOT / ".dev"

_OLDEST_PYTHON = (3, 10)
_PYTHON_NAMES = ("python3", "python", *(f"python3.{minor}" for minor in range(14, 9, -1)))
_WHAT_TO_INSTALL = (
    "Install micromamba (https://mamba.readthedocs.io), mamba or conda, which brings the rest.\n"
    "Or install the .NET 10 SDK (https://dot.net/download) and Python 3.10 or newer."
)


@dataclass(frozen=True)
class Environment:
    """A Python environment, and the SDK that goes with it."""

    prefix: Path
    sdk: Sdk
    is_conda: bool

    @property
    def python(self) -> Path:
        return self._program_folders()[0] / ("python.exe" if sys.platform == "win32" else "python")

    def run_python(self, *arguments: str | Path, env: Mapping[str, str] | None = None) -> None:
        run(self.python, *arguments, env={**self.variables(), **(env or {})})

    def variables(self) -> dict[str, str]:
        """Returns the variables that activating the environment would give."""
        variables = self.sdk.variables(os.environ)
        variables["PATH"] = os.pathsep.join([*map(str, self._program_folders()), variables["PATH"]])
        variables["PYTHONNOUSERSITE"] = "1"
        variables.pop("PYTHONHOME", None)
        return variables | opencl.variables(self.prefix)

    def _program_folders(self) -> list[Path]:
        if sys.platform != "win32":
            return [self.prefix / "bin"]
        if self.is_conda:
            return [self.prefix, self.prefix / "Library" / "bin", self.prefix / "Scripts"]
        return [self.prefix / "Scripts"]


def prepare(files: tuple[str, ...]) -> Environment:
    """Returns an environment with the packages in `files`, installing those that it lacks."""
    prefix, conda, sdk = HOME / "env", _find_conda(), Sdk.find()
    own_sdk = Sdk(locator.conda_root(prefix.resolve()))
    if sdk is None and conda is None:
        raise ToolError(_WHAT_TO_INSTALL)
    environment = Environment(prefix, sdk or own_sdk, is_conda=conda is not None)
    specs = packages.read(*files)
    if conda:
        wanted = packages.for_conda(specs, with_sdk=environment.sdk.root == own_sdk.root)
    else:
        wanted = packages.for_pip(specs)

    # An environment cannot be moved, so its place is part of what it is.
    identity = f"{'conda' if conda else 'venv'} in {prefix}"
    stamp = HOME / "installed.json"
    with _exclusively():
        installed = _read_stamp(stamp, identity) if environment.python.exists() else set()
        if installed.issuperset(wanted):
            return environment
        # The stamp is absent while the environment changes, so an interrupted one is made anew.
        stamp.unlink(missing_ok=True)
        fresh = not (installed and installed.issubset(wanted))
        if fresh and prefix.exists():
            shutil.rmtree(prefix)
        # A file keeps ">=" away from cmd.exe, through which conda.bat runs.
        listing = HOME / "packages.txt"
        listing.write_text("\n".join(wanted) + "\n", encoding="utf-8")
        if conda:
            run(conda, "create" if fresh else "install", *_into(prefix), "--file", listing)
        else:
            if fresh:
                run(_find_python(), "-m", "venv", prefix)
            environment.run_python("-m", "pip", "install", "--requirement", listing)
        _link_checkout(environment)
        stamp.write_text(json.dumps({identity: wanted}), encoding="utf-8")
    return environment


def prepare_cuda(environment: Environment) -> Path:
    """Returns a folder with NVRTC and NVIDIA's headers, installing them if it lacks any."""
    prefix, conda = HOME / "cuda", _find_conda()
    specs = packages.read(*packages.CUDA)
    wanted = specs if conda else packages.for_pip(specs)
    stamp = prefix / "installed.json"
    with _exclusively():
        if _read_stamp(stamp, str(prefix)) != set(wanted):
            shutil.rmtree(prefix, ignore_errors=True)
            if conda:
                run(conda, "create", "--no-deps", *_into(prefix), *wanted)
            else:
                pip = ("-m", "pip", "install", "--no-deps")
                environment.run_python(*pip, "--target", prefix, *wanted)
            stamp.write_text(json.dumps({str(prefix): wanted}), encoding="utf-8")
    return prefix


def _into(prefix: Path) -> tuple[str, ...]:
    return ("-y", "-q", "--prefix", str(prefix), "--override-channels", "--channel", "conda-forge")


def _find_conda() -> str | None:
    # In most shells these are functions, and only the variables lead to the programs.
    names = ("micromamba", "mamba", os.getenv("MAMBA_EXE"), "conda", os.getenv("CONDA_EXE"))
    return next(filter(None, (shutil.which(name) for name in names if name)), None)


def _find_python() -> str:
    check = f"import sys; sys.exit(sys.version_info < {_OLDEST_PYTHON})"
    for python in filter(None, [sys.executable, *map(shutil.which, _PYTHON_NAMES)]):
        if subprocess.call([python, "-c", check], stderr=subprocess.DEVNULL) == 0:
            return python
    raise ToolError(_WHAT_TO_INSTALL)


def _read_stamp(stamp: Path, identity: str) -> set[str]:
    try:
        return set(json.loads(stamp.read_text(encoding="utf-8"))[identity])
    except (OSError, ValueError, KeyError):
        return set()


def _link_checkout(environment: Environment) -> None:
    pattern = "Lib/site-packages" if sys.platform == "win32" else "lib/python*/site-packages"
    for site in environment.prefix.glob(pattern):
        # A relative path, because the checkout's own may not survive the encoding of .pth files.
        link = os.path.relpath(ROOT / "python", site)
        (site / "ndnet-checkout.pth").write_text(link + "\n", encoding="utf-8")


@contextmanager
def _exclusively() -> Iterator[None]:
    """Waits for any other dev.py's set-up, which would otherwise look like an interrupted one."""
    HOME.mkdir(exist_ok=True)
    with (HOME / "lock").open("a") as file:
        if sys.platform == "win32":
            import msvcrt

            try:
                msvcrt.locking(file.fileno(), msvcrt.LK_LOCK, 1)
            except OSError as error:
                raise ToolError("Another dev.py is setting up. Try again after it.") from error
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX)
        yield
