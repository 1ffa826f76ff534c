"""Finds the installations of .NET on this machine, without starting one.

The build tools load this file by its path, so it imports only the standard library.
"""

from __future__ import annotations

import os
import platform
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

MAJOR_VERSION = 10
LIBRARY = Path(__file__).resolve().parents[1] / "_lib"


class Component(NamedTuple):
    """A part of .NET, of which an installation holds any number of versions side by side."""

    name: str
    folder: str
    # Uninstalling leaves empty version folders behind; this file shows that one is real.
    marker: str
    oldest: tuple[int, int, int]


RUNTIME = Component(
    "runtime", "shared/Microsoft.NETCore.App", "System.Private.CoreLib.dll", (MAJOR_VERSION, 0, 0)
)
SDK = Component("SDK", "sdk", "dotnet.dll", (MAJOR_VERSION, 0, 100))


def find(component: Component) -> list[Path]:
    """Returns the installations that have a recent enough `component`, preferred ones first."""
    return [
        root
        for root in _roots()
        if any(_is_recent(version, component) for version in _versions(root, component))
    ]


def explain_absence(component: Component) -> str:
    """Says what was found in place of `component`, and what to install."""
    older = [f"{version} in {root}" for root in _roots() for version in _versions(root, component)]
    found = "only " + ", ".join(older) if older else "none"
    return (
        f"NDNet needs the .NET {MAJOR_VERSION} {component.name} or newer, and found {found}. "
        "Install it from https://dot.net/download, or with "
        f'`conda install -c conda-forge "dotnet-{component.name.lower()}>={MAJOR_VERSION}"`. '
        "If it is already installed, set DOTNET_ROOT to its folder."
    )


def conda_root(prefix: str | Path) -> Path:
    """Returns where conda puts .NET in an environment; only activation adds that to PATH."""
    return Path(prefix, "dotnet" if sys.platform == "win32" else "lib/dotnet")


def _roots() -> list[Path]:
    return list(dict.fromkeys(Path(os.path.realpath(root)) for root in _candidates()))


def _candidates() -> Iterator[str | Path]:
    yield LIBRARY / "dotnet"
    for variable in (f"DOTNET_ROOT_{architecture().upper()}", "DOTNET_ROOT"):
        if root := os.environ.get(variable):
            yield root
    yield conda_root(sys.prefix)
    yield conda_root(sys.base_prefix)
    if command := shutil.which("dotnet"):
        yield Path(command).resolve().parent
    yield from _usual_places()


def _usual_places() -> Iterator[str | Path]:
    if sys.platform == "win32":
        yield Path(os.environ.get("PROGRAMFILES", r"C:\Program Files"), "dotnet")
        yield Path(os.environ.get("PROGRAMFILES", r"C:\Program Files"), "dotnet", "x64")
        yield os.path.expandvars(r"%LOCALAPPDATA%\Microsoft\dotnet")
    else:
        for name in (f"install_location_{architecture()}", "install_location"):
            with suppress(OSError, UnicodeError):
                yield Path("/etc/dotnet", name).read_text(encoding="utf-8").strip()
        yield from ("/usr/share/dotnet", "/usr/lib/dotnet", "/usr/lib64/dotnet")
        yield from ("/usr/local/share/dotnet", "/usr/local/share/dotnet/x64")
        yield from ("/opt/homebrew/opt/dotnet/libexec", "/usr/local/opt/dotnet/libexec")
        yield "/var/snap/dotnet/common/dotnet"
    with suppress(RuntimeError):  # An account need not have a home.
        yield Path.home() / ".dotnet"


def architecture() -> str:
    """Returns .NET's name for this processor."""
    machine = platform.machine().lower()
    return {"x86_64": "x64", "amd64": "x64", "aarch64": "arm64"}.get(machine, machine)


def _versions(root: Path, component: Component) -> list[str]:
    try:
        folders = (root / component.folder).iterdir()
        return sorted(folder.name for folder in folders if (folder / component.marker).is_file())
    except OSError:
        return []


def _is_recent(version: str, component: Component) -> bool:
    match = re.fullmatch(r"(\d+)\.(\d+)\.(\d+)(-.+)?", version)
    if match is None:
        return False
    numbers = tuple(int(number) for number in match.groups()[:3])
    # A preview comes before the release that it is numbered after.
    return numbers > component.oldest if match[4] else numbers >= component.oldest
