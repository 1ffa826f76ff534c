"""The devices on which arrays lie and models run."""

from __future__ import annotations

from typing import Any

from . import call

CPU = "cpu"


class _NoDeviceError(ValueError, RuntimeError):
    """A wrong argument, or a machine that lacks something: callers may take it for either."""


class Device(str):
    """A device, which is also its name as a string. `Device("gpu")` finds one as `device=` does."""

    __slots__ = ()

    def __new__(cls, name: str) -> Device:
        return resolve(name)

    @property
    def name(self) -> str:
        """The plain string: "cpu", or such as "cuda:0" and "opencl:1"."""
        return str(self)

    @property
    def description(self) -> str:
        """What its driver calls it."""
        return str(call("DeviceFacade.Describe", self)[0])

    @property
    def memory(self) -> int:
        """How much memory it has, in bytes."""
        return int(call("DeviceFacade.Describe", self)[1])

    @property
    def is_gpu(self) -> bool:
        """False for the CPU, also where a driver presents that as an OpenCL device."""
        return bool(call("DeviceFacade.Describe", self)[2])

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        # The machine that loads the pickle need not have the device.
        return str, (self.name,)


def devices() -> list[Device]:
    """Returns the CPU, and then all that this machine's OpenCL and CUDA drivers offer."""
    return [named(name) for name in call("DeviceFacade.Names")]


def named(name: str) -> Device:
    """Wraps a name that C# has given."""
    return str.__new__(Device, name)


def resolve(device: object, local_rank: int = 0) -> Device:
    """Returns the device that a `device=` argument means. None is the CPU."""
    if isinstance(device, Device):
        return device
    if device is None or device == CPU:
        return named(CPU)
    if not isinstance(device, str):
        raise _NoDeviceError(f"A device is a name such as 'cpu' or 'gpu', got {device!r}.")
    try:
        return named(call("DeviceFacade.Resolve", device, local_rank))
    except (RuntimeError, ValueError) as error:
        raise _NoDeviceError(*error.args) from None
