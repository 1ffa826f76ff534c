"""Low-rank adaptation."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeVar

from ndnet._bridge import call

from . import _copying
from ._layer import Layer

_Model = TypeVar("_Model", bound=Layer)


class LoraAdapter(Layer):
    """The parameters `A` and `B` of one weight's update, and its `scale`. `add_lora` makes it."""

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        _copying.remember(self, _copying.Recipe("LoraAdapter", ()))
        return super().__reduce_ex__(protocol)


def add_lora(
    model: _Model, targets: str | Iterable[str], rank: int = 8, alpha: float = 16
) -> _Model:
    """Makes weights W of a model act as W + (alpha / rank)·B·A, and freezes all but each A and B.

    It changes the model and returns it. The outputs stay as they were, since each B starts at
    zero. Make the optimizer afterwards.

    Args:
        model: Any model: built in, a subclass, loaded or imported.
        targets: Parts of paths, such as "q_proj" or "0.attention.query". A parameter's names that
            one, and a layer's all those inside it that have two axes or more.
        rank: The inner size of B·A.
        alpha: The update is scaled by alpha / rank.

    Raises:
        ValueError: A target matches nothing, and the candidates are listed. Or a weight has an
            adapter already. The model is then unchanged.
    """
    names = [targets] if isinstance(targets, str) else list(targets)
    call("LayerFacade.AddLora", model, names, rank, alpha)
    return model


def merge_lora(model: _Model) -> _Model:
    """Adds each adapter's update into its weight, removes the adapters, and returns the model.

    It then has the parameters and the speed that it had without them, and is still frozen. A model
    that was saved with its adapters can be merged after loading.

    A quantized weight becomes a float one, since rounding it again would erase most of the update.
    """
    call("LayerFacade.MergeLora", model)
    return model
