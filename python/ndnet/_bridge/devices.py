"""The one device that NDNet has."""

from __future__ import annotations

CPU = "cpu"


def check_device(device: object) -> None:
    """Refuses any device but the CPU. None means the default."""
    if device is not None and device != CPU:
        raise ValueError(f"NDNet has only the device '{CPU}', got {device!r}.")
