"""Every form of RNN, LSTM and GRU, with initial and final states and lengths."""

import numpy as np
import pytest
import torch

import ndnet as nd
from ndnet import nn
from ndnet.testing import gradcheck
from support.reference import layers as reference
from support.tables import checks, pytorch
from support.tables.checks import (
    DTYPES,
    assert_all_close,
    assert_close,
    assert_same,
    gradients_of,
    noise,
)
from support.tables.rows import Layer, make
from support.tables.sequences import CELLS, STANDARD_CELLS

LENGTHS = np.array([3, 5, 1, 4])
ACTIVATIONS = [
    "sigmoid", "tanh", "relu", "clipped_relu", "leaky_relu", "elu", "selu", "gelu", "silu",
    "hard_sigmoid", "hard_swish", "softplus",
]  # fmt: skip

each_dtype = pytest.mark.parametrize("dtype", DTYPES)
each_cell = pytest.mark.parametrize("recipe", CELLS, ids=str)
each_lengths = pytest.mark.parametrize("lengths", [None, LENGTHS], ids=["whole", "padded"])


def call(layer, x, initial, lengths, stack=nd.stack):
    """The output and the final state. Here a state is one array, with h and c stacked."""
    state = (initial[0], initial[1]) if initial.shape[0] == 2 else initial[0]
    y, final = layer(x, state, lengths, return_state=True)
    return y, stack(final if isinstance(final, tuple) else [final])


class Case:
    """A layer with random weights, its inputs, and a gradient for each output."""

    def __init__(self, recipe, dtype=np.float64, lengths=None, batch=4, steps=5):
        self.layer, self.weights = Layer(recipe, ()).build(nn, dtype)
        self.reference, self.lengths = recipe.build(reference), lengths
        shape = self.reference.state_shape(batch)
        self.x = noise((batch, steps, recipe.args[0]), dtype, seed=6)
        self.g = noise((batch, steps, self.reference.directions * shape[-1]), dtype, seed=7)
        self.initial, self.dfinal = noise(shape, dtype, seed=8), noise(shape, dtype, seed=9)

    def expected(self):
        x, initial, g, dfinal = (np.float64(a) for a in (self.x, self.initial, self.g, self.dfinal))
        y, final, backward = self.reference.run(self.weights, x, initial, self.lengths)
        dx, dinitial, gradients = backward(g, dfinal)
        return {"y": y, "final": final, "x": dx, "initial": dinitial, **gradients}

    def found(self):
        x, initial = (nd.asarray(a, requires_grad=True) for a in (self.x, self.initial))
        y, final = call(self.layer.zero_grad(), x, initial, self.lengths)
        ((y * self.g).sum() + (final * self.dfinal).sum()).backward()
        results = {"y": y, "final": final, "x": x.grad, "initial": initial.grad}
        return {name: np.array(a) for name, a in (results | gradients_of(self.layer)).items()}


class Whole(nn.Layer):
    """Has a case's input and initial state as parameters, and all its outputs as one."""

    def __init__(self, case):
        self.layer, self.x, self.initial = case.layer, *map(nn.Parameter, (case.x, case.initial))

    def forward(self, lengths):
        outputs = call(self.layer, self.x, self.initial, lengths)
        return nd.concat([output.reshape(-1) for output in outputs])


@each_dtype
@each_lengths
@each_cell
def test_outputs_states_and_gradients(recipe, lengths, dtype):
    case = Case(recipe, dtype, lengths)
    assert_all_close(case.found(), case.expected(), dtype)


@each_dtype
@each_lengths
@pytest.mark.parametrize("recipe", STANDARD_CELLS, ids=str)
def test_same_state_dict_same_results_as_pytorch(recipe, lengths, dtype):
    case, peer = Case(recipe, dtype, lengths), recipe.build(pytorch).double()
    assert list(case.weights) == list(peer.state_dict())
    peer.load_state_dict({name: torch.tensor(value) for name, value in case.weights.items()})
    x, initial = (torch.tensor(np.float64(a), requires_grad=True) for a in (case.x, case.initial))
    y, final = call(peer, x, initial, lengths, torch.stack)
    ((y * torch.tensor(case.g)).sum() + (final * torch.tensor(case.dfinal)).sum()).backward()
    results = {"y": y.detach(), "final": final.detach(), "x": x.grad, "initial": initial.grad}
    assert_all_close(case.found(), results | gradients_of(peer), dtype)


@pytest.mark.parametrize("recipe", [r for r in CELLS if "bptt_truncate" not in r.kwargs], ids=str)
def test_finite_differences(recipe):
    gradcheck(Whole(Case(recipe)), LENGTHS)


@each_cell
def test_a_trainer_finds_the_same_gradients(recipe):
    case = Case(recipe, lengths=LENGTHS)
    g = np.concatenate([case.g.ravel(), case.dfinal.ravel()])
    model = Whole(case).astype(np.float64)
    expected = case.found()
    for name, gradient in checks.planned_gradients(model, LENGTHS, g).items():
        assert_close(gradient, expected[name.removeprefix("layer.")], what=name)


@each_cell
def test_padding_may_hold_nan_and_gets_no_gradient(recipe):
    case = Case(recipe, np.float32, LENGTHS)
    expected, padding = case.found(), np.arange(5) >= LENGTHS[:, None]
    assert not expected["y"][padding].any()
    assert not expected["x"][padding].any()
    case.x[padding] = case.g[padding] = np.nan
    for name, value in case.found().items():
        assert_same(value, expected[name])


@each_cell
def test_same_bits_on_any_number_of_threads(recipe):
    case = Case(recipe, np.float32, np.arange(67) % 41 + 1, batch=67, steps=41)
    before, results = nd.get_threads(), []
    try:
        for threads in (1, 3):
            nd.set_threads(threads)
            results.append(case.found())
    finally:
        nd.set_threads(before)
    for name, value in results[0].items():
        assert_same(results[1][name], value)


@each_cell
def test_an_empty_batch_and_a_single_step(recipe):
    for batch, steps in ((0, 3), (1, 1)):
        case = Case(recipe, lengths=np.ones(batch, int), batch=batch, steps=steps)
        zeros = {name: np.zeros(value.shape) for name, value in case.weights.items()}
        assert_all_close(case.found(), case.expected() | (zeros if batch == 0 else {}))


@each_cell
def test_saved_and_loaded_at_other_batch_sizes_and_lengths(recipe, tmp_path):
    case = Case(recipe, lengths=LENGTHS)
    nd.save(case.layer, tmp_path / "model", example=(case.x, LENGTHS), dynamic_axes=(0, 1))
    loaded, lengths = nd.load(tmp_path / "model"), np.array([7, 2])
    x = noise((2, 7, case.x.shape[2]))
    y, final, backward = case.reference.run(case.weights, x, lengths=lengths)
    dx, _, gradients = backward(noise(y.shape), np.zeros(final.shape))
    assert_close(nd.Predictor(loaded)(x, lengths=lengths), y)
    assert_close(loaded(x, lengths), y)
    assert_close(loaded.backward(noise(y.shape)), dx)
    assert_all_close(gradients_of(loaded), gradients)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_any_activation_serves_over_its_whole_range(name):
    case = Case(make.RNN(3, 19, activation=name), steps=2)
    case.x *= 30
    assert_all_close(case.found(), case.expected())


@pytest.mark.parametrize("limit", [3, 4, 100])
def test_truncation_is_full_backpropagation_once_it_spans_the_sequence(limit):
    full, cut = (Case(make.RNN(3, 4, bptt_truncate=k)).found() for k in (None, limit))
    assert np.allclose(cut["x"], full["x"], rtol=0, atol=1e-12) == (limit >= 4)


def test_a_truncated_error_reaches_k_steps_back_and_no_further():
    layer, g = nn.RNN(3, 4, bptt_truncate=2), np.zeros((1, 7, 4))
    g[0, 5] = 1
    layer(noise((1, 7, 3)))
    assert np.flatnonzero(np.asarray(layer.backward(g))[0].any(1)).tolist() == [3, 4, 5]


@pytest.mark.parametrize("kind", [make.RNN, make.LSTM, make.GRU])
def test_with_equal_directions_reversing_time_swaps_the_halves(kind):
    case = Case(kind(3, 4, bidirectional=True))
    layer, weights = case.layer, case.weights
    layer.load_state_dict({name: weights[name.removesuffix("_reverse")] for name in weights})
    results = []
    for x in (case.x, case.x[:, ::-1]):
        y = np.array(layer(x))
        results.append((y, np.asarray(layer.backward(y))))
    (y, dx), (mirrored, mirrored_dx) = results
    assert_close(mirrored, np.roll(y, 4, axis=2)[:, ::-1])
    assert_close(mirrored_dx, dx[:, ::-1])


@each_cell
def test_a_layer_used_twice_keeps_its_saved_values_apart(recipe):
    case = Case(recipe)
    first, middle = call(case.layer, case.x, case.initial, None)
    second, final = call(case.layer, case.x[::-1], middle, None)
    ((first + second) * case.g).sum().backward()
    _, state, through_first = case.reference.run(case.weights, case.x, case.initial)
    _, state, through_second = case.reference.run(case.weights, case.x[::-1], state)
    _, dmiddle, later = through_second(case.g, np.zeros(state.shape))
    earlier = through_first(case.g, dmiddle)[2]
    assert_close(final, state)
    assert_all_close(gradients_of(case.layer), {k: earlier[k] + later[k] for k in later})


@pytest.mark.parametrize("kind", [make.RNN, make.LSTM, make.GRU])
def test_writing_to_a_result_does_not_reach_the_gradient(kind):
    case = Case(kind(3, 4), batch=1)
    case.initial[...] = case.dfinal[...] = 0
    y, _ = case.layer(case.x, return_state=True)
    total = (y * case.g).sum()
    np.asarray(y.detach())[...] = np.nan
    total.backward()
    assert_close(case.layer.weight_hh_l0.grad, case.expected()["weight_hh_l0"])


def zeroed(layer):
    return {name: np.zeros(value.shape) for name, value in layer.state_dict().items()}


@pytest.mark.parametrize(("reset_after", "expected"), [(True, 0.880797), (False, 0.952574)])
def test_the_reset_comes_after_or_before_the_product(reset_after, expected):
    layer = nn.GRU(1, 1, reset_after=reset_after)
    layer.load_state_dict(
        zeroed(layer) | {"weight_hh_l0": [[0], [0], [1]], "bias_hh_l0": [0, 0, 1]}
    )
    y = layer(np.zeros((1, 1, 1)), state=np.ones((1, 1, 1)))
    assert y.item() == pytest.approx(expected, abs=1e-6)


def test_the_backward_direction_starts_at_the_length():
    layer = nn.LSTM(1, 1, bidirectional=True)
    biases = dict.fromkeys(["bias_ih_l0", "bias_ih_l0_reverse"], np.array([0, 0, 1, 0]))
    layer.load_state_dict(zeroed(layer) | biases)
    y = layer(np.zeros((1, 3, 1)), lengths=[1])
    np.testing.assert_allclose(y, [[[0.1817, 0.1817], [0, 0], [0, 0]]], atol=1e-6)


def test_dropout_acts_between_layers_and_only_in_training():
    case = Case(make.GRU(3, 4, 2))
    layer = nn.GRU(3, 4, 2, dropout=1).astype(np.float64)
    layer.load_state_dict(case.weights)
    y, h = layer(case.x, return_state=True)
    assert_same(h[0], case.layer(case.x, return_state=True)[1][0])
    assert_same(y, layer(-case.x))
    assert np.asarray(y).all()
    assert_same(layer.eval()(case.x), case.layer(case.x))


def test_peepholes_start_at_zero_and_a_diagonal_has_one_axis():
    assert_same(nn.LSTM(2, 5, peephole=True).weight_ch_l0, np.zeros(15, np.float32))
    assert nn.GRU(2, 5, diagonal=True).weight_hh_l0.shape == (15,)


def test_a_layer_shows_its_settings():
    layer = nn.GRU(3, 4, 2, dropout=0.5, gate_activation="tanh", reset_after=False)
    assert repr(layer) == (
        "GRU(3, 4, num_layers=2, dropout=0.5, gate_activation='tanh', reset_after=False)"
    )
    assert (layer.input_size, layer.hidden_size, layer.num_layers) == (3, 4, 2)
