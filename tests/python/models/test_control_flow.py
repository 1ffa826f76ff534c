"""`cond` and `while_loop`: eagerly, in plans and from files, against PyTorch's `if` and `while`."""

import copy
import warnings

import numpy as np
import pytest

import ndnet as nd
from ndnet import nn, optim
from support.control_programs import AXES, PROGRAMS, Program, in_pytorch, inputs
from support.small_models import description, layer, normal, same
from support.tables.checks import assert_all_close, assert_close, noise, planned_gradients, state_of


def eager_gradients(model, x, g):
    model.zero_grad()
    (model(x) * g).sum().backward()
    return {n: np.zeros(p.shape) if p.grad is None else p.grad for n, p in model.named_parameters()}


def check(function, make, x):
    y, gradients = in_pytorch(function, x, noise)
    assert_close(make()(x), y)
    assert_close(nd.Predictor(make())(x), y)
    assert_all_close(eager_gradients(make(), x, noise(y.shape)), gradients)
    assert_all_close(planned_gradients(make(), x, noise(y.shape)), gradients)


def reloaded(model, folder, example=None, **options):
    nd.save(model, folder / "model.ndnet", example=example, **options)
    return nd.load(folder / "model.ndnet")


def trainer_of(model):
    return nd.Trainer(
        model, lambda y, _: (y * y).mean(), optim.SGD(model.parameters(), 0.1), seed=1
    )


@pytest.mark.parametrize("function", PROGRAMS, ids=lambda function: function.__name__)
def test_a_program_gives_pytorchs_values_and_gradients(function, tmp_path):
    for x in inputs():
        check(function, lambda: Program(function), x)

    path, again = tmp_path / "model", tmp_path / "again"
    nd.save(Program(function), path, example=inputs()[0], dynamic_axes=AXES)
    nd.save(nd.load(path), again)
    assert description(again)["entries"] == description(path)["entries"]
    for x in inputs(batch=3, time=5):
        check(function, lambda: nd.load(path), x)


def test_one_plan_takes_either_branch():
    function = PROGRAMS[0]
    predictor = nd.Predictor(Program(function))
    for x in 2 * inputs():
        assert_close(predictor(x), in_pytorch(function, x, noise)[0])


def sequence_network():
    return nn.Sequential(
        nn.LSTM(4, 3, bidirectional=True),
        nn.GRU(6, 4),
        nn.RNN(4, 4),
        nn.LayerNorm(4),
        nn.Dropout(0.3),
    )


def image_network():
    return nn.Sequential(
        nn.Conv2D(4, 4, 3, padding=1), nn.BatchNorm(4), nn.ReLU(), nn.MaxPool2D(2), nn.Dropout(0.3),
        nn.Upsample2D(2), nn.Conv2D(4, 4, 1), nn.BatchNorm(4), nn.MaxPool2D(3, 1, padding=1),
    )  # fmt: skip


def stateful_network():
    return nn.Sequential(nn.LSTM(4, 4, stateful=True), nn.Dense(4, 4))


def branching(m, x):
    return nd.cond(x.sum() > 0, m.first, lambda x: m.second(m.first(x)), (x,))


def plain_branching(m, x):
    return m.first(x) if x.sum() > 0 else m.second(m.first(x))


def looping(m, x):
    def step(i, h):
        return i + 1, nd.cond(i == 1, m.second, m.first, (h,))

    return m.first(nd.while_loop(lambda i, _: i < 3, step, (0, x))[1])


def plain_looping(m, x):
    return m.first(m.first(m.second(m.first(x)))) * (1 + 0 * x.sum().item())


@pytest.mark.parametrize("loaded", [False, True], ids=["code", "file"])
@pytest.mark.parametrize(
    ("forward", "plain"), [(branching, plain_branching), (looping, plain_looping)]
)
@pytest.mark.parametrize(
    ("network", "shape"),
    [(sequence_network, (3, 5, 4)), (image_network, (3, 4, 6, 6)), (stateful_network, (3, 5, 4))],
)
def test_networks_train_as_they_do_op_by_op(network, shape, forward, plain, loaded, tmp_path):
    """With the same dropout masks, running statistics and carried state, step after step."""
    members = {"first": network(), "second": network()}
    expected = layer(plain, **copy.deepcopy(members)).astype(np.float64)
    model = layer(forward, **members).astype(np.float64)
    x = noise(shape) + 0.5
    model = reloaded(model, tmp_path, x) if loaded else model

    trainer = trainer_of(expected)
    with pytest.warns(match="op by op"):
        losses = [trainer.step(batch, x) for batch in (x, -x, x)]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        trainer = trainer_of(model)
        assert [trainer.step(batch, x) for batch in (x, -x, x)] == pytest.approx(losses, rel=1e-10)
    assert_all_close(state_of(model), state_of(expected))

    expected.eval().reset_state()
    predictor = nd.Predictor(model)
    state = {"state": predictor.new_state(3)} if network is stateful_network else {}
    for batch in (-x, x):
        assert_close(predictor(batch, **state), expected(batch))


def plain_cond(pred, true_fn, false_fn, operands=()):
    return (true_fn if pred else false_fn)(*operands)


def plain_while_loop(cond_fn, body_fn, carried, max_iterations):
    while cond_fn(*carried):
        carried = body_fn(*carried)
    return carried


def experts(cond, _, m, x):
    return m.c(cond(x[0, 0] > 0, m.a, m.b, (x,)))


def computed_outside(cond, _, m, x):
    h = nd.tanh(m.a(x))
    return m.c(cond(x[0, 0] > 0, lambda: h, lambda: x) + cond(x[0, 1] > 0, lambda: m.b(h), x.copy))


def nested(cond, _, m, x):
    return m.c(cond(x[0, 0] > 0, lambda: cond(x[0, 1] > 0, m.a, m.b, (x,)), lambda: x))


def chosen_twice(cond, _, m, x):
    first, second = cond(x[0, 0] > 0, lambda: (m.a(x), m.b(x)), lambda: (m.b(x), x))
    return m.c(cond(x[0, 1] > 0, lambda: first, lambda: second))


def repeated(cond, while_loop, m, x):
    """In no iteration, the result is x. In one, it has met a. Only in two has it met b."""

    def step(i, h, waiting):
        return i + 1, m.a(waiting), m.b(h)

    return m.c(while_loop(lambda i, *_: i < (x[0, :2] > 0).sum(), step, (0, x, x), 2)[1])


def steep(m, x):
    """Zeros, at which the slope is infinite."""
    return nd.sqrt(m.a(x) * 0)


def steep_outside(cond, _, m, x):
    h, own = steep(m, x), nd.sqrt(m.b(x) * 0)
    return m.c(cond(x[0, 0] > 9, lambda: h + own, lambda: x)) + m.a(x)


def steep_beside(cond, _, m, x):
    first, second = cond(x[0, 0] > 0, lambda: (m.a(x), m.b(x)), lambda: (m.b(x), m.a(x)))
    h = nd.sqrt(second * 0)
    return cond(x[0, 0] > 9, lambda: h, lambda: first)


def steep_at_the_end(_, while_loop, m, x):
    """Nothing reads what the one iteration leaves waiting."""

    def step(i, h, waiting):
        return i + 1, m.a(h) + waiting, steep(m, h)

    return while_loop(lambda i, *_: i < 1, step, (0, m.b(x), x), 2)[1]


PARTLY_USED = [experts, computed_outside, nested, chosen_twice, repeated]


@pytest.mark.parametrize("program", [*PARTLY_USED, steep_outside, steep_beside, steep_at_the_end])
def test_an_optimizer_leaves_alone_what_a_step_did_not_use(program):
    def loop(goes_on, step, start, limit):
        return nd.while_loop(goes_on, step, start, max_iterations=limit)

    members = {name: nn.Dense(4, 4) for name in "abc"}
    plain = layer(
        lambda m, x: program(plain_cond, plain_while_loop, m, x), **copy.deepcopy(members)
    )
    planned = layer(lambda m, x: program(nd.cond, loop, m, x), **members)
    by_hand, in_plan = (
        optim.AdamW(model.astype(np.float64).parameters(), 0.1, weight_decay=0.5, clip_norm=0.1)
        for model in (plain, planned)
    )
    trainer = nd.Trainer(planned, nn.mse_loss, in_plan)
    for signs in [(1, 1), (-1, -1), (1, -1), (-1, 1), (-1, -1), (1, 1)]:
        x = noise((3, 4))
        x[0, :2] = signs
        by_hand.zero_grad()
        nn.mse_loss(plain(x), x).backward()
        by_hand.step()
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            trainer.step(x, x)
        assert_all_close(state_of(planned), state_of(plain))
        assert_all_close(in_plan.state_dict(), by_hand.state_dict())


def test_a_gradient_sees_statistics_as_they_were_when_a_branch_read_them():
    def forward(m, x):
        def branch():
            return m.first(x) * m.first.running_var * m.second.running_var * m.gain

        return m.second(nd.cond(x.sum() > 0, branch, lambda: x)) * m.first(x)

    def copying(m, x):
        h = m.first(x) * m.first.running_var.copy() * m.second.running_var.copy() * m.gain
        return m.second(h) * m.first(x)

    def make(code):
        norms = {"first": nn.BatchNorm(4), "second": nn.BatchNorm(4)}
        return layer(code, **norms, gain=nn.Parameter(noise(4))).astype(np.float64)

    x, g = noise((5, 4)) + 1, noise((5, 4), seed=9)
    assert_all_close(planned_gradients(make(forward), x, g), eager_gradients(make(copying), x, g))


def test_a_failed_step_leaves_the_statistics_in_a_branch_alone():
    model = layer(lambda m, x: nd.cond(x.sum() > 0, m.norm, nd.exp, (x,)) / 0, norm=nn.BatchNorm(4))
    before = copy.deepcopy(state_of(model))
    with pytest.raises(ArithmeticError):
        trainer_of(model).step(normal(5, 4) + 1, normal(5, 4))
    np.testing.assert_equal(state_of(model), before)


def test_a_fixed_index_out_of_range_fails_only_in_the_branch_that_is_taken():
    def forward(m, x):
        return nd.cond(x.sum() > 0, lambda: x * nd.take(m.table, m.index), lambda: x)

    model = layer(forward, table=nn.Buffer(normal(3)), index=nn.Buffer(np.array([7])))
    predictor, x = nd.Predictor(model), np.ones(2, np.float32)
    same(predictor(-x), -x)
    with pytest.raises(IndexError, match="7"):
        predictor(x)


def counted(goes_on, step, start=0, **options):
    def forward(m, x):
        return nd.while_loop(
            lambda i, h: goes_on(m, i), lambda i, h: (step(i), m.dense(h)), (start, x), **options
        )[1]

    return layer(forward, dense=nn.Dense(4, 4), end=nn.Buffer(np.array(3))).astype(np.float64)


@pytest.mark.parametrize(
    "make",
    [
        lambda: counted(lambda m, i: i <= 6, lambda i: 3 + i, start=-1),
        lambda: counted(lambda m, i: i + 1 < nd.asarray(5) - 1, lambda i: i + 2 - 1),
        lambda: counted(lambda m, i: i > 0, lambda i: i - 1, start=np.uint8(3)),
        lambda: counted(lambda m, i: i < 3, lambda i: i + 1, start=np.zeros(1, np.int32)),
        lambda: counted(lambda m, i: i < 3, lambda i: i + 1, max_iterations=2**62),
        lambda: counted(lambda m, i: i < m.end, lambda i: i + 1, max_iterations=5),
    ],
)
def test_a_loop_with_a_known_bound_has_a_planned_gradient(make):
    model, x = make(), noise((2, 4))
    assert_all_close(eager_gradients(model, x, x), planned_gradients(model, x, x))


def leaking(m, x):
    seen = []
    nd.cond(x.sum() > 0, lambda: seen.append(m.dense(x)) or x, lambda: x)
    return seen[0]


def writing(m, x):
    h = m.dense(x)
    nd.cond(x.sum() > 0, lambda: h.__imul__(2), lambda: h)
    return h


def updating(m, x):
    def goes_on(h):
        return m.norm(h).sum() < 1

    return nd.while_loop(goes_on, m.dense, x, max_iterations=2)


def recursing(m, x, depth=0):
    return nd.cond(x.sum() > depth, lambda: recursing(m, x, depth + 1), lambda: m.dense(x))


def with_dense(forward):
    return layer(forward, dense=nn.Dense(4, 4), norm=nn.BatchNorm(4)).astype(np.float64)


OPEN = "neither a counter with a fixed end nor max_iterations"


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: counted(lambda m, i: i < m.end, lambda i: i + 1), OPEN),
        (lambda: counted(lambda m, i: i < 9, lambda i: i * 2, start=1), OPEN),
        (lambda: counted(lambda m, i: (i < 2) | (i < 4), lambda i: i + 1), OPEN),
        # It wraps round twice before it ends.
        (lambda: counted(lambda m, i: i < 120, lambda i: i + 100, start=np.int8(80)), OPEN),
        (lambda: counted(lambda m, i: i != 3, lambda i: i + 1, max_iterations=10**15), "room for"),
        (lambda: with_dense(leaking), "did not return it"),
        (lambda: with_dense(writing), "writes in place"),
        (lambda: with_dense(updating), "only its body may"),
        (lambda: with_dense(recursing), "more than 32 deep"),
    ],
)
def test_a_trainer_says_why_it_runs_op_by_op(make, reason):
    model, x = make(), noise((2, 4)) + 1
    expected = eager_gradients(model, x, x)
    before = copy.deepcopy(state_of(model))
    trainer = nd.Trainer(model, lambda y, g: (y * g).sum(), optim.SGD(model.parameters(), lr=1))
    with pytest.warns(match=f"op by op.*{reason}"):
        trainer.step(x, x)
    assert_all_close({name: before[name] - state_of(model)[name] for name in expected}, expected)


def test_an_open_loop_is_saved_and_runs_in_a_predictor(tmp_path):
    model, x = counted(lambda m, i: i < m.end, lambda i: i + 1), noise((2, 4))
    loaded = reloaded(model, tmp_path, x)
    loaded.end[...] = 5
    assert_close(nd.Predictor(loaded)(x), model.dense(model.dense(model(x))))


def test_a_seq2seq_cannot_be_saved_with_its_state_in_a_branch(tmp_path):
    decoder = layer(branching, first=nn.GRU(4, 4), second=nn.Tanh())
    model, x = nn.Seq2Seq(nn.GRU(4, 4), decoder), normal(2, 3, 4)
    assert_close(nd.Predictor(model)(x, x), model(x, x), np.float32)
    with pytest.raises(ValueError, match="Seq2Seq's recurrent layer runs inside a branch"):
        reloaded(model, tmp_path, (x, x))


def test_a_branch_on_data_is_pointed_to_cond(tmp_path):
    with pytest.raises(ValueError, match=r"nd\.cond"):
        reloaded(layer(lambda m, x: x if x.sum() > 0 else -x), tmp_path, normal(2))


def test_a_body_may_write_to_what_it_carries_and_the_caller_keeps_its_own():
    def forward(m, x):
        def step(i, h):
            i += 1
            h[:, 0] *= m.gain
            return i, h

        h = nd.while_loop(lambda i, _: i < 3, step, (0, x))[1]
        chosen = nd.cond(x.sum() > 0, lambda: h, lambda: x)
        chosen += 1
        return chosen + h + x

    model, x = layer(forward, gain=nn.Parameter(np.full((), 2))), np.ones((2, 2), np.float32)
    for run in (model, nd.Predictor(model)):
        same(run(x), np.float32([[18, 4], [18, 4]]))
    assert planned_gradients(model, x, x) == {"gain": 48}


def test_a_branch_sees_a_write_that_was_made_after_a_view():
    def forward(m, x):
        h = x * 1
        row = h[0]
        h += 1
        return nd.cond(x.sum() > 0, lambda: row * 2, lambda: row) + row

    same(nd.Predictor(layer(forward))(np.ones((2, 2), np.float32)), np.float32([6, 6]))


def test_no_grad_holds_inside_and_around():
    def forward(m, x):
        def branch():
            with nd.no_grad():
                fixed = x * m.gain
            return fixed * m.gain

        with nd.no_grad():
            fixed = nd.while_loop(lambda h: h.sum() < 5, lambda h: h * m.gain, x)
        return nd.cond(x.sum() > 0, branch, lambda: x) + fixed

    model, x = layer(forward, gain=nn.Parameter(np.full((), 2))), np.ones(1, np.float32)
    assert planned_gradients(model, x, x) == {"gain": 2}


def test_a_plain_bool_chooses_before_tracing(tmp_path):
    model = layer(lambda m, x: nd.cond(np.False_, x.item, lambda: x + 1))
    same(reloaded(model, tmp_path, normal(2))(normal(3)), normal(3) + 1)


def test_results_keep_their_structure():
    def forward(m, x):
        start = {"n": 0, "pair": (x, [2.0])}
        end = nd.while_loop(
            lambda s: s["n"] < 2,
            lambda s: {"pair": [s["pair"][0] * 3, (s["pair"][1][0] + 1,)], "n": s["n"] + 1},
            start,
        )
        both = nd.cond(x.sum() > 0, lambda: {"a": x, "b": -x}, lambda: {"b": 2 * x, "a": 3 * x})
        (lone,) = nd.while_loop(lambda h: h.sum() > -9, lambda h: h * 2, [x])
        return end["n"], end["pair"][0], end["pair"][1][0], both["a"], lone

    for run in (layer(forward), nd.Predictor(layer(forward))):
        assert [np.asarray(y).item() for y in run(-np.ones(1))] == [2, -9, 4, -3, -16]


@pytest.mark.parametrize(
    ("forward", "kind", "message"),
    [
        (
            lambda x: nd.cond(x.sum(), lambda: x, lambda: x),
            TypeError,
            "must be a bool, got float32",
        ),
        (
            lambda x: nd.cond(x > 0, lambda: x, lambda: x),
            ValueError,
            r"single bool, got shape \(2,\)",
        ),
        (lambda x: nd.cond(x.sum() > 0, x, lambda: x), TypeError, "true_fn must be a function"),
        (lambda x: nd.cond(x.sum() > 0, lambda: None, lambda: x), TypeError, "numbers, got None"),
        (lambda x: nd.cond(x.sum() > 0, tuple, tuple), ValueError, "at least one array"),
        (
            lambda x: nd.cond(x.sum() > 0, lambda: x, lambda: x[:1]),
            ValueError,
            r"result 0 is .*\(2,\).*\(1,\)",
        ),
        (lambda x: nd.cond(x.sum() > 0, lambda: x, lambda: x > 0), ValueError, "float32.*bool"),
        (
            lambda x: nd.cond(x.sum() > 0, lambda: x, lambda: (x, x)),
            ValueError,
            r"array, but .* \(array, array\)",
        ),
        (lambda x: nd.cond(x.sum() > 0, lambda: x, lambda: {}[1]), KeyError, "1"),
        (lambda x: nd.while_loop(lambda h: h.sum(), abs, x), TypeError, "result must be a bool"),
        (
            lambda x: nd.while_loop(lambda h: True, nd.sum, x),
            ValueError,
            "carried array 0 starts as",
        ),
        (
            lambda x: nd.while_loop(lambda i: i < 2, lambda i: i / 2, 0),
            ValueError,
            "int64.*float64",
        ),
        (
            lambda x: nd.while_loop(lambda *_: True, nd.add, (x, x)),
            ValueError,
            "the body returns array",
        ),
        (lambda x: nd.while_loop(lambda: True, tuple, ()), ValueError, "at least one carried"),
        (lambda x: nd.while_loop(nd.any, abs, x, max_iterations=-1), ValueError, "not be negative"),
    ],
)
def test_a_mistake_is_named(forward, kind, message):
    with pytest.raises(kind, match=message):
        nd.Predictor(layer(lambda m, x: forward(x)))(normal(2))


def test_an_eager_loop_checks_what_its_body_returns():
    with pytest.raises(ValueError, match="carried array 1 starts as"):
        nd.while_loop(lambda i, h: i < 2, lambda i, h: (i + 1, h[:1]), (0, normal(2)))


def test_a_layer_in_a_loaded_branch_can_be_run_replaced_and_summarized(tmp_path):
    model, x = layer(looping, first=nn.Dense(4, 4), second=nn.Dense(4, 4)), normal(3, 4)
    loaded = reloaded(model, tmp_path, x)
    same(loaded.second(x), model.second(x))
    assert loaded.summary() == model.summary(x)
    assert "not called" not in loaded.summary()

    model.second = nn.Sequential(nn.Dense(4, 4), nn.Tanh())
    loaded.replace("second", model.second)
    same(loaded(x), model(x))
    same(reloaded(loaded, tmp_path)(x), model(x))
    loaded.replace("second", nn.Dense(4, 2))
    with pytest.raises(ValueError, match=r"cond: result 0 is .*\(3, 2\)"):
        nd.Predictor(loaded)(x)


def test_a_call_that_runs_no_op_may_follow_a_branch(tmp_path):
    kept = []

    def forward(m, x):
        kept[:] = [x * 2]
        h = nd.cond(x.sum() > 0, lambda: x + 1, lambda: x - 1)
        return m.recall(h) + h

    model, x = layer(forward, recall=layer(lambda m, _: kept[0])), np.ones(2, np.float32)
    loaded = reloaded(model, tmp_path, x)
    same(loaded(x), 4 * x)
    same(loaded(-x), -4 * x)


def test_a_branch_that_differs_by_length_is_not_saved(tmp_path):
    def forward(m, x):
        h = x * 2
        return nd.cond(x.sum() > 0, lambda: (h, x) if len(x) > 4 else (x, h), lambda: (x, x))

    with pytest.raises(ValueError, match="does something else"):
        reloaded(layer(forward), tmp_path, normal(2))
