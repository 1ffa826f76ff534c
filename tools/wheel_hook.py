"""The hatchling hook that builds the assemblies, and any runtime, into ndnet/_lib."""

from __future__ import annotations

import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# hatchling loads this file by its path, not as a part of its package.
sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tools import runtime
from tools.distribution import LIBRARY_VARIABLE, PLATFORM_VARIABLE
from tools.sdk import INTEROP, Sdk, locator
from tools.shell import ToolError

_OPTIONS = (
    # A newer SDK's new warnings must not stop an installation.
    "-p:RunAnalyzers=false",
    "-p:TreatWarningsAsErrors=false",
    # A server left running would hold pip's pipes and its temporary folder.
    "--disable-build-servers",
)


class AssembliesHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        sdk = Sdk.find()
        if sdk is None:
            sys.exit(f"Cannot build the ndnet wheel. {locator.explain_absence(locator.SDK)}")
        # Building elsewhere keeps stale files out of the wheel, and leaves the checkout as it was.
        self._scratch = tempfile.TemporaryDirectory(prefix="ndnet-")
        scratch = Path(self._scratch.name).resolve()
        try:
            if version == "editable":
                _build(sdk, locator.LIBRARY, scratch)
            else:
                _fill(build_data, sdk, scratch)
        except ToolError as error:
            sys.exit(str(error))

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()


def _build(sdk: Sdk, output: Path, scratch: Path) -> Path:
    sdk.build(INTEROP, "-o", output, "--artifacts-path", scratch, *_OPTIONS)
    return output


def _fill(build_data: dict[str, Any], sdk: Sdk, scratch: Path) -> None:
    library = Path(os.environ.get(LIBRARY_VARIABLE) or _build(sdk, scratch / "lib", scratch))
    files = [*library.glob("*.dll"), *library.glob("*.runtimeconfig.json")]
    places = {file: file.name for file in (*files, *library.glob("*THIRD-PARTY-NOTICES.TXT"))}
    if platform := os.environ.get(PLATFORM_VARIABLE):
        # Nothing in it depends on the version of Python.
        build_data.update(pure_python=False, tag=f"py3-none-{runtime.WHEEL_TAGS[platform]}")
        for file, place in runtime.fetch(sdk, platform, scratch).items():
            places[file] = f"dotnet/{place}"
    for file, place in places.items():
        build_data["force_include"][str(file)] = f"ndnet/_lib/{place}"
