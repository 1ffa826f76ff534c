"""What the classifier and the regressor share."""

from __future__ import annotations

import contextlib
import copy
import itertools
import numbers
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_random_state, check_X_y
from sklearn.utils.validation import check_is_fitted

import ndnet as nd
from ndnet import nn, optim
from ndnet._bridge.dataframes import names_of
from ndnet._bridge.settings import own_seed
from ndnet._bridge.wire import refuse_masked

from . import _scaling, _tables
from ._weights import Rows, checked

try:
    from sklearn.utils.validation import validate_data
except ImportError:
    raise ImportError(
        "ndnet.sklearn needs scikit-learn 1.6 or newer: `pip install --upgrade scikit-learn`."
    ) from None

_Self = TypeVar("_Self", bound="Estimator")

# Products add in an order that depends on their shape. With every block of rows this long, a row's
# prediction does not depend on the rows that come with it.
_BLOCK = 128
_BATCHES, _MIN_BATCH, _MAX_BATCH = 20, 8, 256
# Decay acts as a prior, which should count for less as the rows grow in number.
_DECAY_ROWS, _MAX_DECAY = 700, 2.0
# That much would wear away a normalization's gains, or weights that were trained before.
_MILD_DECAY = 0.01
_DTYPES = ("float32", "float64", np.float32, np.float64)


class Estimator(BaseEstimator):  # type: ignore[misc]
    """Encodes the columns, trains a network on them, and adds a last layer to its output."""

    # For a pickle that has none.
    device = "cpu"
    # The examples that the model has seen, and the optimizer that `partial_fit` goes on with.
    _seen = 0.0
    _optimizer: optim.Optimizer | None = None

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] = (128, 128),
        *,
        activation: str = "relu",
        dropout: float = 0.0,
        model: nn.Layer | Callable[[int, int], nn.Layer] | None = None,
        standardize: bool = True,
        epochs: int = 50,
        batch_size: int | None = None,
        learning_rate: float = 3e-3,
        weight_decay: float | None = None,
        dtype: DTypeLike = "float32",
        threads: int | None = None,
        device: str = "cpu",
        random_state: int | np.random.RandomState | None = None,
        verbose: bool = False,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.dropout = dropout
        self.model = model
        self.standardize = standardize
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.dtype = dtype
        self.threads = threads
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def fit(self: _Self, X: Any, y: Any, sample_weight: Any = None) -> _Self:
        """Trains a new model. If that fails or is interrupted, the estimator stays as it was.

        A `sample_weight` of 2 gives the model that repeating the row does.
        """
        with self._whole_or_not_at_all():
            self._fit(X, y, sample_weight, is_partial=False)
        return self

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        example: Any = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        """Writes `model_`, scaling included, as a file for C#'s `ModelFile.Load` or `ndnet.load`.

        Args:
            path: Where to write it.
            example: Rows to store for `verify`. By default they are made up from the columns'
                means and standard deviations, so that the file holds none of the rows.
            metadata: More to store beside "classes", "feature_names" and "target_names".
        """
        check_is_fitted(self)
        names = {
            key: getattr(self, attribute).tolist()
            for key, attribute in [
                ("classes", "classes_"),
                ("feature_names", "feature_names_in_"),
                ("target_names", "target_names_"),
            ]
            if hasattr(self, attribute)
        }
        if taken := sorted(names.keys() & (metadata or {}).keys()):
            raise ValueError(f"save: the metadata {taken} is the estimator's own to write.")
        rows = self._sample if example is None else self._rows(example)
        model = self.model_
        if "feature_names" in names and isinstance(self._first_layer(), nn.Standardize):
            model = _tables.with_encoder(model, names["feature_names"], self._sample.dtype)
        nd.save(model, path, example=rows, metadata={**names, **(metadata or {})})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _fit(self, X: Any, y: Any, sample_weight: Any, is_partial: bool) -> None:
        raise NotImplementedError

    @contextlib.contextmanager
    def _whole_or_not_at_all(self) -> Iterator[None]:
        before = dict(vars(self))
        try:
            self._check_parameters()
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _goes_on(self, is_partial: bool) -> bool:
        return is_partial and hasattr(self, "model_")

    def _examples(
        self, X: Any, y: Any, sample_weight: Any, reset: bool, **options: bool
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        _refuse_masked(X, y, sample_weight)
        if reset:
            # Both wait for `_body`, which makes the first layer.
            self._new_names = names_of(X)
            self._new_encoder = self._encoder_of(X, sample_weight)
        first = self._new_encoder if reset else self._first_layer()
        finite = "allow-nan" if reset or first is not None else True
        checks = {"dtype": [np.float64, np.float32], "ensure_all_finite": finite, **options}
        if _tables.needs_reading(X, first):
            validate_data(self, X, y, reset=reset, skip_check_array=True)
            X, y = check_X_y(_tables.encoded(X, first), y, estimator=self, **checks)
        else:
            X, y = validate_data(self, X, y, reset=reset, **checks)
        return _tables.filled(X, first), y

    def _encoder_of(self, table: Any, sample_weight: Any) -> nn.TableEncoder | None:
        """Returns an encoder if the table has categories."""
        if not _tables.has_text(table):
            return None
        if sample_weight is not None:
            table = table[checked(sample_weight, len(table)) > 0]
        with own_seed(self._seed()):
            encoder = nn.TableEncoder(table).astype(np.float64)
        return encoder if _tables.has_categories(encoder) else None

    def _first_layer(self) -> nn.Layer | None:
        """Returns the `Standardize` or `TableEncoder` before the network, if there is one."""
        return dict(self.model_.named_layers()).get("standardize")

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _train(
        self, rows: Rows, outputs: int, loss: Any, last: dict[str, nn.Layer], is_partial: bool
    ) -> None:
        goes_on = self._goes_on(is_partial)
        self._seen = rows.represented + (self._seen if goes_on else 0)
        batch_size = self.batch_size or min(max(len(rows.x) // _BATCHES, _MIN_BATCH), _MAX_BATCH)
        epochs = 1 if is_partial else self.epochs
        seed = self._seed()
        # Each further call shuffles and drops out in its own way.
        with own_seed(seed + int(self._seen) % 2**31 if goes_on else seed):
            parts, optimizer = (
                self._copy_of_body() if goes_on else (self._body(rows, outputs), None)
            )
            body = nn.Sequential(parts)
            optimizer = optimizer or optim.AdamW(body.parameters())
            optimizer.lr = self.learning_rate
            optimizer.weight_decay = self._decay()
            if not is_partial:
                steps = epochs * -(-len(rows.x) // batch_size)
                optimizer.schedule = optim.Cosine(steps, per="step", warmup=steps // 20)
            trainer = nd.Trainer(body, loss, optimizer, threads=self.threads, device=self.device)
            self.history_ = trainer.fit(
                rows.x,
                rows.y,
                sample_weight=rows.weights,
                epochs=epochs,
                batch_size=batch_size,
                progress=bool(self.verbose),
            )
        self.model_ = nn.Sequential(parts, last).eval()
        self._optimizer = optimizer if is_partial else None

    def _decay(self) -> float:
        if self.weight_decay is not None:
            return self.weight_decay
        return min(_DECAY_ROWS / self._seen, _MAX_DECAY) if self.model is None else _MILD_DECAY

    def _body(self, rows: Rows, outputs: int) -> dict[str, nn.Layer]:
        """Returns new layers from raw rows to logits or standardized targets."""
        dtype, features = np.dtype(self.dtype), rows.x.shape[1]
        parts: dict[str, nn.Layer] = {}
        names, encoder = self._new_names, self._new_encoder
        del self._new_names, self._new_encoder
        if encoder is None and (has_holes := np.isnan(rows.x).any(axis=0)).any():
            encoder = _tables.encoder_of_numbers(names or range(features), has_holes)
        columns = {"mean": nd.zeros(features), "std": nd.zeros(features)}
        if self.standardize:
            columns = _scaling.moments(rows.x, rows.weights, dtype, "X", stacklevel=5)
        if encoder is not None:
            is_category = _tables.is_category(encoder)
            columns = {name: nd.where(is_category, 0.0, row) for name, row in columns.items()}
            _scaling.set_scale(encoder.astype(dtype), columns)
            parts["standardize"], features = encoder, encoder.out_features
        elif self.standardize:
            parts["standardize"] = _scaling.standardizer(columns, dtype)
        sample = columns["mean"] + columns["std"] * [[0.0], [1.0], [-1.0]]
        parts["network"] = self._network(features, outputs)
        self._check_output(nn.Sequential(parts).astype(dtype), rows.x[:2], outputs)
        self._sample = np.array(sample, dtype)
        return parts

    def _copy_of_body(self) -> tuple[dict[str, nn.Layer], optim.Optimizer | None]:
        """Training a copy leaves the model whole if it fails."""
        names = ["standardize", "network"][3 - len(self.model_) :]
        return copy.deepcopy(({name: self.model_[name] for name in names}, self._optimizer))

    def _network(self, features: int, outputs: int) -> nn.Layer:
        if isinstance(self.model, nn.Layer):
            return copy.deepcopy(self.model)
        if self.model is not None:
            made: object = self.model(features, outputs)
            if not isinstance(made, nn.Layer):
                raise TypeError(f"model must return an nn.Layer, got {type(made).__name__}.")
            return made
        network, sizes = nn.Sequential(), [features, *self._hidden_sizes()]
        for inputs, width in itertools.pairwise(sizes):
            network.append(nn.Dense(inputs, width, activation=self.activation))
            if self.dropout:
                network.append(nn.Dropout(self.dropout))
        network.append(nn.Dense(sizes[-1], outputs))
        return network

    def _hidden_sizes(self) -> list[Any]:
        return list(np.atleast_1d(np.asarray(self.hidden_layer_sizes, object)))

    def _check_parameters(self) -> None:
        """Checks what NDNet would not, or would under another name."""
        sizes, batch, model = self._hidden_sizes(), self.batch_size, self.model
        for name, rule, holds in [
            ("hidden_layer_sizes", "positive integers", all(map(_is_count, sizes))),
            ("epochs", "a positive integer", _is_count(self.epochs)),
            ("batch_size", "None or a positive integer", batch is None or _is_count(batch)),
            ("model", "a layer or a function that makes one", model is None or callable(model)),
            ("dtype", "float32 or float64", self.dtype in _DTYPES),
        ]:
            if not holds:
                got = getattr(self, name)
                raise ValueError(f"{type(self).__name__}: {name} must be {rule}, got {got!r}.")

    def _check_output(self, body: nn.Layer, rows: NDArray[Any], outputs: int) -> None:
        shape = getattr(nd.Predictor(body)(rows), "shape", "several arrays")
        if shape != (len(rows), outputs):
            raise ValueError(
                f"{type(self).__name__}: for input of shape {rows.shape} the model must give "
                f"{(len(rows), outputs)}, a column for each class or target, but it gives {shape}."
            )

    def _rows(self, X: Any) -> NDArray[Any]:
        _refuse_masked(X)
        first = self._first_layer()
        finite = True if first is None else "allow-nan"
        checks = {"dtype": self._sample.dtype, "ensure_all_finite": finite}
        if _tables.needs_reading(X, first):
            validate_data(self, X, reset=False, skip_check_array=True)
            rows = check_array(_tables.encoded(X, first), estimator=self, **checks)
        else:
            rows = validate_data(self, X, reset=False, **checks)
        return _tables.filled(np.asarray(rows), first)

    def _outputs(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        rows = self._rows(X)
        predictor = nd.Predictor(self.model_, threads=self.threads, device=self.device)
        block, results = np.repeat(rows[:1], _BLOCK, axis=0), []
        for start in range(0, len(rows), _BLOCK):
            part = rows[start : start + _BLOCK]
            block[: len(part)] = part
            results.append(predictor(block)[: len(part)])
        return np.concatenate(results)


def _refuse_masked(*arrays: Any) -> None:
    """scikit-learn's validation drops a mask."""
    for array in arrays:
        refuse_masked(*(array if isinstance(array, (list, tuple)) else [array]))


def _is_count(value: object) -> bool:
    return isinstance(value, numbers.Integral) and int(value) > 0
