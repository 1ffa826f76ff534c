import ndnet as nd
from support.reference import reductions as ref

from .inputs import B, N, mask, normal, tied
from .rows import Op


def places(x, values, side):
    return nd.searchsorted(x, values, side, sorter=nd.argsort(x))


ROWS = [
    Op(nd.sum, ref.sum, (B, N)),
    Op(nd.sum, ref.sum, (B, N), axis=-1),
    Op(nd.sum, ref.sum, (B, 4, N), axis=(0, 2), keepdims=True),
    Op(nd.sum, ref.sum, (B, 0, 2), axis=1),
    Op(nd.sum_axis, ref.sum, (B, N), axis=0),
    Op(nd.sum_axis, ref.sum, (B, N, 2), axis=1, keepdims=True),
    Op(nd.mean, ref.mean, (B, N)),
    Op(nd.mean, ref.mean, (B, 2, N, 3), axis=(0, -2)),
    Op(nd.max, ref.max, (B, N), axis=1),
    Op(nd.max, ref.max, tied(B, 4, N), axis=(0, 1), smooth=False),
    Op(nd.min, ref.min, (B, N), axis=0, keepdims=True),
    Op(nd.min, ref.min, tied(B, N), smooth=False),
    Op(nd.argmax, ref.argmax, (B, N)),
    Op(nd.argmax, ref.argmax, tied(B, N), axis=1),
    Op(nd.argmin, ref.argmin, tied(B, N, 2), axis=1, keepdims=True),
    Op(nd.prod, ref.prod, normal(B, N, mean=1, deviation=0.1), axis=1),
    Op(nd.prod, ref.prod, tied(B, 2, 3), axis=(2, 1), keepdims=True),
    Op(nd.prod, ref.prod, (B, 2)),
    Op(nd.var, ref.var, (B, N)),
    Op(nd.var, ref.var, (B, 4, N), axis=(1, 2), correction=1.5, keepdims=True),
    Op(nd.std, ref.std, (B, 9, N), axis=1, correction=1),
    Op(nd.logsumexp, ref.logsumexp, (B, N), axis=-1),
    Op(nd.logsumexp, ref.logsumexp, normal(B, 2, N, mean=200), axis=(0, 2), keepdims=True),
    Op(nd.all, ref.all, tied(B, 2, N), axis=1),
    Op(nd.any, ref.any, mask(B, N), axis=0, keepdims=True),
    Op(nd.count_nonzero, ref.count_nonzero, tied(B, N), axis=1),
    Op(nd.cumulative_sum, ref.cumulative_sum, (B, N), axis=-1),
    Op(nd.cumulative_sum, ref.cumulative_sum, (B, N), axis=0, include_initial=True),
    Op(nd.cumulative_prod, ref.cumulative_prod, tied(B, N), axis=1, include_initial=True),
    Op(nd.cumulative_prod, ref.cumulative_prod, (B, 4, N), axis=1),
    Op(nd.diff, ref.diff, (B, N)),
    Op(nd.diff, ref.diff, (B, N), n=2, axis=0),
    Op(nd.sort, ref.sort, (B, N)),
    Op(nd.sort, ref.sort, tied(B, N, 2), axis=1, descending=True, smooth=False),
    Op(nd.argsort, ref.argsort, tied(B, N), axis=0),
    Op(places, ref.places, tied(N), tied(B, 4), side="left"),
    Op(places, ref.places, tied(B), tied(N), side="right"),
]
