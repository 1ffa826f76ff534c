"""einsum reads NumPy's notation, and multiplies in a good order."""

import numpy as np
import pytest
import torch

import ndnet as nd
from support.tables.checks import assert_close, assert_same, noise
from support.tables.models import OfInputs


def random_case(rng):
    """Subscripts with repeats, ellipses and lengths of 0 and 1, and the operands' shapes."""
    letters = list("abcdAB")
    lengths = {letter: rng.choice([0, 1, *[2, 3, 4] * 6]) for letter in letters}
    terms, shapes = [], []
    for _ in range(rng.choice([1, 2, 2, 3, 4, 8])):
        own = {letter: 1 if rng.random() < 0.15 else n for letter, n in lengths.items()}
        term = list(rng.choice(letters, rng.integers(0, 4)))
        shape = [own[letter] for letter in term]
        if rng.random() < 0.3:
            at = rng.integers(0, len(term) + 1)
            term.insert(at, "...")
            shape[at:at] = [(), (3,), (2, 1), (2, 3)][rng.integers(4)]
        terms.append("".join(term))
        shapes.append(shape)
    subscripts = ",".join(terms)
    if rng.random() < 0.7:
        kept = ["...", *(x for x in letters if x in subscripts and rng.random() < 0.5)]
        subscripts += " -> " + "".join(rng.permutation(kept))
    return subscripts, shapes


@pytest.mark.parametrize("seed", range(10))
def test_random_subscripts(seed):
    rng = np.random.default_rng(seed)
    for subscripts, shapes in (random_case(rng) for _ in range(30)):
        arrays = [rng.normal(size=shape[::-1]).T for shape in shapes]
        ours = [nd.asarray(x, requires_grad=True) for x in arrays]
        y, what = nd.einsum(subscripts, *ours), f"{subscripts} {shapes}"
        assert_close(y, np.einsum(subscripts, *arrays), what=what)
        assert_close(nd.Predictor(Summing(subscripts, arrays[1:]))(arrays[0]), y, what=what)
        theirs = [torch.tensor(x, requires_grad=True) for x in arrays]
        y.backward(noise(y.shape))
        torch.einsum(subscripts, *theirs).backward(torch.tensor(noise(y.shape)))
        for x, other in zip(ours, theirs, strict=True):
            assert_close(x.grad, other.grad.numpy(), what=what)


class Summing(nd.nn.Layer):
    def __init__(self, subscripts, others):
        self.subscripts, self.others = subscripts, others
        self.wide = nd.nn.Parameter(np.zeros(1))
        self.astype(np.float64)

    def forward(self, x):
        return nd.einsum(self.subscripts, x, *self.others)


def test_a_repeated_index():
    y = nd.einsum("iij->ij", nd.arange(12).reshape(2, 2, 3))
    assert y.tolist() == [[0, 1, 2], [9, 10, 11]]


@pytest.mark.parametrize("dtype", [np.bool, np.int8, np.uint32, np.float32])
def test_the_dtype_stays(dtype):
    a = (np.arange(12).reshape(3, 4) % 3 * 50).astype(dtype)
    assert_same(nd.einsum("ij,kj", a, a), np.einsum("ij,kj", a, a))
    assert_same(nd.einsum("ij->j", a), np.einsum("ij->j", a))


def test_lists_of_indices_numbers_and_out():
    a, out = noise((2, 3, 4)), np.zeros((4, 2, 3))
    assert_same(nd.einsum(a, [..., 30, 2]), np.einsum(a, [..., 30, 2]))
    nd.einsum(a, [0, 1, 2], 2, [], [2, 0, 1], out=out)
    assert_same(out, 2 * a.transpose(2, 0, 1))
    assert not np.shares_memory(np.asarray(nd.einsum("ijk", a)), a)


@pytest.mark.parametrize("pairs", [2, 5, 6])
def test_the_order_avoids_what_would_not_fit_in_memory(pairs):
    # Taken as they come, the first two would make a matrix of 10¹² numbers.
    tall = np.ones((1_000_000, 2))
    letters = "abcdefghijklm"[: 2 * pairs + 1]
    terms = [letters[i : i + 2] for i in range(2 * pairs)]
    operands = [tall.T, tall] * pairs
    shuffled = [*range(1, 2 * pairs), 0]
    subscripts = ",".join(terms[i] for i in shuffled)
    y = nd.einsum(subscripts, *[operands[i] for i in shuffled])
    assert_close(y, np.full((2, 2), 1e6**pairs * 2 ** (pairs - 1)))


@pytest.mark.parametrize("matrices", [2, 9, 14])
def test_a_vector_goes_through_a_chain_of_matrices_one_at_a_time(matrices):
    # Only another order overflows: the vector's zeros stay zeros.
    operands = [item for i in range(matrices) for item in (np.full((3, 3), 1e200), [i, i + 1])]
    assert_same(nd.einsum(*operands, np.zeros(3), [matrices]), np.zeros(3))


def test_a_file_runs_at_lengths_that_want_another_order(tmp_path):
    model = OfInputs(lambda a, b, c: nd.einsum("ij,jk,kl", a, b, c))
    axes = {"a": {0: "i", 1: "j"}, "b": {0: "j", 1: "k"}, "c": {0: "k", 1: "l"}}
    example = noise((2, 3)), noise((3, 4)), noise((4, 5))
    nd.save(model, tmp_path / "model", example=example, dynamic_axes=axes)
    predictor = nd.Predictor(nd.load(tmp_path / "model"))
    for i, j, k, m in [(1, 9, 9, 9), (9, 9, 9, 1), (1, 1, 1, 1)]:
        a, b, c = noise((i, j)), noise((j, k)), noise((k, m))
        assert_close(predictor(a, b, c), a @ b @ c)


@pytest.mark.parametrize(
    ("subscripts", "message"),
    [
        ("ij", "are for 1 operands, but 2 were given"),
        ("ij,jkl", r"'jkl' do not fit operand 1, of shape \(3, 4\)"),
        ("ij,ik", "axis 0 of operand 1, .* does not match the length 2"),
        ("ii,jk", "repeats needs axes of one length, got 2 and 3"),
        ("ij,jk->il", "index 'l' is not that of any operand"),
        ("ij,jk->ii", "index 'i' more than once"),
        ("...j,jk->k", r"need '\.\.\.' for the axes without"),
        ("i1,1k", "only the letters"),
        ("i.,jk", "only the letters"),
        ("...i...,jk", "only one '...'"),
        ("ij,jk->i->k", "only one '->'"),
    ],
)
def test_mistakes(subscripts, message):
    with pytest.raises(ValueError, match=f"^einsum: .*{message}"):
        nd.einsum(subscripts, np.ones((2, 3)), np.ones((3, 4)))
