"""Random arrays. After `ndnet.seed`, the same calls give the same numbers, on any threads."""

from ._arrays.random import bernoulli, categorical, integers, normal, permutation, uniform

__all__ = ["bernoulli", "categorical", "integers", "normal", "permutation", "uniform"]
