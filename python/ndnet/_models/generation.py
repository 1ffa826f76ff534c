"""What `Predictor.generate` and `Predictor.stream` share. C# does the work, a step at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ndnet._arrays.exports import to_numpy
from ndnet._bridge import array_like, call
from ndnet._bridge.handles import Handle


class GeneratedToken(NamedTuple):
    """One id that `Predictor.stream` gives, and the row of the prompt that it continues."""

    row: int
    id: int


def start(
    predictor: Handle,
    ids: Any,
    max_new_tokens: int,
    temperature: float,
    top_k: int | None,
    top_p: float | None,
    stop: int | Iterable[int] | None,
    seed: int | None,
    lengths: Any,
) -> Handle:
    """Validates a request, and returns its run, of which nothing has been computed yet."""
    if _is_ragged(ids):
        if lengths is not None:
            raise ValueError(
                "generate: prompts of unequal lengths are not padded: give no lengths."
            )
        lengths = [len(row) for row in ids]
        longest = max(lengths)
        ids = [np.asarray(row).tolist() + [0] * (longest - len(row)) for row in ids]
    options = {
        "max_new_tokens": max_new_tokens,
        "temperature": temperature,
        "top_k": top_k,
        "top_p": top_p,
        "stop": None if stop is None else _stop_ids(stop),
        "seed": seed,
        "lengths": array_like(lengths),
    }
    run: Handle = call("GenerationFacade.Start", predictor, array_like(ids), options)
    return run


def finish(run: Handle) -> NDArray[np.int64]:
    """Takes a run to its end, in stretches between which it can be interrupted."""
    while (export := call("GenerationFacade.Advance", run)) is None:
        pass
    ids: NDArray[np.int64] = to_numpy(export)
    return ids


def tokens_of(run: Handle) -> Iterator[GeneratedToken]:
    """Yields a run's ids as they are chosen."""
    while (fresh := call("GenerationFacade.Step", run)) is not None:
        yield from map(GeneratedToken._make, fresh)


def _stop_ids(stop: Any) -> list[Any]:
    """Nested lists stay nested, to be refused: flattened, each id of a phrase would end a row."""
    if hasattr(stop, "tolist"):
        stop = stop.tolist()
    return list(stop) if isinstance(stop, Iterable) else [stop]


def _is_ragged(ids: Any) -> bool:
    return (
        isinstance(ids, (list, tuple))
        and all(np.ndim(row) == 1 for row in ids)
        and len({len(row) for row in ids}) > 1
    )
