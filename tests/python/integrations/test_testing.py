"""ndnet.testing passes what is right, fails what is wrong, and says where."""

import re

import numpy as np
import pytest

import ndnet as nd
from ndnet import nn
from ndnet.testing import assert_parity, gradcheck
from support.processes import ROOT, run_python
from support.tables.checks import assert_same, noise

X = noise((3, 4))


@pytest.fixture(scope="module")
def scaler(assembly_path):
    nd.load_assembly(assembly_path)
    from CrossLanguage import Scaler

    return Scaler


def complaint(check, *arguments, **options):
    with pytest.raises(AssertionError) as caught:
        check(*arguments, **options)
    return str(caught.value)


def compare(actual, expected, **options):
    assert_parity(lambda: actual, lambda: expected, **options)


def test_the_manual_shows_the_example_that_runs():
    page = (ROOT / "docs/testing.md").read_text(encoding="utf-8")
    for file in ("CrossLanguage/Signals.cs", "python/integrations/test_csharp_parity_example.py"):
        assert (ROOT / "tests" / file).read_text(encoding="utf-8") in page


def test_the_projects_folder_does_not_hide_its_namespace(assembly_path):
    outcome = run_python(f"""
        import sys
        import ndnet as nd

        sys.path.insert(0, {str(ROOT / "tests")!r})
        nd.load_assembly({str(assembly_path)!r})
        from CrossLanguage import Signals

        print(Signals.__name__)
    """)
    assert outcome.output() == "Signals"


@pytest.mark.parametrize("dtype", ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"])
def test_generic_methods_take_every_dtype(scaler, dtype):
    x = np.array([[0, 1, 2], [100, 0, 7]]).astype(dtype)
    for given in (x, x.T[::-1], x[:0]):
        assert_parity(scaler.Reverse, np.flip, given, rtol=0, atol=0)
        assert_parity(scaler.Same, np.copy, given, rtol=0, atol=0)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_bound_method_is_chosen_by_dtype(scaler, dtype):
    x = X.astype(dtype)
    assert_parity(scaler(3).Scale, lambda x: 3 * x, x)
    assert "12 of 12" in complaint(assert_parity, scaler(3.001).Scale, lambda x: 3 * x, x)


def test_matrices_tuples_lists_optional_parameters_and_layers(scaler):
    assert_parity(scaler.Corner, lambda x: x[:2, :2], X.T)
    assert_parity(scaler.Describe, lambda x: (2 * x, 2), X)
    assert_parity(scaler.Describe, lambda x, n: (n * x, 2), X, np.int64(5))
    assert_parity(scaler.Both, lambda x, y: (x, y), X, np.arange(3))
    assert_parity(nn.ReLU().clr, lambda x: np.maximum(x, 0), X)
    assert_parity(nn.ReLU().clr.Forward, lambda x: np.maximum(x, 0), X)
    assert_parity(lambda x: scaler.Describe(x.clr, 3), lambda x: (3 * x, 2), X)
    wrong = complaint(assert_parity, scaler.Describe, lambda x: (2 * x, 3), X)
    assert wrong.startswith("result 1: 1 of 1")
    assert "Got 2 results, expected 1" in complaint(assert_parity, scaler.Describe, np.copy, X)


def test_writes_in_place_are_compared_and_never_reach_the_caller(scaler):
    def double(x):
        x *= 2

    x = X.copy()
    assert_parity(scaler(2).ScaleInPlace, double, x)
    assert_parity(double, double, x)
    assert complaint(assert_parity, scaler(3).ScaleInPlace, double, x).startswith("input 0: 12 of")
    assert "Got 0 results" in complaint(assert_parity, scaler(2).ScaleInPlace, np.copy, x)
    assert_same(x, X)


def test_an_array_is_never_converted(scaler):
    with pytest.raises(TypeError, match=r"(?s)does not take \(int64\[3\]\).*Scale\(Single\[\]\)"):
        assert_parity(scaler(2).Scale, np.copy, np.arange(3))
    with pytest.raises(TypeError, match=r"float64\[4\]"):
        assert_parity(scaler.Corner, np.copy, X[0])


def test_strides_are_kept():
    for x in (X.T, X[::-1, ::2], np.broadcast_to(X[0], (5, 4))):
        assert_parity(lambda x: (x, *x.strides), lambda _, x=x: (x, *x.strides), x)


def test_the_message_counts_and_names_the_first_and_the_worst():
    expected = np.ones((2, 3))
    actual = np.array([[1, 1.5, 1.05], [1, 1, -2]])
    assert complaint(compare, actual, expected, rtol=0.1, atol=0).splitlines() == [
        "result 0: 2 of 6 elements differ by more than 0 + 0.1*|expected|.",
        "  worst at (1, 2): got -2.0, expected 1.0, off by 3",
        "  first at (0, 1): got 1.5, expected 1.0, off by 0.5",
    ]


def test_shapes_and_dtypes_must_match():
    assert "got shape (3, 1), expected (3,)" in complaint(compare, np.ones((3, 1)), np.ones(3))
    assert "got dtype float32, expected float64" in complaint(compare, np.float32(X / 3), X / 3)
    compare(np.float32(X / 3), X / 3, check_dtype=False)


def test_special_values_match_only_themselves():
    special = np.array([np.nan, np.inf, -np.inf, 1e308])
    compare(special, special.copy())
    for shift in (1, 2, 3):
        assert "4 of 4" in complaint(compare, special, np.roll(special, shift), rtol=0.5)
    for big in (np.int64([2**62]), np.uint64([2**64 - 2])):
        assert "off by 1" in complaint(compare, big + 1, big, rtol=0.5)


@pytest.mark.parametrize("options", [{"rtol": -1}, {"atol": np.nan}, {"atol": np.inf}])
def test_a_tolerance_that_means_nothing_is_refused(options):
    with pytest.raises(ValueError, match="must be finite"):
        compare(X, X, **options)
    with pytest.raises(ValueError, match="must be finite"):
        gradcheck(nd.exp, X, **options)


def test_gradcheck_takes_constants_several_outputs_and_writes_in_place():
    def function(a, rows, b, power):
        a *= 2
        return a[rows] * b**power, nd.argmax(a), b

    gradcheck(function, np.float32(X), np.array([2, 0]), np.array(1.5), 3)


@pytest.mark.parametrize("shape", [(3, 4), (40, 50)])
def test_gradcheck_finds_one_wrong_element(shape):
    mask = np.zeros(shape)
    mask[2, 1] = 1e-3
    text = complaint(gradcheck, lambda a, b: a + b * b + b.detach() * mask, *[noise(shape)] * 2)
    assert re.fullmatch(r"gradient of input 1: .*\n.*1 of \d+ .*\n  worst at \(2, 1\).*", text)


def test_gradcheck_fails_where_there_is_no_gradient_or_no_number():
    assert "No gradient reached it" in complaint(gradcheck, lambda x: np.asarray(x) ** 2, X)
    assert "nan" in complaint(gradcheck, nd.log, X)
    with pytest.raises(ValueError, match="must give float64"):
        gradcheck(lambda x: x.astype(nd.float32), X)
    with pytest.raises(ValueError, match="no float array"):
        gradcheck(nd.abs, np.arange(3))


def test_gradcheck_checks_a_gradient_written_by_hand(scaler):
    gradcheck(nd.square, X, gradient=scaler.SquareGradient)
    gradcheck(scaler(3).Scale, X, gradient=lambda x, g: 3 * g.reshape(x.shape))
    assert "12 of 12" in complaint(gradcheck, nd.exp, X, gradient=scaler.SquareGradient)
    assert "got shape (4, 3)" in complaint(gradcheck, nd.exp, X, gradient=lambda x, g: g.T)


def test_gradcheck_leaves_a_layer_and_the_seed_as_they_were():
    model = nn.Sequential(nn.Dense(4, 5), nn.BatchNorm(5), nn.Dropout(0.5), nn.Dense(5, 2))
    model(X).sum().backward()
    model[3].trainable = False
    state, gradient = model.state_dict(), model[0].weight.grad.copy()
    nd.seed(1)
    gradcheck(model, X)
    drawn = nd.random.normal()
    nd.seed(1)
    assert_same(drawn, nd.random.normal())
    assert_same(model[0].weight.grad, gradient)
    for name, value in model.state_dict().items():
        assert_same(value, state[name])


def test_gradcheck_keeps_each_dtype_of_a_mixed_model():
    model = nn.Sequential(nn.Dense(4, 5), nn.Dense(5, 2).astype(nd.float64), nn.Dense(2, 2))
    model[1].load_state_dict({"weight": np.full((2, 5), 0.1), "bias": [0.1, 0.2]})
    state = model.state_dict()
    gradcheck(model, X)
    for name, value in model.state_dict().items():
        assert_same(value, state[name])


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_csharp_method_serves_as_a_loss_and_as_a_metric(scaler):
    def fit(loss, metric):
        nd.seed(0)
        model, x = nn.Dense(4, 4), X.astype(np.float32)
        trainer = nd.Trainer(model, loss, nd.optim.SGD(model.parameters(), 0.1))
        return trainer.fit(x, x, epochs=3, metrics={"gap": metric}, progress=False)

    ours, theirs = fit(nn.mse_loss, nn.mse_loss), fit(scaler.Loss, scaler.Metric)
    assert theirs["loss"] == theirs["gap"] == pytest.approx(ours["loss"], rel=1e-5)


def test_gradcheck_names_a_parameter_and_takes_a_csharp_layer(scaler):
    class Leaky(nn.Dense):
        def forward(self, x):
            return super().forward(x) + self.bias.detach()

    assert complaint(gradcheck, Leaky(4, 2), X).startswith("gradient of parameter 'bias'")
    gradcheck(scaler.Model(), noise((5, 2, 3)))
