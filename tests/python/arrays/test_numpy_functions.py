"""NumPy's functions keep gradients and traces, or warn. Other calls are left as they are."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ndnet as nd
from ndnet import nn, optim

RANDOM = np.random.default_rng(0)
X, OTHER = RANDOM.normal(size=(2, 3, 4))

KEPT = [
    "np.append(h, OTHER)", "np.append(h, h, axis=1)", "np.astype(h, np.float64)",
    "np.atleast_1d(h[0, 0])", "np.atleast_2d(h[0])", "np.atleast_3d(h[0])", "np.average(h, 1)",
    "np.broadcast_arrays(h[:1], OTHER)[0]", "np.broadcast_to(h, (2, 3, 4))",
    "np.clip(h, -0.5, 0.5)", "np.clip(OTHER, h, 9)", "np.column_stack([h, h[:, 0]])",
    "np.concatenate([h, OTHER], 1)", "np.concatenate((OTHER, h), axis=None, out=None)",
    "np.copy(h)", "np.cumprod(h, 1)", "np.cumsum(h)", "np.cumulative_sum(h, axis=1)", "np.diff(h)",
    "np.dot(OTHER, h.T)", "np.dstack([h, OTHER])", "np.expand_dims(h, 1)", "np.flip(h, 1)",
    "np.full_like(h, 2) * h", "np.hstack([h, OTHER])", "np.hstack([h[0], 1.0])",
    "np.linalg.matmul(h, OTHER.T)", "h / np.linalg.norm(h)", "np.linalg.norm(h, 'fro')",
    "np.linalg.norm(h, axis=1, keepdims=True)", "np.linalg.norm(h, 1, 0)",
    "np.linalg.norm(h[0], np.inf)", "np.linalg.vector_norm(h)", "np.matrix_transpose(h)",
    "np.max(h, 1)", "np.mean(h, 0)", "np.meshgrid(h[0], h[1])[1]", "np.moveaxis(h, 0, 1)",
    "np.ones_like(h) + h", "np.outer(h[0], OTHER[0])", "np.pad(h, 1)", "np.pad(h, (1, 2), 'edge')",
    "np.pad(h, 1, constant_values=2)", "np.prod(h, 1)", "np.ravel(h)", "np.repeat(h, 2, 1)",
    "np.reshape(h, (4, 3))", "np.roll(h, 1, axis=1)", "np.sort(h)", "np.sort(h, None)",
    "np.split(h, 2, 1)[1]", "np.squeeze(h[None])", "np.stack([h, OTHER], -1)", "np.std(h, ddof=1)",
    "np.sum(h)", "np.swapaxes(h, 0, 1)", "np.take(h, [0, 2], 1)",
    "np.take_along_axis(h, np.argsort(h), axis=1)", "np.tensordot(h, OTHER)", "np.tile(h, (1, 2))",
    "np.transpose(h)", "np.tril(h)", "np.triu(h, k=1)", "np.unstack(h)[1]", "np.var(h, 0)",
    "np.vstack([h, OTHER[0]])", "np.where(h > 0, h, 0)", "np.where(OTHER > 0, OTHER, h)",
    "np.zeros_like(h) + h",
    "np.cross(h[:, :3], OTHER[:, 1:])", "np.diag(h[0], 1)", "np.diagonal(h, 1)", "np.trace(h, -1)",
    "np.einsum('ij,kj', h, h, optimize=True)", "np.einsum(h, [0, 1], OTHER, [0, 2], [2, 1])",
    "np.median(h)", "np.median(h, axis=0)", "np.nan_to_num(h)", "np.percentile(h, [10, 75], 1)",
    "np.quantile(h, 0.3, method='lower')", "np.linalg.cholesky(h @ h.T)", "np.linalg.det(h[:, 1:])",
    "np.linalg.eigh(h @ h.T)[1] ** 2", "np.linalg.eigvalsh(h @ h.T, 'U')", "np.linalg.pinv(h)",
    "np.linalg.inv(h[:, :3])", "np.linalg.matrix_power(h[:, :3], -3)", "np.linalg.norm(h, 2)",
    "np.linalg.matrix_norm(h, ord='nuc')", "np.linalg.qr(h).Q", "np.linalg.qr(h.T, 'r')",
    "np.linalg.slogdet(h[:, :3])[1]", "np.linalg.solve(h[:, :3], h[:, 3])", "np.linalg.svd(h)[1]",
    "np.linalg.svd(h, compute_uv=False)", "np.linalg.trace(h)", "np.linalg.vector_norm(h, ord=0.5)",
]  # fmt: skip

CUT = [
    "np.kron(h, h)", "np.quantile(h, 0.3, method='hazen')", "np.linalg.lstsq(h, h)[0]",
    "np.pad(h, 1, 'symmetric')", "np.concatenate([h, h], out=np.empty((6, 4)))", "np.nansum(h)",
    "np.ravel(h, 'F')", "np.fft.fft(h)", "np.block([[h], [h]])",
]  # fmt: skip


def function_of(code):
    return eval(f"lambda h: {code}")


class Calls(nn.Layer):
    def __init__(self, function):
        self.function = function

    def forward(self, x):
        return self.function(x)


@pytest.mark.parametrize("code", KEPT)
def test_the_gradient_and_the_trace_are_kept(code, tmp_path):
    function, h = function_of(code), nd.array(X, requires_grad=True)
    y = function(h * 1)
    assert y.shape == np.shape(function(X))
    assert_allclose(np.asarray(y), function(X), atol=1e-12)
    weights = np.random.default_rng(1).normal(size=y.shape)
    y.backward(weights)
    slope = (weights * (function(X + 1e-6 * OTHER) - function(X - 1e-6 * OTHER))).sum() / 2e-6
    assert_allclose((np.asarray(h.grad) * OTHER).sum(), slope, rtol=1e-6)
    nd.save(Calls(function), tmp_path / "model", example=X, dynamic_axes=())
    assert_allclose(nd.Predictor(nd.load(tmp_path / "model"))(2 * X), function(2 * X), atol=1e-12)


@pytest.mark.parametrize("code", CUT)
def test_any_other_function_warns(code):
    function = function_of(code)
    with pytest.warns(RuntimeWarning, match="gradient is cut") as caught:
        assert_allclose(function(nd.array(X, requires_grad=True)), function(X))
    assert [warning.filename for warning in caught] == ["<string>"]


@pytest.mark.parametrize(
    "code", [*CUT, "np.concatenate([h, h])", "np.linalg.norm(h)", "np.copy(h)"]
)
def test_without_a_gradient_numpy_computes(code):
    function = function_of(code)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert type(function(nd.array(X))) is type(function(X))
        h = nd.array(X, requires_grad=True)
        with nd.no_grad():
            assert type(function(h)) is type(function(X))


def test_what_has_no_gradient_to_cut_is_quiet():
    h = nn.Parameter(X)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert np.allclose(h, X)
        assert np.shape(h) == (3, 4)
        assert type(np.zeros_like(h)) is np.ndarray


def test_another_library_keeps_its_turn():
    class Foreign:
        def __array_function__(self, *_):
            return "foreign"

    assert np.concatenate([nd.array(X), Foreign()]) == "foreign"


def test_the_norm_of_zeros_has_a_gradient():
    h = nd.array([[0.0, 0], [3, 4]], requires_grad=True)
    np.linalg.norm(h, axis=1).sum().backward()
    assert_allclose(np.asarray(h.grad), [[0, 0], [0.6, 0.8]])


def test_a_layer_behind_concatenate_trains():
    model = Calls(lambda x: np.concatenate([model.dense(x), x], 1))
    model.dense = nn.Dense(4, 1)
    trainer = nd.Trainer(model, nn.mse_loss, optim.Adam(model.parameters(), 0.05))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert min(trainer.step(X, np.hstack([X[:, :1], X])) for _ in range(100)) < 1e-3
