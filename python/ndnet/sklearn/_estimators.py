"""The classifier and the regressor."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import check_array
from sklearn.utils.multiclass import check_classification_targets

import ndnet as nd
from ndnet import nn
from ndnet._bridge import columns

from . import _scaling
from ._base import Estimator
from ._weights import arranged


class NDNetClassifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """Classifies the rows of a table with a neural network: by default, a multilayer perceptron.

    It is trained on the cross-entropy by AdamW, whose rate warms up and then falls along a cosine.
    A DataFrame may have categories and text, and any table missing values: see `nn.TableEncoder`.

    Args:
        hidden_layer_sizes: The width of each hidden layer.
        activation: What follows each hidden layer, such as "relu" or "tanh".
        dropout: The share of each hidden layer's outputs that training drops.
        model: Your own network, in place of the three above: a function of the numbers of features
            and outputs that returns a layer, or a layer, of which a copy is trained.
        standardize: Whether the model begins by giving each column mean 0 and variance 1.
        epochs: How many times to go through the data.
        batch_size: The rows in each step. By default a twentieth of them, from 8 to 256.
        learning_rate: The highest rate.
        weight_decay: AdamW's: each step shrinks the weights by this times the rate. By default
            700 divided by the number of rows, and at most 2; with your own `model`, 0.01.
        dtype: What the model computes in: "float32" or "float64".
        threads: Overrides `ndnet.set_threads`.
        device: Where to train and predict: see `ndnet.devices`.
        random_state: Seeds the weights, shuffling and dropout. `ndnet.seed` plays no part.
        verbose: Whether to show progress.

    Attributes:
        classes_: The labels, sorted.
        model_: The layers "standardize", "network" and "softmax", from rows to probabilities.
        history_: The loss in each epoch of the latest call.
        n_features_in_: The number of columns.
        feature_names_in_: Their names, if the table had any.
    """

    classes_: NDArray[Any]

    def predict_proba(self, X: Any) -> NDArray[Any]:
        """Returns each row's probabilities, in the order of `classes_`."""
        return self._outputs(X)

    def predict(self, X: Any) -> NDArray[Any]:
        """Returns each row's most probable label."""
        best: NDArray[np.int64] = np.asarray(nd.argmax(self._outputs(X), axis=1))
        return self.classes_[best]

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> NDNetClassifier:
        """Trains for one epoch on these rows, at a constant rate, going on from any earlier call.

        The first call sets the scale of the columns, and needs `classes`: all the labels to come.
        """
        with self._whole_or_not_at_all():
            if not hasattr(self, "model_"):
                if classes is None:
                    raise ValueError("classes must be passed on the first call to partial_fit.")
                self.classes_ = np.unique(classes)
            elif classes is not None and not np.array_equal(np.unique(classes), self.classes_):
                raise ValueError(
                    f"classes is {np.unique(classes).tolist()}, but the model was made for "
                    f"{self.classes_.tolist()}."
                )
            self._fit(X, y, sample_weight, is_partial=True)
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any, is_partial: bool) -> None:
        X, y = self._examples(X, y, sample_weight, reset=not self._goes_on(is_partial))
        check_classification_targets(y)
        if not is_partial:
            self.classes_ = np.unique(y)
        elif unknown := set(np.unique(y).tolist()) - set(self.classes_.tolist()):
            raise ValueError(f"y has labels that are not among the classes: {sorted(unknown)}.")
        rows = arranged(X, np.searchsorted(self.classes_, y), sample_weight)
        present = self.classes_ if is_partial else self.classes_[np.unique(rows.y)]
        if len(present) < 2:
            raise ValueError(
                f"{type(self).__name__} needs two classes or more, but y has one class: "
                f"{present.tolist()}."
            )
        last: dict[str, nn.Layer] = {"softmax": nn.Softmax()}
        self._train(rows, len(self.classes_), nn.cross_entropy, last, is_partial)


class NDNetRegressor(RegressorMixin, Estimator):  # type: ignore[misc]
    """Predicts one or several numbers for each row of a table with a neural network.

    It takes the arguments of `NDNetClassifier`. The network is trained on the squared error of
    standardized targets, so their units do not matter, and the model's last layer restores them.

    Attributes:
        model_: The layers "standardize", "network" and "rescale", from rows to (rows, targets).
        history_: The loss in each epoch, on the standardized targets.
        n_features_in_: The number of columns.
        feature_names_in_: Their names, if the table had any.
        target_names_: The targets' names, if they had any.
    """

    def predict(self, X: Any) -> NDArray[Any]:
        """Returns the predictions in float64, with as many axes as `fit`'s y had."""
        return self._outputs(X).astype(np.float64).reshape(-1, *self._target_shape)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> NDNetRegressor:
        """Trains for one epoch on these rows, at a constant rate, going on from any earlier call.

        The first call sets the scale of the columns and of the targets.
        """
        with self._whole_or_not_at_all():
            self._fit(X, y, sample_weight, is_partial=True)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _fit(self, X: Any, y: Any, sample_weight: Any, is_partial: bool) -> None:
        goes_on, dtype = self._goes_on(is_partial), np.dtype(self.dtype)
        if not goes_on:
            self._note_names(y)
        elif hasattr(y, "columns") and hasattr(self, "target_names_"):
            y = columns.select(y, self.target_names_.tolist(), "y")
        options = {"multi_output": True, "y_numeric": True, "reset": not goes_on}
        X, y = self._examples(X, y, sample_weight, **options)
        y = check_array(y, ensure_2d=False, dtype=[np.float64, np.float32], input_name="y")
        rows = arranged(X, y.reshape(len(y), -1), sample_weight)
        if goes_on:
            moments = dict(self.model_["rescale"].state_dict())
            if (known := len(moments["mean"])) != rows.y.shape[1]:
                raise ValueError(f"y has {rows.y.shape[1]} targets, but the model has {known}.")
        else:
            self._target_shape = y.shape[1:]
            moments = _scaling.moments(rows.y, rows.weights, dtype, "y", stacklevel=3)
        if is_partial:
            # A target that has been constant so far may not stay so.
            moments["std"] = nd.where(moments["std"] > 0, moments["std"], 1.0)
        with nd.no_grad():
            scaled = np.asarray(_scaling.standardizer(moments, dtype)(rows.y))
        last = {"rescale": _scaling.rescaler(moments, dtype)}
        self._train(rows._replace(y=scaled), rows.y.shape[1], nn.mse_loss, last, is_partial)

    def _note_names(self, y: Any) -> None:
        names = list(y.columns) if hasattr(y, "columns") else [getattr(y, "name", None)]
        if all(isinstance(name, str) for name in names):
            self.target_names_ = np.array(names, object)
        elif hasattr(self, "target_names_"):
            del self.target_names_
