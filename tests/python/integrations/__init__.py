"""The scikit-learn estimators, `ndnet.testing` and the `ndnet` command."""
