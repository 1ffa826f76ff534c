"""Builds all that a release consists of, from one build of the assemblies."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tools import runtime
from tools.sdk import INTEROP, Sdk
from tools.shell import ROOT, ToolError, run

# Through these, the wheel's hook learns where the built assemblies are, and which runtime to add.
LIBRARY_VARIABLE = "NDNET_WHEEL_LIBRARY"
PLATFORM_VARIABLE = "NDNET_WHEEL_PLATFORM"

LIBRARY = ROOT / "artifacts/bin/NDNet.Interop/release"
STRIPPED = ROOT / "artifacts/stripped"

NUGET_PACKAGES = ("NDNet.Core", "NDNet.Layers", "NDNet.Gpu", "NDNet.Onnx", "NDNet.Text")


def choose_platforms(names: Sequence[str]) -> list[str]:
    """Returns the platforms to make wheels for: those named, or else this one."""
    chosen = list(dict.fromkeys(names)) or [runtime.this_platform()]
    for name in chosen:
        if name not in runtime.WHEEL_TAGS:
            known = ", ".join(runtime.WHEEL_TAGS)
            raise ToolError(f"package has no wheel for {name!r}. Name any of: {known}")
    return chosen


def build(python: Path, sdk: Sdk, platforms: Sequence[str], output: Path) -> list[Path]:
    """Puts the packages in `output`, once all of them are made, and returns their paths."""
    sdk.build(INTEROP)
    with tempfile.TemporaryDirectory(prefix="ndnet-") as staging:
        _pack(sdk, staging)
        hatchling = (python, "-m", "hatchling", "build", "-d", staging, "-t")
        run(*hatchling, "sdist")
        for platform in ("", *platforms):
            settings = {LIBRARY_VARIABLE: str(LIBRARY), PLATFORM_VARIABLE: platform}
            run(*hatchling, "wheel", env={**sdk.variables(os.environ), **settings})
        output.mkdir(parents=True, exist_ok=True)
        return [Path(shutil.copy(file, output)) for file in sorted(Path(staging).iterdir())]


def _pack(sdk: Sdk, output: str) -> None:
    """Makes the NuGet packages. The wheels keep whole assemblies, since Python reflects on them."""
    sdk.build("tools/Strip")
    sdk.run(ROOT / "artifacts/bin/Strip/release/Strip.dll", LIBRARY, STRIPPED, *NUGET_PACKAGES)
    options = ("-c", "Release", "-v", "quiet", "--no-build", f"-p:StrippedFolder={STRIPPED}")
    for name in NUGET_PACKAGES:
        sdk.run("pack", f"src/{name}", *options, "-o", output)
