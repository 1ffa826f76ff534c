"""Keeps the module names that pickles hold apart from where the files lie.

A pickle names a class or a function by its `__module__`, as `ndnet._array.NDarray`, and loads it
by importing that name.
"""

import importlib
import inspect
import sys

# Each name, and the module that answers to it. A new module needs no row.
_MODULES = {
    "ndnet._array": "ndnet._arrays.ndarray",
    "ndnet._bitwise": "ndnet._arrays.bitwise",
    "ndnet._creation": "ndnet._arrays.creation",
    "ndnet._dtype_functions": "ndnet._arrays.dtype_functions",
    "ndnet._elementwise": "ndnet._arrays.elementwise",
    "ndnet._files": "ndnet._models.files",
    "ndnet._fit_options": "ndnet._training.fit_options",
    "ndnet._float_parts": "ndnet._arrays.float_parts",
    "ndnet._history": "ndnet._training.history",
    "ndnet._indexing": "ndnet._arrays.indexing",
    "ndnet._io": "ndnet._arrays.io",
    "ndnet._manipulation": "ndnet._arrays.manipulation",
    "ndnet._mpi": "ndnet._training.mpi",
    "ndnet._namespace": "ndnet._arrays.namespace",
    "ndnet._predictor": "ndnet._models.predictor",
    "ndnet._products": "ndnet._arrays.products",
    "ndnet._random": "ndnet._arrays.random",
    "ndnet._reductions": "ndnet._arrays.reductions",
    "ndnet._scans": "ndnet._arrays.scans",
    "ndnet._settings": "ndnet._bridge.settings",
    "ndnet._sorting": "ndnet._arrays.sorting",
    "ndnet._trainer": "ndnet._training.trainer",
    "ndnet._transcendental": "ndnet._arrays.transcendental",
}


def register() -> None:
    """Makes each name importable, and the `__module__` of what its module defines."""
    for name, location in _MODULES.items():
        module = importlib.import_module(location)
        sys.modules[name] = module
        for member in vars(module).values():
            is_definition = inspect.isclass(member) or inspect.isfunction(member)
            if is_definition and member.__module__ == location:
                member.__module__ = name
