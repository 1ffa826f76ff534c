"""Neural networks as scikit-learn estimators. It needs scikit-learn 1.6 or newer."""

from ndnet._runtime import extras as _extras

_extras.require("ndnet.sklearn", "sklearn", "scikit-learn")

from ._estimators import NDNetClassifier, NDNetRegressor

__all__ = ["NDNetClassifier", "NDNetRegressor"]

# Pickles name a class by its module, so that must be the one that stays.
NDNetClassifier.__module__ = NDNetRegressor.__module__ = __name__
