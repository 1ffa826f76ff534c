"""Finds lengths at which a model works, and which of its dynamic axes can really vary."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from ndnet._bridge import call

from .graph import Input
from .running import Interpreter, NeedsDataError

# A file does not say what lengths its dynamic axes had, and a model may need some minimum.
_LENGTHS = (32, 8, 64, 224, *range(2, 8), *range(9, 17), 1, 28, 96, 128, 256, 299, 384, 512, 1024)


def settle(model: Interpreter, inputs: Sequence[Input]) -> tuple[list[Input], dict[str, int]]:
    """Returns the inputs with only those axes dynamic that can be, and a length for each of those.

    Axes that can vary only together get one name.
    """
    sizes = _working_sizes(model, inputs)

    def varies(names: list[str]) -> bool:
        n = sizes[names[0]]
        others = (length for length in (2 * n, 3 * n, n + 1, n - 1, n // 2) if length > 1)
        return any(not _failure(model, inputs, sizes | dict.fromkeys(names, m)) for m in others)

    stuck = [name for name in sizes if not varies([name])]
    changes: dict[int | str, int | str] = {}
    for length in dict.fromkeys(sizes[name] for name in stuck):
        group = [name for name in stuck if sizes[name] == length]
        changes.update(dict.fromkeys(group, group[0] if varies(group) else length))
    settled = [x._replace(axes=tuple(changes.get(a, a) for a in x.axes or ())) for x in inputs]
    return settled, {name: n for name, n in sizes.items() if changes.get(name, name) == name}


def _working_sizes(model: Interpreter, inputs: Sequence[Input]) -> dict[str, int]:
    failures = []
    for sizes in _candidates(inputs):
        if not (failure := _failure(model, inputs, sizes)):
            return sizes
        failures.append((sizes, failure))
    sizes, failure = failures[0]
    at = ", ".join(f"{name}={length}" for name, length in sizes.items())
    context = f" That is with {at}, and no other usual lengths work." if sizes else ""
    raise ValueError(f"{failure}{context}") from failure


def _candidates(inputs: Sequence[Input]) -> Iterator[dict[str, int]]:
    names = dict.fromkeys(a for x in inputs for a in x.axes or () if isinstance(a, str))
    inner = {axis for x in inputs for axis in (x.axes or ())[1:]}
    seen = set()
    for batch in (2, 1, None):
        for length in _LENGTHS:
            lengths = tuple(length if name in inner else batch or length for name in names)
            if lengths not in seen:
                seen.add(lengths)
                yield dict(zip(names, lengths, strict=True))


def _failure(
    model: Interpreter, inputs: Sequence[Input], sizes: Mapping[str, int]
) -> Exception | None:
    specs = [
        (x.dtype, [sizes[a] if isinstance(a, str) else a for a in x.axes or ()]) for x in inputs
    ]
    try:
        call("ImportFacade.DryRun", model, specs)
    except NeedsDataError:
        raise
    except (ValueError, MemoryError) as error:
        return error
    return None
