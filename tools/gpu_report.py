"""Builds the folder with which anyone can check and time NDNet on a GPU, with no .NET."""

from __future__ import annotations

import shutil
import sys
import tempfile
from pathlib import Path

from tools.environment import Environment
from tools.shell import ROOT, ToolError

PROGRAM = "GpuReport.exe" if sys.platform == "win32" else "GpuReport"

_MOST_BYTES = 40_000_000


def build(environment: Environment, folder: Path) -> int:
    """Fills `folder`, and returns its size in bytes."""
    with tempfile.TemporaryDirectory(prefix="ndnet-") as published:
        options = ("-v", "quiet", "-p:RunAnalyzers=false", "-o", published)
        environment.sdk.run("publish", "benchmarks/GpuReport", *options)
        environment.run_python("benchmarks/gpu_cases.py", folder)
        for file in (Path(published, PROGRAM), ROOT / "LICENSE", ROOT / "NOTICE"):
            shutil.copy(file, folder)
    size = sum(file.stat().st_size for file in folder.rglob("*"))
    if size > _MOST_BYTES:
        raise ToolError(f"{folder} takes {size / 1e6:.0f} MB, over {_MOST_BYTES / 1e6:.0f} MB.")
    return size
