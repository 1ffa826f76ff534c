"""Factorizations on matrices that are large, singular, badly scaled, empty or not finite."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import ndnet as nd
from ndnet import linalg, nn
from support.tables.checks import assert_close, assert_same, noise, planned_gradients
from support.tables.models import OfInputs, OfParameters

# Past the sizes at which each routine starts to work in blocks, and to run on the GEMM.
SHAPES = [(1, 1), (2, 2), (1, 5), (6, 1), (9, 9), (33, 33), (23, 70), (130, 67), (100, 100)]
EVERY_FUNCTION = [
    "cholesky", "det", "eigh", "eigvalsh", "inv", "matrix_rank", "pinv", "qr", "slogdet", "svd",
    "svdvals",
]  # fmt: skip


def graded(m, n, last, step=1):
    return noise((m, n)) * np.logspace(0, last, m)[::step, None] * np.logspace(0, last, n)[::step]


KINDS = {
    "normal": lambda m, n: noise((m, n)),
    "zeros": lambda m, n: np.zeros((m, n)),
    "ones": lambda m, n: np.ones((m, n)),
    "rank 2": lambda m, n: noise((m, 2)) @ noise((2, n), seed=3),
    "nilpotent": lambda m, n: np.eye(m, n, 1),
    "path": lambda m, n: np.eye(m, n, 1) + np.eye(m, n, -1),
    "sparse": lambda m, n: np.trunc(noise((m, n)) / 1.5),
    "Hilbert": lambda m, n: 1 / (1 + np.add.outer(np.arange(m), np.arange(n))),
    "falling": lambda m, n: graded(m, n, -140),
    "rising band": lambda m, n: np.triu(np.tril(graded(m, n, -40, -1), 1), -1),
    "huge": lambda m, n: noise((m, n)) * 1e300,
    "tiny": lambda m, n: noise((m, n)) * 1e-300,
}
each_kind = pytest.mark.parametrize("kind", KINDS)


def results(y):
    return [np.asarray(part) for part in (y if isinstance(y, tuple) else [y])]


def assert_near(actual, expected, a):
    """Within a few rounding errors of the matrix's norm."""
    limit = 2e-15 * max(a.shape) * np.linalg.norm(a, np.inf)
    assert_allclose(np.asarray(actual), expected, 0, limit, equal_nan=False)


def assert_orthonormal(columns):
    identity = np.eye(columns.shape[1])
    assert_near(columns.T @ columns, identity, np.eye(len(columns)))


def positive_definite(*shape):
    a = noise(shape)
    return a @ a.mT + np.eye(shape[-1])


@each_kind
@pytest.mark.parametrize("mode", ["reduced", "complete"])
def test_qr(kind, mode):
    for shape in SHAPES:
        a = KINDS[kind](*shape)
        q, r = results(linalg.qr(a, mode))
        assert_near(q @ r, a, a)
        assert_orthonormal(q)
        assert not np.tril(r, -1).any()
        if kind in ("normal", "huge", "tiny", "nilpotent"):
            assert_close(q, np.linalg.qr(a, mode).Q)


@each_kind
@pytest.mark.parametrize("full", [False, True])
def test_svd(kind, full):
    for shape in SHAPES:
        a, count = KINDS[kind](*shape), min(shape)
        u, s, vh = results(linalg.svd(a, full))
        assert_near(u[:, :count] * s @ vh[:count], a, a)
        assert_near(s, np.linalg.svdvals(a), a)
        assert_same(linalg.svdvals(a), s)
        assert_orthonormal(u)
        assert_orthonormal(vh.T)
        assert_same(vh.max(1), np.abs(vh).max(1))


@each_kind
def test_eigh_reads_the_lower_triangle(kind):
    for n, _ in SHAPES:
        a = np.tril(KINDS[kind](n, n).T) + 0  # No zero is negative.
        whole = a + np.tril(a, -1).T
        values, vectors = results(linalg.eigh(a + np.triu(np.full((n, n), np.nan), 1)))
        assert_near(vectors * values @ vectors.T, whole, whole)
        assert_near(values, np.linalg.eigvalsh(whole), whole)
        assert_same(linalg.eigvalsh(a), values)
        assert_orthonormal(vectors)


@pytest.mark.parametrize("kind", ["normal", "Hilbert", "huge", "tiny"])
def test_a_solution_leaves_a_small_residual(kind):
    for n, columns in SHAPES:
        a = KINDS[kind](n, n)
        b = a @ noise((n, columns))
        x = np.asarray(linalg.solve(a, b))
        assert_near(a @ x, b, a * np.abs(x).max())


@pytest.mark.parametrize("n", [1, 3, 17, 100])
def test_the_functions_of_square_matrices_give_numpys_numbers(n):
    a, b = positive_definite(2, n, n), noise((3, 1, n, 2))
    for arguments in [(a, b), (a[0], b), (a, b[0, 0, :, 0])]:
        assert_close(linalg.solve(*arguments), np.linalg.solve(*arguments))
    assert_close(linalg.inv(a), np.linalg.inv(a))
    assert_close(linalg.cholesky(np.tril(a)), np.linalg.cholesky(a))
    assert_close(linalg.cholesky(np.triu(a), upper=True), np.linalg.cholesky(a, upper=True))
    assert_allclose(linalg.det(b[0] @ b[1].mT + a), np.linalg.det(b[0] @ b[1].mT + a), 1e-10)
    assert_close(results(linalg.slogdet(a[:, ::-1])), np.linalg.slogdet(a[:, ::-1]))


def test_pivoting():
    assert_close(linalg.solve([[1e-20, 1], [1, 1]], [1, 2]), [1.0, 1])
    assert linalg.det([[0, 1], [1, 0]]).item() == -1


def test_a_determinant_does_not_overflow_on_the_way():
    assert linalg.det(np.diag([1e300, 1e300, 1e-300, 1e-299])).item() == pytest.approx(10)
    assert linalg.det(np.eye(2) * 1e200).item() == np.inf
    assert_close(results(linalg.slogdet(np.eye(3) * -1e200)), [-1, 600 * np.log(10)])


def test_singular_matrices():
    a = np.stack([np.eye(2), [[1, 2], [2, 4]]])
    with pytest.raises(linalg.LinAlgError, match=r"^inv: the matrix is singular\. It is matrix 1 "):
        linalg.inv(a)
    with pytest.raises(np.linalg.LinAlgError, match=r"^solve: the matrix is singular\.$"):
        nd.Predictor(OfInputs(linalg.solve))(a[1], np.ones(2))
    with pytest.raises(linalg.LinAlgError, match="not positive definite: the pivot of row 1 is 0"):
        linalg.cholesky(a)
    assert_same(linalg.det(a), [1.0, 0])
    assert_same(results(linalg.slogdet(a)), [[1, 0], [0, -np.inf]])
    assert_same(linalg.matrix_rank(a), [2, 1])
    assert_close(linalg.pinv(a), np.linalg.pinv(a))


def test_a_branch_that_is_not_taken_factors_nothing():
    model = OfInputs(lambda x: nd.cond(x.sum() > 0, lambda: linalg.inv(model.w) @ x, lambda: x))
    model.w = nn.Parameter(np.zeros((2, 2)))
    assert nd.Predictor(model)(-np.ones(2)).tolist() == [-1, -1]


def test_tolerances():
    a = np.diag([1, 1e-3, 1e-9])
    assert linalg.matrix_rank(a).item() == 3
    assert linalg.matrix_rank(a.astype(np.float32)).item() == 2
    assert_same(linalg.matrix_rank([a, a], rtol=[1e-2, 1e-4]), [1, 2])
    assert_close(linalg.pinv([a, a], rtol=[1e-2, 1e-4]), np.linalg.pinv([a, a], rtol=[1e-2, 1e-4]))
    traced = nd.Predictor(OfInputs(lambda a, rtol: linalg.matrix_rank(a, rtol=rtol)))
    assert_same(traced(np.diag([1.0, 0]), np.array([np.nan, -1])), [1, 1])


@pytest.mark.parametrize("name", EVERY_FUNCTION)
@pytest.mark.parametrize("shape", [(0, 0), (2, 0, 0), (0, 3, 3), (3, 0), (0, 3)])
def test_empty_matrices(name, shape):
    if shape[-1] != shape[-2] and name not in ("matrix_rank", "pinv", "qr", "svd", "svdvals"):
        with pytest.raises(linalg.LinAlgError, match=f"^{name}: expected a square matrix"):
            getattr(linalg, name)(np.zeros(shape))
        return
    x = nd.array(np.zeros(shape), requires_grad=True)
    y = getattr(linalg, name)(x)
    expected = results(getattr(torch.linalg, name)(torch.zeros(shape, dtype=torch.float64)))
    if name == "svd":
        expected = np.linalg.svd(np.zeros(shape))
    for actual, wanted in zip(results(y), expected, strict=True):
        assert_same(actual, wanted)
    if name != "matrix_rank":
        sum(part.sum() for part in (y if isinstance(y, tuple) else [y])).backward()
        assert x.grad.shape == shape


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("n", [3, 40])
def test_matrices_that_are_not_finite(bad, n):
    a = positive_definite(n, n)
    a[2, 1] = bad
    for name in ("eigh", "eigvalsh", "svd", "svdvals", "pinv", "matrix_rank"):
        with pytest.raises(linalg.LinAlgError, match=f"^{name}: the matrix holds NaN or an inf"):
            getattr(linalg, name)(a)
    with pytest.raises(linalg.LinAlgError, match="not positive definite"):
        linalg.cholesky(a)
    for name in ("det", "qr", "slogdet"):
        assert not np.isfinite(results(getattr(linalg, name)(a))[-1]).all()
    assert_close(linalg.inv(a), np.linalg.inv(a))


@pytest.mark.parametrize("name", EVERY_FUNCTION)
@pytest.mark.parametrize("shape", [(150, 150), (40, 12, 12)])
def test_threads_change_no_bit(name, shape):
    a, before, found = positive_definite(*shape) / 50, nd.get_threads(), []
    try:
        for threads in (1, 3):
            nd.set_threads(threads)
            found.append(results(getattr(linalg, name)(a)))
    finally:
        nd.set_threads(before)
    for one, several in zip(*found, strict=True):
        assert_same(one, several)


def test_dtypes():
    a = np.array([[2, 1], [1, 2]], np.int8)
    assert linalg.inv(a).dtype == linalg.norm(a).dtype == np.float64
    assert linalg.solve(a.astype(np.float32), a).dtype == np.float64
    assert linalg.eigh(a.astype(np.float32)).eigenvectors.dtype == np.float32
    for n in (0, 1, 2, 5):
        assert_same(linalg.matrix_power([a, a], n), np.linalg.matrix_power([a, a], n))
    assert_same(linalg.trace(a), np.linalg.trace(a))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: linalg.det(np.ones(3)), r"det: expected a matrix .* shape \(3,\)"),
        (lambda: linalg.solve(np.eye(3), np.ones(2)), "solve: .* right-hand sides of 3 rows"),
        (lambda: linalg.qr(np.eye(2), "raw"), "qr: mode must be"),
        (lambda: linalg.pinv(np.eye(2), rtol=np.nan), "pinv: rtol must be 0 or more"),
        (lambda: linalg.cross(np.ones(3), np.ones(2)), "cross: axis -1 must have length 3"),
        (lambda: linalg.outer(np.eye(2), np.ones(2)), "outer: expected two vectors"),
        (lambda: linalg.norm(np.ones((2, 2, 2)), 2), "norm: .* over 3 axes"),
        (lambda: linalg.norm(np.ones(2), "fro"), "norm: .* A matrix norm takes two"),
        (lambda: linalg.matrix_norm(np.eye(2), ord=3), "matrix_norm: a matrix has norms of order"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(ValueError, match=f"^{message}"):
        call()


SQUARE = positive_definite(2, 3, 3)
DERIVATIVES = {
    "solve": (lambda la, a: la.solve(a, a.mT @ a + 1), noise((2, 3, 3))),
    "inv": (lambda la, a: la.inv(a), noise((2, 3, 3))),
    "negative power": (lambda la, a: la.matrix_power(a, -2), SQUARE),
    "det": (lambda la, a: la.det(a), noise((2, 3, 3))),
    "slogdet": (lambda la, a: la.slogdet(a)[1], noise((2, 3, 3))),
    "cholesky": (lambda la, a: la.cholesky(a), SQUARE),
    "upper cholesky": (lambda la, a: la.cholesky(a, upper=True), SQUARE),
    "tall Q": (lambda la, a: la.qr(a)[0], noise((2, 4, 3))),
    "wide R": (lambda la, a: la.qr(a)[1], noise((2, 3, 4))),
    "eigenvectors": (lambda la, a: la.eigh(a)[1] ** 2, SQUARE),
    "eigvalsh": (lambda la, a: la.eigvalsh(a), SQUARE),
    "tall U": (lambda la, a: la.svd(a, full_matrices=False)[0] ** 2, noise((2, 5, 3))),
    "wide Vh": (lambda la, a: la.svd(a, full_matrices=False)[2] ** 2, noise((2, 3, 5))),
    "nuclear norm": (lambda la, a: la.matrix_norm(a, ord="nuc"), noise((2, 3, 5))),
    "pinv of equal values": (lambda la, a: la.pinv(a), np.stack([np.eye(3, 4)] * 2)),
    "pinv of rank 1": (lambda la, a: la.pinv(a), np.ones((2, 4, 3))),
    "norm": (lambda la, a: la.norm(a), noise((2, 3))),
}


@pytest.mark.parametrize("name", DERIVATIVES)
def test_two_derivatives_are_pytorchs(name):
    function, a = DERIVATIVES[name]
    found = []
    for library, wrap in ((torch, torch.tensor), (nd, nd.array)):
        x = wrap(a, requires_grad=True)
        y = function(library.linalg, x)
        loss = (y * wrap(noise(y.shape))).sum()
        if library is torch:
            (x.grad,) = torch.autograd.grad(loss, x, create_graph=True)
        else:
            loss.backward(create_graph=True)
        first, x.grad = x.grad, None
        (first * wrap(noise(a.shape, seed=5))).sum().backward()
        found.append([np.asarray(each.detach()) for each in (y, first, x.grad)])
    for expected, actual in zip(*found, strict=True):
        assert_allclose(actual, expected, 1e-9, 1e-10, equal_nan=False)
    model = OfParameters(lambda x: function(linalg, x), [a]).astype(np.float64)
    assert_close(planned_gradients(model, np.zeros(1), noise(y.shape))["0"], found[1][1])


@pytest.mark.parametrize(
    ("a", "cofactors"),
    [
        ([[0.0]], [[1.0]]),
        ([[1.0, 2], [2, 4]], [[4.0, -2], [-2, 1]]),
        (np.zeros((3, 3)), np.zeros((3, 3))),
        (np.ones((4, 4)), np.zeros((4, 4))),
        (np.eye(3, k=1), np.eye(3, k=-2)),
        (np.eye(41, k=1), np.eye(41, k=-40)),
    ],
)
def test_the_gradient_of_a_determinant_of_zero(a, cofactors):
    x = nd.array(a, requires_grad=True)
    linalg.det(x).backward()
    assert_close(x.grad, cofactors)


def test_a_power_of_zero_has_a_gradient_of_zero():
    x = nd.array([[np.inf, 1], [2, 3]], requires_grad=True)
    linalg.matrix_power(x, 0).sum().backward()
    assert_same(x.grad, np.zeros((2, 2)))


def test_a_complete_q_has_no_gradient():
    q, _ = linalg.qr(nd.array(noise((3, 2)), requires_grad=True), "complete")
    with pytest.raises(RuntimeError, match="Use mode 'reduced'"):
        q.sum().backward()


@pytest.mark.parametrize(
    "name", ["diagonal", "matrix_norm", "matrix_rank", "pinv", "svdvals", "trace"]
)
def test_a_file_takes_other_numbers_of_rows_and_columns(name, tmp_path):
    def function(a):
        return getattr(linalg, name)(a) + linalg.inv(a @ a.mT + nd.eye(a.shape[0])).sum()

    nd.save(OfInputs(function), tmp_path / "model", example=noise((4, 3)), dynamic_axes=(0, 1))
    predictor = nd.Predictor(nd.load(tmp_path / "model"))
    for shape in [(1, 1), (2, 9), (20, 5)]:
        a = noise(shape)
        inverse = np.linalg.inv(a @ a.T + np.eye(len(a)))
        assert_close(predictor(a), getattr(np.linalg, name)(a) + inverse.sum())
