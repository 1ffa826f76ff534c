"""Loaded models whose shapes and branches depend on data."""

import threading
import warnings

import numpy as np
import pytest
import torch

import ndnet as nd
from ndnet import nn, optim
from support.dynamic_models import CASES, NUMBER, ROWS, endless
from support.processes import run_python
from support.small_models import description, format_of, layer, normal, same
from support.stored_graphs import StoredGraph, dim, item, less

each_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


def close(actual, expected):
    expected = expected.detach().numpy() if torch.is_tensor(expected) else np.asarray(expected)
    assert actual.shape == expected.shape
    np.testing.assert_allclose(np.asarray(actual), expected, rtol=1e-4, atol=1e-5)


def check(case, model, run):
    for arrays in case.inputs:
        close(run(*arrays), case.expected(model, arrays)[0])


@each_case
def test_a_call_gives_pytorchs_values_and_gradients(case, tmp_path):
    model = case.load(tmp_path)
    for arrays in case.inputs:
        expected, weights = case.expected(model, arrays)
        model.zero_grad()
        y = model(*arrays)
        close(y, expected)
        (y * y).sum().backward()
        expected.square().sum().backward()
        for name, parameter in model.named_parameters():
            zeros, wanted = np.zeros(parameter.shape), weights[name].grad
            found = zeros if parameter.grad is None else parameter.grad
            close(found, zeros if wanted is None else wanted)


@each_case
def test_a_predictor_gives_the_same_bits_cold_and_warm(case, tmp_path):
    model = case.load(tmp_path)
    predictor = nd.Predictor(model)
    first = [predictor(*arrays) for arrays in case.inputs]
    for arrays, y in zip(case.inputs, first, strict=True):
        same(predictor(*arrays), y)
        same(predictor(*arrays), y)
        same(predictor(*map(nd.asarray, arrays)), y)
        same(predictor(np.asfortranarray(arrays[0]), *arrays[1:]), y)
        assert y.flags.writeable
    check(case, model, predictor)


@each_case
def test_threads_share_a_predictor(case, tmp_path):
    model = case.load(tmp_path)
    predictor, results = nd.Predictor(model), []

    def work(shift):
        for turn in range(20):
            at = (turn + shift) % len(case.inputs)
            results.append((at, predictor(*case.inputs[at])))

    threads = [threading.Thread(target=work, args=(shift,)) for shift in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    expected = [case.expected(model, arrays)[0] for arrays in case.inputs]
    assert len(results) == 60
    for at, y in results:
        close(y, expected[at])


@each_case
def test_it_trains_and_saves_again(case, tmp_path):
    model, arrays, path = case.load(tmp_path), case.inputs[0], tmp_path / "again"
    expected, weights = case.expected(model, arrays)
    expected.square().mean().backward()
    trainer = nd.Trainer(model, nn.mse_loss, optim.SGD(model.parameters(), lr=0.01))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        trainer.step(arrays, np.zeros(expected.shape, np.float32))
    reads_data = case not in (CASES["by_lengths"], CASES["scan"])
    assert ["op by op" in str(warning.message) for warning in caught] == [True] * reads_data
    for name, parameter in model.named_parameters():
        weight = weights[name]
        close(parameter, weight if weight.grad is None else weight - 0.01 * weight.grad)

    nd.save(model, path)
    assert format_of(path) == 2
    check(case, model, nd.Predictor(nd.load(path)))
    nd.save(model, path, example=arrays)
    nd.verify(path)
    nd.save(nd.load(path), path)
    nd.verify(path)
    check(case, model, nd.Predictor(nd.load(path)))
    assert nd.Predictor(nd.load(path)).outputs == nd.Predictor(model).outputs


@each_case
def test_it_is_converted_to_float64_and_saved(case, tmp_path):
    model = case.load(tmp_path)
    nd.save(case.load(tmp_path).astype(np.float64), tmp_path / "wide", example=case.inputs[0])
    predictor = nd.Predictor(nd.load(tmp_path / "wide"))
    assert predictor.outputs[0].dtype == np.float64
    for arrays in case.inputs[:2]:
        y = predictor(*arrays)
        assert y.dtype == np.float64
        close(y, case.expected(model, arrays)[0])


@each_case
def test_a_changed_model_and_a_part_of_another_predict(case, tmp_path):
    replaced, adapted = case.load(tmp_path), case.load(tmp_path)
    replaced.stem = nn.Dense(4, replaced.stem.weight.shape[0])
    nn.add_lora(adapted, ["stem"], rank=2)
    for name, parameter in adapted.named_parameters():
        if name.endswith("lora.B"):
            nn.init.glorot_normal(parameter)
    own = layer(lambda self, *arrays: self.part(*arrays) * 2, part=case.load(tmp_path))
    for model in (replaced, adapted, own, nn.Sequential(case.load(tmp_path), nn.Tanh())):
        predictor = nd.Predictor(model.eval())
        for arrays in case.inputs * 2:
            close(predictor(*arrays), model(*arrays))


@each_case
def test_a_summary_lists_the_layers(case, tmp_path):
    assert "stem" in str(case.load(tmp_path).summary())


def test_a_part_that_reads_no_data_is_saved_with_its_checks(tmp_path):
    g = StoredGraph(x=ROWS)
    x = g.op("check", 0, condition=less(dim(0, 0), 3000), message="Too many rows.")
    twice = item(g.op("add", g.full(dim(0, 0)), g.full(dim(0, 0))))
    y = g.branch(less(dim(0, 0), 2000), lambda: g.op("reshape", x, shape=[twice, 2]), lambda: x)
    part = nd.load(g.write(tmp_path / "part", {y: ("float32", (None, None))}, n=2))
    model = layer(lambda self, x: self.part(x) + 1, part=part)
    with pytest.warns(UserWarning, match="1,999"):
        nd.save(model, tmp_path / "whole", example=normal(3, 4))
    predictor = nd.Predictor(nd.load(tmp_path / "whole"))
    close(predictor(normal(77, 4)), normal(77, 4).reshape(-1, 2) + 1)
    with pytest.raises(ValueError, match="1,999"):
        predictor(normal(2000, 4))


def test_ranges_narrow_a_copied_graph(tmp_path):
    case = CASES["masked"]
    nd.save(case.load(tmp_path), tmp_path / "again", axis_ranges={"n": (None, 8)})
    assert description(tmp_path / "again")["entries"][0]["ranges"] == {"n": {"greatest": 8}}


def test_a_check_fails_with_its_message(tmp_path):
    g = StoredGraph(x=ROWS, k=NUMBER)
    y = g.op("check", 0, condition=less(item(1), dim(0, 0)), message="k is {too} large.")
    model = nd.load(g.write(tmp_path / "model", {y: ROWS}, n=2))
    for run in (model, nd.Predictor(model)):
        for _ in range(2):
            same(run(normal(3, 4), np.array(2)), normal(3, 4))
            with pytest.raises(ValueError, match=r"k is \{too\} large\."):
                run(normal(3, 4), np.array(3))


def test_numbers_that_change_with_each_call_give_their_own_answers(tmp_path):
    """Some get plans, and the others run op by op. The item lies in a long, strided array."""
    g = StoredGraph(x=("float32", (10, 9)))
    value = item(g.op("permute_dims", 0, axes=[1, 0]), 23)
    y = g.op("add", g.op("exp", 0), g.full(value, "float32"))
    model = nd.load(g.write(tmp_path / "model", {y: ("float32", (10, 9))}))
    predictor = nd.Predictor(model)
    for number in [*range(40), *range(40)]:
        x = normal(10, 9) + np.float32(number / 40)
        close(predictor(x), np.exp(x) + x[3, 2])
    close(model(x), np.exp(x) + x[3, 2])


def test_more_reads_than_there_may_be_stages(tmp_path):
    g = StoredGraph(x=("int64", ()))
    y = 0
    for _ in range(100):
        y = g.op("add", y, g.full(item(g.op("remainder", y, g.constant(3)))))
    predictor = nd.Predictor(nd.load(g.write(tmp_path / "model", {y: NUMBER})))
    assert [predictor(np.array(x)) for x in (1, 3, 1, 3)] == [151, 3, 151, 3]


def test_a_draw_before_a_read_is_the_one_that_is_used_after_it(tmp_path):
    g = StoredGraph(x=ROWS)
    drawn = g.op("dropout", 0, p=0.5, training=True)
    rows = g.op("nonzero", drawn)
    places = [g.op("select", rows, axis=0, index=i) for i in range(2)]
    y = g.op("gather", drawn, *places, axes=[0, 1], at=0)
    predictor = nd.Predictor(nd.load(g.write(tmp_path / "model", {y: ("float32", (None,))}, n=2)))
    found = [predictor(np.ones((50, 4), np.float32)) for _ in range(8)]
    assert all((y == 2).all() for y in found)
    assert len(set(map(len, found))) > 1


def test_carried_state_is_no_constant(tmp_path):
    g = StoredGraph(x=("float32", (1, 1)))
    state = g.op("carry_in", g.full(0.0, "float32", (1, 1, 1)), key="h")
    y = g.full(item(state), "float32")
    g.op("carry_out", g.op("add", state, 0), key="h")
    predictor = nd.Predictor(nd.load(g.write(tmp_path / "model", {y: ("float32", ())})))
    stream = predictor.new_state()
    assert [predictor(np.ones((1, 1), np.float32), state=stream) for _ in range(3)] == [0, 1, 2]


def test_a_read_inside_a_while_loop_runs_op_by_op(tmp_path):
    g = StoredGraph(x=("int64", (5,)), n=NUMBER)
    h = g.op("slice", 0, axis=0, stop=item(1))

    def body(i, total):
        return g.op("add", i, g.constant(1)), g.op(
            "add", total, g.op("select", h, axis=0, index=item(i))
        )

    _, y = g.loop([g.full(0), g.full(0)], lambda i, _: g.op("less", i, 1), body, op="while_loop")
    predictor = nd.Predictor(nd.load(g.write(tmp_path / "model", {y: NUMBER})))
    assert [predictor(np.arange(1, 6), np.array(n)) for n in (3, 5, 3)] == [6, 15, 6]


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float32"])
@pytest.mark.parametrize("shape", [(), (0,), (7,), (2, 0, 3), (3, 4, 5)])
def test_nonzero(dtype, shape, tmp_path):
    g = StoredGraph(x=(dtype, shape))
    model = nd.load(
        g.write(tmp_path / "model", {g.op("nonzero", 0): ("int64", (len(shape), None))})
    )
    for x in (np.zeros(shape, dtype), np.array(abs(normal(*shape)) * 2).astype(dtype)):
        expected = np.array(np.nonzero(x)) if shape else np.empty((0, int(x != 0)), np.int64)
        same(nd.Predictor(model)(x), expected)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda g: g.full(item(0, 8)), "element 8"),
        (lambda g: g.full(item(0, -1)), "element -1"),
        (lambda g: g.full(item(7)), "outside it"),
        (lambda g: g.branch(1, lambda: 0, lambda: 0), "true or false"),
        (lambda g: g.branch(True, lambda: (0, 0), lambda: 0), "gives 2 results"),
        (lambda g: g.op("check", condition=True, message=""), "wrong number of inputs"),
        (lambda g: g.op("check", 0, condition=True), "must be a string"),
        (lambda g: g.loop([0], lambda x: x, lambda x: x), "one bool"),
        (lambda g: g.loop([0], lambda x: g.full(True, "bool"), lambda x: (x, x)), "gives 2 arrays"),
        (lambda g: g.op("non_max_suppression", 0, 0), "expected boxes of shape"),
    ],
)
def test_a_bad_node_is_a_clear_error(make, message, tmp_path):
    g = StoredGraph(x=ROWS)
    path = g.write(tmp_path / "model", {make(g): ROWS}, n=2)
    with pytest.raises(ValueError, match=message):
        nd.Predictor(nd.load(path))(normal(2, 4))


@pytest.mark.parametrize("op", ["loop", "while_loop"])
def test_ctrl_c_ends_a_loop_that_would_not_end(op, tmp_path):
    path = endless(tmp_path / "model", op)
    script = f"""
        import signal, threading
        import numpy as np
        import ndnet as nd

        signal.signal(signal.SIGINT, signal.default_int_handler)
        model, x = nd.load({str(path)!r}), np.ones((2, 4), np.float32)
        predictor = nd.Predictor(model)
        predictor(x * np.nan)
        for run in (predictor, lambda x: predictor(nd.asarray(x)), model):
            try:
                threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
                run(x)
            except KeyboardInterrupt:
                print("interrupted")
        print(predictor(x * np.nan).size)
    """
    assert run_python(script).output().split() == ["interrupted"] * 3 + ["8"]
