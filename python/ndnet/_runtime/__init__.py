"""Starts .NET inside this process, on first use, and loads assemblies into it."""

from __future__ import annotations

import ctypes
import errno
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any

from . import fork, locator

_CONFIG = "NDNet.Interop.runtimeconfig.json"
_ASSEMBLIES = ("NDNet.Core.dll", "NDNet.Layers.dll", "NDNet.Interop.dll")
# .NET loads these when a device or `ndnet.text` is first used.
_ON_DEMAND = (
    "NDNet.Gpu.dll",
    "NDNet.Text.dll",
    "Microsoft.Extensions.AI.Abstractions.dll",
    "Microsoft.ML.Tokenizers.dll",
)

_lock = threading.Lock()
_ready = False
# The process in which .NET was started. It differs from this one in a forked child.
_owner: int | None = None


def start() -> None:
    """Starts .NET, or joins the one that is running, and loads NDNet's assemblies.

    Any thread may call this, any number of times.

    Raises:
        RuntimeError: No suitable runtime is installed, the assemblies are missing, or this process
            was forked from one in which .NET had started.
    """
    global _ready
    if _owner is not None and _owner != os.getpid():
        raise RuntimeError(
            "NDNet cannot run in a process forked after .NET started. Start workers with 'spawn': "
            "multiprocessing.get_context('spawn'), or DataLoader(multiprocessing_context='spawn')."
        )
    with _lock:
        if _ready:
            return
        _check_library()
        if not _is_running():
            _launch()
        _claim()
        _check_running_version()
        for name in _ASSEMBLIES:
            _load_own(locator.LIBRARY / name)
        _ready = True


def load_assembly(path: str | os.PathLike[str]) -> Any:
    """Loads a .NET assembly, so that its namespaces can be imported like Python packages.

    Its dependencies are looked for beside it, but for NDNet itself: it gets the copy that Python
    uses, so both sides work on the same objects. An assembly stays loaded until Python exits.

    Args:
        path: The assembly's `.dll` file.

    Returns:
        The `System.Reflection.Assembly`, as a pythonnet object.

    Raises:
        FileNotFoundError: There is no such file.
        ValueError: The file is not an assembly that this process can load.
    """
    file = Path(path).resolve()
    if not file.is_file():
        raise FileNotFoundError(errno.ENOENT, "load_assembly: no such file", str(file))
    start()
    # The first copy of a dependency to be loaded serves everyone, and NDNet needs its own versions.
    own = {library.stem: _load_own(library) for library in locator.LIBRARY.glob("*.dll")}
    assembly = _load(file)
    for wanted in assembly.GetReferencedAssemblies():
        if wanted.Name in own and wanted.Version.CompareTo(own[wanted.Name].GetName().Version) > 0:
            raise ValueError(
                f"load_assembly: {file} was built against {wanted.Name} {wanted.Version}, and this "
                f"package has {own[wanted.Name].GetName().Version}. Upgrade ndnet, or rebuild it."
            )
    _unshadow(assembly)
    return assembly


def _unshadow(assembly: Any) -> None:
    """Imports the namespaces that a folder of their name, such as the project's, would hide."""
    import System

    try:
        roots = {(kind.Namespace or "").partition(".")[0] for kind in assembly.GetExportedTypes()}
    except System.Exception:  # A dependency is missing, which shows on first use.
        return
    finders = [finder for finder in sys.meta_path if type(finder).__name__ == "DotNetFinder"]
    for name in roots - {"", *sys.modules}:
        # Python takes any folder for a package, but one without `__init__.py` has no origin.
        if (folder := PathFinder.find_spec(name)) and folder.origin is None:
            for spec in filter(None, (finder.find_spec(name, None) for finder in finders)):
                sys.modules[name] = module_from_spec(spec)


def _check_library() -> None:
    files = (_CONFIG, *_ASSEMBLIES, *_ON_DEMAND)
    missing = [name for name in files if not (locator.LIBRARY / name).is_file()]
    if missing:
        raise RuntimeError(
            f"NDNet's assemblies are missing: {locator.LIBRARY} lacks {', '.join(missing)}. "
            "In a checkout, `python dev.py demo` or `pip install -e .` builds them; "
            "otherwise reinstall ndnet."
        )


def _is_running() -> bool:
    # Also true where .NET hosts Python. An unrelated package is named clr too.
    return hasattr(sys.modules.get("clr"), "AddReference")


def _claim() -> None:
    global _owner
    _owner = os.getpid()
    fork.protect_children()


def _launch() -> None:
    import pythonnet

    chosen = pythonnet.get_runtime_info()
    if chosen is None:
        pythonnet.set_runtime(_open_host())
    elif chosen.kind != "CoreCLR":
        raise _wrong_runtime(chosen.kind)
    # From here on a fork would copy half a runtime.
    _claim()
    try:
        with fork.private_code_pages(), _same_signal_handlers():
            pythonnet.load()
    except Exception as error:
        raise RuntimeError(
            f"NDNet could not start .NET: {error}. If the address space is limited (ulimit -v), "
            "set DOTNET_GCRegionRange to a part of it, in hexadecimal bytes."
        ) from error
    # Shutting down takes seconds in a large process, and aborts if a daemon thread is inside .NET.
    fork.cancel_shutdown()


@contextmanager
def _same_signal_handlers() -> Iterator[None]:
    """Takes back the signals that .NET takes over in this block.

    .NET passes them on later from a thread of its own, so Ctrl-C can fail to wake a blocked Python.
    """
    if sys.platform == "win32":
        yield
        return
    # Unlike signal.signal, this works on any thread. 256 bytes hold any system's struct sigaction.
    sigaction = ctypes.CDLL(None).sigaction
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT)
    saved = {number: ctypes.create_string_buffer(256) for number in numbers}
    for number, action in saved.items():
        sigaction(number, None, action)
    try:
        yield
    finally:
        for number, action in saved.items():
            sigaction(number, action, None)


def _open_host() -> Any:
    import clr_loader

    failures = []
    for root in locator.find(locator.RUNTIME):
        try:
            return clr_loader.get_coreclr(
                runtime_config=locator.LIBRARY / _CONFIG, dotnet_root=root
            )
        except Exception as error:  # noqa: BLE001, PERF203 - the next may suit this processor
            failures.append(f"{root}: {error}")
    if not failures:
        raise RuntimeError(locator.explain_absence(locator.RUNTIME))
    raise RuntimeError(
        "NDNet found .NET but could not load it. Install a runtime for the same processor as this "
        "Python, and set DOTNET_ROOT to its folder.\n" + "\n".join(failures)
    )


def _check_running_version() -> None:
    from System import Environment

    # Mono and .NET Framework both call themselves 4.0.
    version = Environment.Version
    if version.Major < locator.MAJOR_VERSION:
        raise _wrong_runtime("Mono or .NET Framework" if version.Major == 4 else f".NET {version}")


def _wrong_runtime(name: str) -> RuntimeError:
    return RuntimeError(
        f"NDNet needs .NET {locator.MAJOR_VERSION} or newer, but pythonnet is already set to "
        f"{name}, and a process can have only one runtime. Use NDNet before `import clr`, or "
        f"install .NET {locator.MAJOR_VERSION} and set PYTHONNET_RUNTIME=coreclr."
    )


def _load_own(file: Path) -> Any:
    try:
        return _load(file)
    except ValueError as error:
        raise RuntimeError(
            f"{error} Reinstall ndnet, or use it before loading other assemblies."
        ) from None


def _load(file: Path) -> Any:
    from System import BadImageFormatException
    from System.IO import IOException
    from System.Reflection import Assembly

    try:
        # clr.AddReference does not take a path.
        return Assembly.LoadFrom(str(file))
    except BadImageFormatException:
        problem = "it is not a .NET assembly that this processor can run."
    except IOException as error:
        problem = error.Message.strip()
    raise ValueError(f"Cannot load {file}: {problem}")


def _note_running_runtime() -> None:
    # The user's own code may have started .NET, with NDNet's first call still to come in the child.
    global _owner
    if _owner is None and _is_running():
        _owner = os.getpid()


def _renew_lock() -> None:
    # The thread that held it does not exist in the child.
    global _lock
    _lock = threading.Lock()


if sys.platform != "win32":
    os.register_at_fork(before=_note_running_runtime, after_in_child=_renew_lock)
