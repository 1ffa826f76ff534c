"""Reads the environment files, and words their packages for conda or for pip."""

from __future__ import annotations

import platform
import re
import sys

from tools.shell import ROOT, ToolError

DEMO = ("environment.yml",)
EVERYTHING = (*DEMO, "environment-dev.yml")
CUDA = ("environment-cuda.yml",)

_PIP_NAMES = {
    "pytorch": "torch",
    "matplotlib-base": "matplotlib",
    "python": None,
    "dotnet-sdk": None,
    "pocl-cpu": None,
    "ocl-icd": None,
    "cuda-nvrtc": "nvidia-cuda-nvrtc",
    "cuda-nvrtc-dev": None,
    "cuda-cudart-dev_linux-64": "nvidia-cuda-runtime",
    "cuda-crt-dev_linux-64": "nvidia-cuda-crt",
    "cuda-cccl_linux-64": "nvidia-cuda-cccl",
    "libcublas-dev": "nvidia-cublas",
}

# What conda-forge does not build for a platform.
_MISSING = {"win32": {"mpich", "pocl-cpu", "ocl-icd"}, "darwin": {"pocl-cpu", "ocl-icd"}}


def read(*files: str) -> list[str]:
    """Returns the conda specifications that the files list."""
    specs = []
    for file in files:
        text = (ROOT / file).read_text(encoding="utf-8")
        for line in text.partition("\ndependencies:\n")[2].splitlines():
            entry = line.partition("#")[0].strip()
            if match := re.fullmatch(r"- (\w[^\s:]*)", entry):
                specs.append(match[1])
            elif entry:
                raise ToolError(f"{file}: expected '- package', with no spaces, got {entry!r}")
    return specs


def for_conda(specs: list[str], *, with_sdk: bool) -> list[str]:
    chosen = [spec for spec in _available(specs) if with_sdk or _name(spec) != "dotnet-sdk"]
    # The benchmarks compare against MKL, which is built only for these platforms.
    if is_x64() and sys.platform in {"linux", "win32"}:
        return [spec.replace("=cpu*", "=cpu_mkl*") for spec in chosen]
    return chosen


def for_pip(specs: list[str]) -> list[str]:
    requirements = []
    for spec in _available(specs):
        name = _name(spec)
        version = spec[len(name) :]
        if version.startswith("=") and not version.startswith("=="):
            # conda's name=version=build, where the version is a prefix.
            prefix = version.split("=")[1].rstrip(".*")
            version = f"=={prefix}.*" if prefix else ""
        if pip_name := _PIP_NAMES.get(name, name):
            requirements.append(pip_name + version)
    return requirements


def is_x64() -> bool:
    return platform.machine().lower() in {"x86_64", "amd64"}


def _available(specs: list[str]) -> list[str]:
    return [spec for spec in specs if _name(spec) not in _MISSING.get(sys.platform, ())]


def _name(spec: str) -> str:
    return re.split(r"[=<>!~]", spec)[0]
