"""Finds the two OpenCL devices that the tests run on: PoCL, and the simulator Oclgrind."""

from __future__ import annotations

import os
import shutil
import sys
from pathlib import Path

from tools.shell import ToolError, run

LIBRARY_VARIABLE = "NDNET_OPENCL"

_OCLGRIND = Path("/usr/lib/oclgrind/liboclgrind-rt.so")


def variables(prefix: Path) -> dict[str, str]:
    """Returns the variable that leads to an environment's OpenCL, if it has one."""
    loader = prefix / "lib" / "libOpenCL.so.1"
    is_chosen = loader.exists() and LIBRARY_VARIABLE not in os.environ
    return {LIBRARY_VARIABLE: str(loader)} if is_chosen else {}


def simulator_variables(log: Path) -> dict[str, str] | None:
    """Returns the variables that make Oclgrind the device, or None on a system that has none.

    Only Debian and its descendants package it. There, and in CI, it must be installed.
    """
    if not _OCLGRIND.exists():
        if not shutil.which("apt-get") and not os.getenv("CI"):
            return None
        _install_simulator()
    return {LIBRARY_VARIABLE: str(_OCLGRIND), "OCLGRIND_DATA_RACES": "1", "OCLGRIND_LOG": str(log)}


def _install_simulator() -> None:
    if sys.platform != "linux" or os.geteuid() != 0 or not shutil.which("apt-get"):
        raise ToolError("The tests need Oclgrind. Install it: sudo apt-get install oclgrind")
    run("apt-get", "update", "-qq")
    run("apt-get", "install", "-qq", "--yes", "--no-install-recommends", "oclgrind")
