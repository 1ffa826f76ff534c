"""The packages that only some features need."""

from __future__ import annotations

import importlib.util


def require(feature: str, module: str, package: str) -> None:
    """Raises an error that says what to install, unless the module can be imported."""
    if importlib.util.find_spec(module) is None:
        raise ModuleNotFoundError(
            f"{feature} needs the {package} package. Install it with `pip install {package}`, "
            f"or with `conda install -c conda-forge {package}`.",
            name=module,
        )
