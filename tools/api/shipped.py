"""Keeps the lists against which PublicApiAnalyzers checks each build."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path

from tools.sdk import INTEROP, Sdk, locator
from tools.shell import ROOT, ToolError

# Each package, with its namespace.
PROJECTS = {"NDNet.Core": "NDNet"} | {
    name: name for name in ("NDNet.Layers", "NDNet.Gpu", "NDNet.Onnx", "NDNet.Text")
}

_HEADER = "#nullable enable"
_UNLISTED, _GONE = "RS0016", "RS0017"


def symbols(project: str, state: str = "Shipped") -> set[str]:
    """Returns what one of a project's two lists holds."""
    return set(_path(project, state).read_text(encoding="utf-8-sig").splitlines()) - {_HEADER, ""}


def update() -> list[str]:
    """Makes the shipped lists say what is public now. Returns the symbols that they have lost."""
    sdk = Sdk.find()
    if sdk is None:
        raise ToolError(locator.explain_absence(locator.SDK))
    lost = []
    # A build of its own, since one that is up to date reports nothing.
    with tempfile.TemporaryDirectory(prefix="ndnet-") as scratch:
        options = ("-p:TreatWarningsAsErrors=false", "-p:LogFindings=true", "-clp:ErrorsOnly")
        sdk.build(INTEROP, "--artifacts-path", scratch, *options)
        for project in PROJECTS:
            log = Path(scratch, "obj", project, "findings.sarif")
            listed = symbols(project) | symbols(project, "Unshipped")
            gone = _reported(log, _GONE)
            lost += sorted(gone & symbols(project))
            _write(project, "Shipped", (listed | _reported(log, _UNLISTED)) - gone)
            _write(project, "Unshipped", set())
    return lost


def _reported(log: Path, rule: str) -> set[str]:
    findings = json.loads(log.read_text(encoding="utf-8-sig"))["runs"][0]["results"]
    details = (f["properties"]["customProperties"] for f in findings if f["ruleId"] == rule)
    return {detail.get("APINameWithNullability") or detail["APIName"] for detail in details}


def _write(project: str, state: str, listed: set[str]) -> None:
    _path(project, state).write_bytes("\n".join([_HEADER, *sorted(listed), ""]).encode())


def _path(project: str, state: str) -> Path:
    return ROOT / "src" / project / f"PublicAPI.{state}.txt"
