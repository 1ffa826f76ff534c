"""Random arrays. After `ndnet.seed`, the same calls give the same numbers, on any threads."""

from ._arrays.random import bernoulli, integers, normal, permutation, uniform

__all__ = ["bernoulli", "integers", "normal", "permutation", "uniform"]
