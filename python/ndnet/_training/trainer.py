"""Training. The loop's logic is in C#; Python pulls it along, so that Ctrl-C works."""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
import os
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias, cast

from ndnet._arrays.ndarray import NDarray
from ndnet._bridge import Function, call, from_clr, host, report_dropped, trees
from ndnet._bridge.devices import CPU, resolve
from ndnet._bridge.routes import Routes, follow
from ndnet.nn import Layer, _losses, _subclass
from ndnet.optim import Optimizer

from .data import Data, Examples, examples, is_pair, validation_data, weights_of
from .fit_options import EarlyStopping, FitEvent, callback
from .history import History
from .mpi import rank, world
from .progress import Progress
from .signals import handled_apart
from .tables import TableOrder

Metric: TypeAlias = str | Callable[[Any, Any], Any]
Metrics: TypeAlias = Metric | Sequence[Metric] | Mapping[str, Metric]


class Trainer:
    """Trains a model.

    Forward pass, backward pass and update are compiled into a plan for each shape of batch. Code
    written in Python is traced again on every step, so it may change as training goes. A step that
    fails changes nothing. The parameters' `grad` is not used.

    Wherever it takes `x`, that is an array, or a tuple or dict of the model's arguments; `y` is an
    array, or a tuple of them for a loss that takes one.

    Args:
        model: What to train.
        loss: A function of the model's output and the target that gives one number, or a .NET
            method that does. One whose first parameter is named `y_true`, as in scikit-learn and
            Keras, gets the target first. The same goes for a metric.
        optimizer: One optimizer, or several with parameters of their own.
        seed: Seeds dropout and shuffling. By default one is drawn, as `ndnet.seed` decides.
        threads: Overrides `ndnet.set_threads` for this trainer.
        distributed: Whether to train together with the other ranks of an MPI job. Each must make
            the same calls with the same arrays, and takes its share of every batch.
        device: Where the steps run: "gpu", "cuda", "opencl", or one of `ndnet.devices`. The weights
            stay there between steps, and come back whenever they are read. Given one of the first
            three, the ranks on one machine take its devices in turn.
    """

    def __init__(
        self,
        model: Layer,
        loss: Callable[[Any, Any], NDarray],
        optimizer: Optimizer | Sequence[Optimizer],
        *,
        seed: int | None = None,
        threads: int | None = None,
        distributed: bool = False,
        device: str = "cpu",
    ) -> None:
        if not callable(loss):
            raise TypeError(f"loss must be a function such as nn.cross_entropy, got {loss!r}.")
        # C# holds Python's code weakly, so it is kept alive here.
        self._model = model
        self._order = TableOrder(model)
        self._optimizers = list(optimizer) if isinstance(optimizer, Iterable) else [optimizer]
        self._loss = _measuring(model, loss)
        self._prints = not distributed or rank() == 0
        self._warn = Function(lambda text: host.warn(text, RuntimeWarning))
        built_in = next((name for known, name in _losses.BUILT_IN.items() if known is loss), None)
        options: dict[str, object] = {"seed": seed, "threads": threads, "on_warning": self._warn.id}
        if distributed:
            options["communicator"] = world().handle
            options["threads"] = world().threads() if threads is None else threads
        self._device = resolve(device, world().local_rank if distributed else 0)
        options["device"] = self._device
        self._trainer = call(
            "TrainingFacade.Trainer",
            model,
            built_in or self._loss.id,
            self._optimizers,
            options,
        )
        self._routes = Routes(limit=16)  # Each holds a copy of a small batch.

    def step(self, x: Any, y: Any, *, sample_weight: Any = None) -> float:
        """Makes one update, in training mode, and returns the loss before it.

        If every label is ignored or has no weight, there is no update and the loss is NaN.

        Raises:
            FloatingPointError: The loss or a gradient is not finite. Nothing was updated.
        """
        batch = [x, y]
        route = sample_weight is None and self._routes.find(
            batch, (), lambda: call("TrainingFacade.Route", self._trainer, x, y)
        )
        if route:
            if self._device != CPU:
                # Until C# hears that a NumPy view has gone, each step copies its weight both ways.
                report_dropped()
            return float(follow(route, batch)[0])
        arrays = examples(*self._order.for_training(x, y))
        weights = weights_of(sample_weight)
        return cast("float", call("TrainingFacade.Step", self._trainer, *arrays, weights))

    def fit(
        self,
        x: Any,
        y: Any = None,
        *,
        epochs: int,
        batch_size: int = 32,
        sample_weight: Any = None,
        accumulate: int = 1,
        validation: Any = None,
        metrics: Metrics = (),
        shuffle: bool = True,
        early_stopping: EarlyStopping | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        checkpoint_interval: float = 60.0,
        on_step: Callable[[FitEvent], object] | None = None,
        on_epoch: Callable[[FitEvent], object] | None = None,
        cancel: threading.Event | None = None,
        progress: bool = True,
    ) -> History:
        """Trains for some epochs, and leaves the model in evaluation mode.

        Args:
            x: The inputs, one example a row. Without `y`, an iterable of `(x, y)` batches.
                An array in a file, such as h5py's or zarr's, is read a batch at a time.
            y: The targets.
            epochs: How many times to go through the data, counting the epochs in a checkpoint.
            batch_size: The rows of arrays in each step. The last batch of an epoch may be shorter,
                or one row longer if the model has BatchNorm.
            sample_weight: How much each row counts in the loss and the metrics, in shape (N,).
                A weight of 2 is as if the row came twice in its batch.
            accumulate: How many batches make one update, which is that of one batch so many times
                as large. Only one is in memory at a time.
            validation: `(x, y)`, `Examples` with weights, or an iterable of batches, to evaluate
                on after each epoch.
            metrics: Names ("accuracy", "top5_accuracy", "mae") and functions of the prediction and
                the target that give a batch's mean; or a dict that names such functions. One with
                a parameter `sample_weight` is given any weights.
            shuffle: Whether each epoch takes the rows of arrays in a new random order.
            early_stopping: When to end the run and restore the weights of its best epoch.
            checkpoint: A file that keeps the state of the run. If it exists, the run resumes from
                it; one from other data or settings is refused.
            checkpoint_interval: The seconds between checkpoints within an epoch. One is also
                written at the end of each, and on Ctrl-C or cancellation.
            on_step: Is called after each update, with the values of its batch.
            on_epoch: Is called after each epoch, with its values in the history.
            cancel: Once set, ends the run on every rank with `concurrent.futures.CancelledError`.
            progress: Whether to show progress, on standard error.

        Raises:
            FloatingPointError: The loss or a gradient is not finite. That step changed nothing.
        """
        if not isinstance(early_stopping, EarlyStopping | None):
            raise TypeError(f"early_stopping must be an nd.EarlyStopping, got {early_stopping!r}.")
        self._order.forget_validation()
        data = Data(Examples(x, y, sample_weight), self._order.for_training, batch_size)
        if y is None and isinstance(x, (list, tuple)) and x:
            # The first batch sets the order of the columns, which the validation must follow.
            first = (x[0].x, x[0].y) if isinstance(x[0], Examples) else x[0]
            if is_pair(first):
                self._order.for_training(*first)
        held_out = (
            None if validation is None else validation_data(validation, self._order, batch_size)
        )
        measures, _functions = self._metrics(metrics)
        callbacks = [callback("on_step", on_step), callback("on_epoch", on_epoch)]
        canceller = None if cancel is None else call("TrainingFacade.Canceller")
        run = call(
            "TrainingFacade.BeginFit",
            self._trainer,
            data.handle,
            held_out and held_out.handle,
            {
                "epochs": epochs,
                "batch_size": batch_size,
                "accumulate": accumulate,
                "metrics": measures,
                "shuffle": shuffle,
                "early_stopping": early_stopping and dataclasses.asdict(early_stopping),
                "checkpoint": checkpoint,
            },
            checkpoint_interval,
            *(function and function.id for function in callbacks),
            canceller,
        )
        if epochs > 1 and any(source and source.is_one_shot for source in (data, held_out)):
            raise ValueError(
                f"fit: an iterator can be gone through only once, but epochs={epochs}. Pass a "
                "list, a DataLoader, or an object whose __iter__ starts again."
            )
        with contextlib.closing(Progress(epochs)) as display, handled_apart():
            _pull(run, display if progress and self._prints else None, cancel, canceller)
        return History(call("TrainingFacade.History", run))

    def evaluate(
        self,
        x: Any,
        y: Any = None,
        metrics: Metrics = (),
        *,
        batch_size: int = 256,
        sample_weight: Any = None,
    ) -> dict[str, float]:
        """Returns the mean of "loss", and of each metric, in evaluation mode.

        It takes data, weights and metrics as `fit` does.
        """
        data = Data(Examples(x, y, sample_weight), self._order.for_evaluation, batch_size)
        measures, _functions = self._metrics(metrics)
        walk = call(
            "TrainingFacade.BeginEvaluation", self._trainer, data.handle, measures, batch_size
        )
        means: dict[str, float] | None = None
        while means is None:
            means = call("TrainingFacade.Evaluate", walk)
        return means

    def _metrics(self, metrics: Metrics) -> tuple[list[Any], list[Function]]:
        """Returns C#'s metrics, and the functions that must be kept alive for them."""
        if isinstance(metrics, str) or callable(metrics):
            metrics = [metrics]
        named = metrics.items() if isinstance(metrics, Mapping) else map(_named, metrics)
        measures, functions = [], []
        for name, metric in named:
            if callable(metric):
                functions.append(_measuring(self._model, metric))
                weighs = "sample_weight" in _parameters(metric)
                measures.append(call("TrainingFacade.Metric", name, functions[-1].id, weighs))
            elif isinstance(metric, str) and metric == name:
                measures.append(call("TrainingFacade.Metric", name))
            else:
                raise TypeError(
                    f"A metric is a function, or a built-in one under its own name, got {metric!r}."
                )
        return measures, functions


def _named(metric: Any) -> tuple[str, Any]:
    if isinstance(metric, str):
        return metric, metric
    return getattr(getattr(metric, "func", metric), "__name__", type(metric).__name__), metric


def _measuring(model: Layer, function: Callable[[Any, Any], Any]) -> Function:
    is_dotnet = type(function).__name__ == "MethodBinding"
    order = -1 if not is_dotnet and _parameters(function)[:1] == ["y_true"] else 1

    def measure(outputs: list[Any], targets: list[Any], weights: Any = None) -> Any:
        if is_dotnet:
            result = function(*(array.clr for array in (*outputs, *targets)))
            return result if isinstance(result, (int, float)) else from_clr(result)
        pair = _subclass.restructure(model, outputs), trees.one_or_tuple(targets)
        named = {} if weights is None else {"sample_weight": weights}
        return function(*pair[::order], **named)

    return Function(measure)


def _parameters(function: Callable[..., Any]) -> list[str]:
    try:
        return list(inspect.signature(function).parameters)
    except (TypeError, ValueError):  # A function written in C need not say.
        return []


def _pull(
    run: Any, display: Progress | None, cancel: threading.Event | None, canceller: Any
) -> None:
    """Takes a run to its end, in stretches between which it can be interrupted."""
    try:
        while True:
            if cancel is not None and cancel.is_set():
                call("TrainingFacade.Cancel", canceller)
            state = call("TrainingFacade.Advance", run)
            if state is None:
                return
            if display is not None and state[0] > 0:
                display.show(*state)
    except (KeyboardInterrupt, SystemExit):
        call("FitRun.Suspend", run)
        raise
    finally:
        call("FitRun.Dispose", run)
