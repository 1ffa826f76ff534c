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

from . import _scaling
from ._base import Estimator


class NDNetClassifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """Classifies the rows of a table with a neural network: by default, a multilayer perceptron.

    It is trained on the cross-entropy by AdamW, whose rate warms up and then falls along a cosine.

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
        history_: The loss in each epoch.
        n_features_in_: The number of columns.
        feature_names_in_: Their names, if the table had any.
    """

    def predict_proba(self, X: Any) -> NDArray[Any]:
        """Returns each row's probabilities, in the order of `classes_`."""
        return self._outputs(X)

    def predict(self, X: Any) -> NDArray[Any]:
        """Returns each row's most probable label."""
        best: NDArray[np.int64] = np.asarray(nd.argmax(self._outputs(X), axis=1))
        return self.classes_[best]

    def _fit(self, X: Any, y: Any) -> None:
        X, y = self._examples(X, y)
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise ValueError(
                f"{type(self).__name__} needs two classes or more, but y has one class: "
                f"{classes.tolist()}."
            )
        self.classes_: NDArray[Any] = classes
        self._train(X, labels, len(classes), nn.cross_entropy, {"softmax": nn.Softmax()})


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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _fit(self, X: Any, y: Any) -> None:
        names = list(y.columns) if hasattr(y, "columns") else [getattr(y, "name", None)]
        if all(isinstance(name, str) for name in names):
            self.target_names_ = np.array(names, object)
        elif hasattr(self, "target_names_"):
            del self.target_names_
        X, y = self._examples(X, y, multi_output=True, y_numeric=True)
        y = check_array(y, ensure_2d=False, dtype=[np.float64, np.float32], input_name="y")
        self._target_shape = y.shape[1:]
        targets, dtype = y.reshape(len(y), -1), np.dtype(self.dtype)
        columns = _scaling.moments(targets, dtype, "y", stacklevel=3)
        with nd.no_grad():
            scaled = _scaling.standardizer(columns, dtype)(targets)
        last = {"rescale": _scaling.rescaler(columns, dtype)}
        self._train(X, scaled, targets.shape[1], nn.mse_loss, last)
