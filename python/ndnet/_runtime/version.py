"""Finds the package's version without starting .NET."""

from __future__ import annotations

import re
from pathlib import Path


def find() -> str:
    """Returns the version of the checkout that the package lies in, or else the installed one."""
    root = Path(__file__).resolve().parents[3]
    if (root / "src" / "NDNet.Core").is_dir():
        settings = (root / "Directory.Build.props").read_text(encoding="utf-8")
        return str(re.findall("<Version>([^<]+)<", settings)[0])
    from importlib import metadata

    try:
        return metadata.version("ndnet")
    except metadata.PackageNotFoundError:
        return "0+unknown"
