"""What the `ndnet` command prints, line by line."""

from __future__ import annotations

import json
import platform
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

import ndnet as nd
from ndnet._bridge import call


def inert(text: str) -> str:
    """Spells out the characters that a terminal would act on, or that reorder or hide others."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def info() -> Iterator[str]:
    """Describes the installation. What needs no .NET comes first, in case that will not start."""
    yield f"ndnet    {nd.__version__} in {Path(nd.__file__).parent}"
    yield f"Python   {platform.python_version()}, NumPy {np.__version__}"
    yield f"System   {platform.platform()}"
    runtime, folder = call("ReportFacade.Runtime")
    yield f"Runtime  {runtime} in {Path(folder)}"
    yield f"Vectors  {call('ReportFacade.VectorBits')} bits"
    yield f"Threads  {nd.get_threads()}"
    devices = nd.devices()
    for device in devices:
        kind = "GPU" if device.is_gpu else "CPU"
        yield f"Device   {device}: {device.description} ({kind}, {device.memory / 2**30:.1f} GiB)"
    if not any(device.is_gpu for device in devices):
        yield from (f"No GPU   {advice}" for advice in call("DeviceFacade.Advice"))


def inspect(path: str) -> Iterator[str]:
    """Describes a model file, without running the model."""
    model = nd.load(path)
    for name, inputs, outputs, limits, has_sample in call("ReportFacade.Entries", model):
        yield f"Entry point {name}{'' if has_sample else ' (no sample)'}"
        yield from (f"  in   {signature}" for signature in inputs)
        yield from (f"  out  {signature}" for signature in outputs)
        yield from (f"  with {limit}" for limit in limits)
        yield ""
    if metadata := json.loads(call("ReportFacade.Metadata", model)):
        yield "Metadata"
        for key, value in metadata.items():
            yield f"  {key}: {json.dumps(value, ensure_ascii=False)}"
        yield ""
    yield from _layer_table(call("ReportFacade.Layers", model))
    total, trainable = call("ReportFacade.Totals", model)
    yield ""
    yield f"{total:,} parameters, {trainable:,} trainable"


def verify(path: str, device: str) -> Iterator[str]:
    """Replays a file's sample."""
    difference = nd.verify(path, device=device)
    yield f"{path} matches its sample. The largest difference is {difference:.3g}."


def _layer_table(layers: Sequence[tuple[str, str, int, list[str]]]) -> Iterator[str]:
    rows = [("Layer", "Kind", "Parameters", "")]
    for path, kind, count, notes in layers:
        note = ", ".join(notes)
        rows.append((inert(path) or "(model)", inert(kind), f"{count:,}" if count else "", note))
    # One very long name must not widen every row.
    paths, kinds, counts, _ = (min(max(map(len, column)), 60) for column in zip(*rows, strict=True))
    for path, kind, number, note in rows:
        yield f"{path:{paths}}  {kind:{kinds}}  {number:>{counts}}  {note}".rstrip()
