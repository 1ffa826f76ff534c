"""Optimizers against NumPy, and their state. test_pytorch_training.py compares with PyTorch."""

import copy
import pickle

import numpy as np
import pytest

import ndnet as nd
from ndnet import nn, optim
from support.reference import optimizers as reference
from support.tables.checks import DTYPES, assert_all_close, assert_close, assert_same, noise

STATEFUL = {
    "SGD": lambda p: optim.SGD(p, 0.1, momentum=0.9, dampening=0.2, weight_decay=0.1),
    "Adam": lambda p: optim.Adam(p, 0.1, weight_decay=0.1),
    "RMSprop": lambda p: optim.RMSprop(p, momentum=0.5, centered=True, weight_decay=0.1),
    "AdamW": lambda p: optim.AdamW(p, 0.1, amsgrad=True, schedule=optim.Cosine(9, per="step")),
    "Adagrad": lambda p: optim.Adagrad(p, 0.1, 0.1, 0.1, initial_accumulator_value=0.5),
    "Adadelta": lambda p: optim.Adadelta(p, eps=1e-3, weight_decay=0.1),
    "Adamax": lambda p: optim.Adamax(p, 0.1, weight_decay=0.1),
}
X, Y = noise((6, 3)), noise((6, 3), seed=3)

each_optimizer = pytest.mark.parametrize("create", STATEFUL.values(), ids=STATEFUL)


@pytest.fixture(params=["trainer", "loop"])
def stepper(request):
    """Makes a function that takes some steps on fixed data."""

    def make(model, optimizer):
        trainer = nd.Trainer(model, nn.mse_loss, optimizer)

        def step(count=1):
            for _ in range(count):
                if request.param == "trainer":
                    trainer.step(X, Y)
                else:
                    optimizer.zero_grad()
                    nn.mse_loss(model(X), Y).backward()
                    optimizer.step()

        return step

    return make


def network(dtype=np.float64):
    nd.seed(0)
    return nn.Sequential(nn.Dense(3, 3), nn.Tanh(), nn.Dense(3, 3)).astype(dtype)


def leaf(values):
    return nd.asarray(np.array(values, float), requires_grad=True)


@pytest.mark.parametrize(("uncorrected", "expected"), [(False, 5.0e-4), (True, 3.0653e-5)])
def test_where_adam_adds_eps(uncorrected, expected):
    p = leaf([0])
    optim.Adam([p], lr=1e-3, eps=1e-8, eps_uncorrected=uncorrected).update(p, [1e-8])
    assert -p.item() == pytest.approx(expected, rel=2e-5)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("size", [1, 7, 67])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SGD", {"momentum": 0.8, "dampening": 0.3}),
        ("Adam", {"eps": 0.1}),
        ("Adam", {"eps": 0.1, "eps_uncorrected": True}),
        ("AdamW", {"eps": 0.1, "eps_uncorrected": True, "amsgrad": True, "betas": (0.8, 0.5)}),
        ("RMSprop", {"momentum": 0.5, "centered": True}),
        ("Adagrad", {"lr_decay": 0.1, "initial_accumulator_value": 0.5}),
        ("Adadelta", {"rho": 0.7}),
        ("Adamax", {"betas": (0.8, 0.5)}),
    ],
)
def test_twenty_updates_follow_numpy(name, options, size, dtype):
    p = nd.asarray(noise(size, dtype), requires_grad=True)
    optimizer = getattr(optim, name)([p], 0.05, **options)
    gradients = [noise(size, seed=seed) for seed in range(20)]
    for g in gradients:
        optimizer.update(p, g)
    assert_close(
        p, getattr(reference, name.lower())(noise(size), gradients, 0.05, **options), dtype
    )


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (optim.SGD, {"momentum": 0.1}),
        (optim.Adam, {"betas": (0.1, 0.1), "amsgrad": True, "eps": 0}),
        (optim.RMSprop, {"alpha": 0.1, "momentum": 0.1, "centered": True, "eps": 0}),
        (optim.Adagrad, {"eps": 0}),
        (optim.Adadelta, {"rho": 0.1, "eps": 0}),
        (optim.Adamax, {"betas": (0.1, 0.1), "eps": 0}),
    ],
)
def test_state_is_never_subnormal_and_tiny_gradients_take_no_huge_step(kind, options, dtype):
    tiny = np.finfo(dtype).tiny
    g = np.append(np.geomspace(tiny / 100, 1, 400), 0).astype(dtype)
    p = nd.asarray(np.zeros_like(g), requires_grad=True)
    optimizer = kind([p], 1e-3, **options)
    for step in range(12):
        optimizer.update(p, g * (step < 2))
        for name, value in optimizer.state_dict().items():
            size = np.abs(np.asarray(value))
            assert ((size == 0) | (size >= tiny)).all(), name
    assert np.abs(np.asarray(p)).max() < 0.1


def test_a_small_eps_counts_in_float32():
    p, g = nn.Parameter(np.zeros(50)), np.geomspace(2e-17, 1e-12, 50)
    optim.Adam([p], lr=1, eps=1e-15).update(p, g)
    assert_close(p, -g / (g + 1e-15), np.float32)


@each_optimizer
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_with_its_model_goes_on_with_the_same_bits(create, stepper, duplicate, dtype):
    model = network(dtype)
    optimizer = create(model.parameters())
    step = stepper(model, optimizer)
    step(3)
    optimizer.lr /= 2
    optimizer.note = "kept"
    twin_optimizer, twin = duplicate((optimizer, model))
    step(3)
    stepper(twin, twin_optimizer)(3)
    assert (type(twin_optimizer), twin_optimizer.note) == (type(optimizer), "kept")
    for ours, theirs in ((model, twin), (optimizer, twin_optimizer)):
        for name, value in theirs.state_dict().items():
            assert_same(value, ours.state_dict()[name])


def test_an_optimizer_is_copied_with_a_loaded_model_that_holds_it(tmp_path):
    nd.save(network(), tmp_path / "model.ndnet", example=X)
    model = nd.load(tmp_path / "model.ndnet")
    model.optimizer = optim.Adam(model.parameters(), 0.1)
    twin, before = pickle.loads(pickle.dumps(model)), model.state_dict()
    nd.Trainer(twin, nn.mse_loss, twin.optimizer).step(X, Y)
    assert_all_close(model.state_dict(), before)
    nd.Trainer(model, nn.mse_loss, model.optimizer).step(X, Y)
    assert_all_close(twin.state_dict(), model.state_dict())


@each_optimizer
def test_a_state_dict_resumes_with_the_same_bits(create, stepper):
    model, resumed = network(), network()
    optimizer, fresh = create(model.parameters()), create(resumed.parameters())
    step = stepper(model, optimizer)
    step(3)
    optimizer.lr /= 2
    weights, state = model.state_dict(), optimizer.state_dict()
    step(3)
    for _ in range(2):
        resumed.load_state_dict(weights)
        fresh.load_state_dict(state)
        stepper(resumed, fresh)(3)
        for actual, expected in zip(resumed.parameters(), model.parameters(), strict=True):
            assert_same(actual, expected)


@each_optimizer
@pytest.mark.parametrize(
    ("key", "value"),
    [("lr", -1.0), ("3.step", -1), ("3.step", [1, 2]), ("steps", 2**63 - 1), ("epochs", -1)],
)
def test_a_bad_state_dict_changes_nothing(create, key, value):
    model = network()
    optimizer = create(model.parameters())
    before = optimizer.state_dict()
    with pytest.raises(ValueError, match=key.removeprefix("3.")):
        optimizer.load_state_dict({**{name: x + 1 for name, x in before.items()}, key: value})
    assert_all_close(optimizer.state_dict(), before)


@each_optimizer
def test_update_is_a_step_for_one_parameter_with_state_of_its_own(create):
    together = [leaf(noise(37, seed=i)) for i in range(2)]
    alone = [leaf(p) for p in together]
    shared, own = create(together), [create([p]) for p in alone]
    for seed, i in enumerate([0, 0, 1, 0, 1]):
        g = noise(37, seed=seed)
        shared.update(together[i], g)
        assert_same(g, noise(37, seed=seed))
        alone[i].grad = g
        own[i].step()
        assert_same(together, alone)


@each_optimizer
def test_a_strided_parameter_is_updated_in_place(create):
    memory = noise((4, 6))
    strided, dense = nd.asarray(memory.T[::-2], requires_grad=True), leaf(memory.T[::-2].copy())
    for p in (strided, dense):
        create([p]).update(p, noise((4, 3)).T)
    assert_same(memory.T[::-2], dense)
    assert_same(memory[:, ::2], noise((4, 6))[:, ::2])


def test_a_new_rate_counts_from_the_next_step(stepper):
    model = network()
    optimizer = optim.SGD(model.parameters(), lr=1)
    step = stepper(model, optimizer)
    for rate in (0.1, 0, 0.03):
        optimizer.lr = rate
        nn.mse_loss(model.zero_grad()(X), Y).backward()
        expected = {name: np.array(p - rate * p.grad) for name, p in model.named_parameters()}
        step()
        assert optimizer.lr == rate
        assert_all_close(model.state_dict(), expected)


@each_optimizer
@pytest.mark.parametrize(("start", "end"), [(np.float32, np.float64), (np.float64, np.float32)])
def test_state_follows_a_change_of_dtype(create, stepper, start, end):
    model, unchanged = network(start), network(np.float32)
    step = stepper(model, create(model.parameters()))
    step(3)
    model.astype(end)
    step(3)
    stepper(unchanged, create(unchanged.parameters()))(6)
    assert {p.dtype for p in model.parameters()} == {np.dtype(end)}
    assert_all_close(unchanged.state_dict(), model.state_dict(), np.float32)


def test_a_tied_parameter_is_updated_once_with_both_gradients(stepper):
    tied, untied = network(), network()
    tied[2].weight = tied[0].weight
    untied.load_state_dict(tied.state_dict())
    nn.mse_loss(untied(X), Y).backward()
    expected = untied[0].weight - 0.1 * (untied[0].weight.grad + untied[2].weight.grad)
    stepper(tied, optim.SGD([*tied[0].parameters(), *tied[2].parameters()], lr=0.1))()
    assert_close(tied[2].weight, expected)


@each_optimizer
def test_a_frozen_layer_gets_no_decay_or_momentum(create, stepper):
    model = network()
    step = stepper(model, create(model.parameters()))
    step(2)
    model[2].trainable = False
    before = model.state_dict()
    step(2)
    assert_same(model[2].weight, before["2.weight"])
    assert not np.array_equal(model[0].weight, before["0.weight"])
    model[2].trainable = True
    step()
    assert not np.array_equal(model[2].weight, before["2.weight"])


@each_optimizer
def test_a_parameter_without_a_gradient_stays(create):
    p = leaf([1, 2])
    create([p]).step()
    assert_same(p, [1.0, 2.0])


@pytest.mark.parametrize("size", [1, 1e25])
def test_clip_norm_takes_all_gradients_together(size):
    a, b = nn.Parameter([0]), nn.Parameter([0])
    a.grad, b.grad = [3.0 * size], [4.0 * size]
    optim.SGD([a, b], lr=1, clip_norm=1).step()
    assert_close([a, b], [[-0.6], [-0.8]], np.float32)


def test_centered_rmsprop_stays_finite_on_a_constant_gradient():
    p = nn.Parameter(np.zeros(67))
    optimizer = optim.RMSprop([p], alpha=0.6, centered=True)
    for _ in range(60):
        optimizer.update(p, noise(67))
    assert np.isfinite(p).all()


@pytest.mark.parametrize(
    ("kind", "option", "value"),
    [
        (optim.SGD, "lr", -1),
        (optim.SGD, "lr", np.nan),
        (optim.SGD, "momentum", -0.1),
        (optim.SGD, "nesterov", True),
        (optim.SGD, "weight_decay", -1),
        (optim.SGD, "clip_norm", 0),
        (optim.SGD, "clip_value", np.nan),
        (optim.Adam, "betas", (0.9, 1)),
        (optim.Adam, "eps", -1),
        (optim.RMSprop, "alpha", 2),
        (optim.RMSprop, "momentum", np.inf),
        (optim.AdamW, "weight_decay", np.inf),
        (optim.AdamW, "eps", np.inf),
        (optim.Adagrad, "lr_decay", -1),
        (optim.Adagrad, "initial_accumulator_value", np.nan),
        (optim.Adadelta, "rho", 1.5),
        (optim.Adamax, "betas", (-0.1, 0.5)),
    ],
)
def test_a_bad_option_is_named(kind, option, value):
    with pytest.raises(ValueError, match=f"{kind.__name__}: .*{option.removesuffix('s')}"):
        kind([leaf([1])], **{option: value})


def test_bad_parameters_and_gradients_are_refused():
    p = leaf([1, 2])
    with pytest.raises(ValueError, match="no parameters"):
        optim.SGD([])
    with pytest.raises(TypeError, match=r"layer\.parameters\(\)"):
        optim.SGD(nn.Dense(1, 1))
    with pytest.raises(TypeError, match=r"layer\.parameters\(\)"):
        optim.SGD(network())
    with pytest.raises(ValueError, match="computed from others"):
        optim.SGD([p * 2])
    with pytest.raises(ValueError, match="not one of this optimizer's"):
        optim.SGD([p]).update(leaf([1, 2]), [1.0, 1.0])
    with pytest.raises(ValueError, match=r"shape \(2,\), got \(1,\)"):
        optim.SGD([p]).update(p, [1.0])
    assert_same(p, [1.0, 2.0])
