"""An error bears the name of the function that was called, and not that of a step within it."""

import inspect
import itertools

import numpy as np
import pytest

import ndnet as nd
from ndnet import nn

# These take no arrays to compute on.
OTHERS = {"from_clr", "get_threads", "load", "load_assembly", "no_grad", "save", "seed", "verify"}
OTHERS |= {"set_threads", "cond", "while_loop", "can_cast", "finfo", "iinfo", "isdtype"}
OTHERS |= {"result_type", "from_dlpack"}
FUNCTIONS = {
    f"{module.__name__}.{name}": function
    for module in (nd, nn)
    for name in module.__all__
    if inspect.isfunction(function := getattr(module, name)) and name not in OTHERS
}
METHODS = {
    f"NDarray.{name}": method
    for name, method in vars(nd.NDarray).items()
    if inspect.isfunction(method) and not name.startswith("_")
}
MATRIX, CUBE, FLAGS = np.ones((2, 3)), np.full((5, 4, 7), 9), np.ones(4, bool)
WRONG = {"axis": 9, "constant_values": np.ones(5), "prepend": CUBE}


def calls(function):
    """Each mix of ill-matched arguments, alone and with each wrong option."""
    parameters = inspect.signature(function).parameters
    needed = sum(p.default is p.empty for p in parameters.values())
    values = [nd.asarray(MATRIX), nd.asarray(CUBE), nd.asarray(FLAGS), 7, -2, [MATRIX, CUBE]]
    wrong = {**WRONG, "out": nd.zeros(11)}
    options = [{}, *({name: value} for name, value in wrong.items() if name in parameters)]
    first = values[:3] if "self" in parameters else values
    return itertools.product(itertools.product(first, *[values[:5]] * min(needed - 1, 2)), options)


def refusal(function, arguments, options):
    """The message with which C# refuses a call, if it does."""
    try:
        function(*arguments, **options)
    except (TypeError, ValueError, IndexError, OverflowError):
        error = pytest.ExceptionInfo.from_current()
        return str(error.value) if error.traceback[-1].name == "_raise_if_failed" else None
    except (RuntimeError, AttributeError):
        pass
    return None


@pytest.mark.parametrize("name", [*FUNCTIONS, *METHODS])
def test_every_function_gives_its_own_name(name):
    function = (FUNCTIONS | METHODS)[name]
    messages = {refusal(function, *call) for call in calls(function)} - {None}
    assert {message.partition(": ")[0] for message in messages} <= {function.__name__}


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("dot", lambda x: nd.dot(2, x, out=nd.zeros(5))),
        ("dot", lambda x: x.dot(2, out=nd.zeros(5))),
        ("tile", lambda x: nd.tile(x, [1] * 40)),
        ("pad", lambda x: nd.pad(x, 1, constant_values=np.ones(5))),
        ("roll", lambda x: nd.roll(x, 1, 5)),
        ("sort", lambda x: nd.sort(x, 5)),
        ("cumsum", lambda x: x.cumsum(5)),
        ("add", lambda x: x + np.ones(5)),
        ("Dense", lambda x: nn.Dense(1, 1)(x + 1)),
        ("reshape", lambda x: nd.cond(True, lambda: x.reshape(5), lambda: x)),
    ],
)
def test_examples(name, call):
    with pytest.raises(ValueError, match=f"^{name}: (?![a-z_]+: )"):
        call(nd.asarray(MATRIX))
