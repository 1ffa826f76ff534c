"""Builds the C# projects with the .NET SDK."""

from __future__ import annotations

import hashlib
import importlib.util
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from tools.shell import ROOT, run

if TYPE_CHECKING:
    from ndnet._runtime import locator
else:
    # Loaded by path, because importing the package takes NumPy, which may not be installed yet.
    _path = ROOT / "python/ndnet/_runtime/locator.py"
    _spec = importlib.util.spec_from_file_location("locator", _path)
    locator = importlib.util.module_from_spec(_spec)
    _spec.loader.exec_module(locator)

__all__ = ["INTEROP", "SOLUTION_IS_BUILT", "Sdk", "locator"]

INTEROP = "src/NDNet.Interop"
# This variable tells the tests that they need not build the solution's projects again.
SOLUTION_IS_BUILT = "NDNET_SOLUTION_IS_BUILT"
_SETTINGS = ("Directory.Build.props", "Directory.Packages.props", "global.json", ".editorconfig")
_QUIET = {"DOTNET_NOLOGO": "1", "DOTNET_CLI_TELEMETRY_OPTOUT": "1"}


class Sdk:
    """One installation of the .NET SDK."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.program = root / ("dotnet.exe" if sys.platform == "win32" else "dotnet")

    @classmethod
    def find(cls) -> Sdk | None:
        roots = locator.find(locator.SDK)
        return cls(roots[0]) if roots else None

    def variables(self, base: Mapping[str, str]) -> dict[str, str]:
        """Returns `base`, changed so that child processes find this SDK."""
        return {
            **_QUIET,
            # The projects target one version of .NET, and a newer SDK may be the only one here.
            "DOTNET_ROLL_FORWARD": "Major",
            **base,
            "DOTNET_ROOT": str(self.root),
            "PATH": os.pathsep.join([str(self.root), base.get("PATH", os.defpath)]),
        }

    def run(self, *arguments: str | Path) -> None:
        run(self.program, *arguments, env=self.variables(os.environ))

    def build(self, project: str, *options: str | Path) -> None:
        self.run("build", project, "-c", "Release", "-v", "quiet", *options)

    def build_if_stale(self, project: str, output: Path) -> None:
        """Builds `project` into `output`, unless neither has changed since the last time."""
        stamp = ROOT / "artifacts" / f"{Path(project).name}.stamp"
        inputs = [ROOT / name for name in (*_SETTINGS, "src", project)]
        sources = _fingerprint(*inputs)
        if stamp.is_file() and stamp.read_text() == sources + _fingerprint(output):
            return
        self.build(project, "-o", output)
        stamp.parent.mkdir(exist_ok=True)
        stamp.write_text(sources + _fingerprint(output))


def _fingerprint(*places: Path) -> str:
    digest = hashlib.sha256()
    for place in places:
        for file in sorted(place.rglob("*")) if place.is_dir() else [place]:
            if file.is_file():
                status = file.stat()
                digest.update(os.fsencode(f"{file} {status.st_size} {status.st_mtime_ns}\n"))
    return digest.hexdigest()
