"""A predictor, a file and a state dict are each the model at one moment."""

import threading

import numpy as np
import pytest

import ndnet as nd
from ndnet import nn, optim
from support.small_models import layer, normal, same


def scaled():
    def forward(self, x):
        self.calls += 1
        return self.dense(x) * self.scale + self.shift

    return layer(forward, dense=nn.Dense(3, 2), scale=2.0, shift=np.ones(2, "f4"), calls=0)


@pytest.mark.parametrize(
    ("name", "change"),
    [("scale", lambda m: setattr(m, "scale", 3.0)), ("shift", lambda m: m.shift.fill(5))],
)
def test_a_change_of_an_attribute_is_an_error_that_names_it(name, change):
    model = scaled()
    predictor = nd.Predictor(model)
    before = predictor(normal(4, 3))
    predictor(normal(2, 3))
    change(model)
    for _ in range(2):
        with pytest.raises(RuntimeError, match=rf"has changed.*Custom\.{name}"):
            predictor(normal(1, 3))
    same(predictor(normal(4, 3)), before)
    np.testing.assert_allclose(
        nd.Predictor(model)(normal(1, 3)), model(normal(1, 3)).detach(), rtol=1e-5
    )


def test_what_the_code_itself_changes_is_no_error():
    def cached(self, x):
        if len(self.table) < len(x):
            self.table = nd.asarray(np.arange(len(x), dtype="f4"))
        return x + self.table[: len(x)]

    def noisy(self, x):
        return x + random.normal()

    random = np.random.default_rng(0)
    tabled, drawn = nd.Predictor(layer(cached, table=[])), nd.Predictor(layer(noisy))
    for rows in (2, 5, 3, 9):
        same(tabled(np.zeros(rows, "f4")), np.arange(rows, dtype="f4"))
        assert drawn(np.zeros(rows, "f4")).shape == (rows,)


class Counter(nn.Layer):
    """Each step adds 1 to every parameter, and to the buffer."""

    def __init__(self, traceable):
        self.traceable, self.steps = traceable, nn.Buffer(np.zeros(1))
        for i in range(6):
            setattr(self, f"p{i}", nn.Parameter(np.zeros(50_000 if i % 2 else 10)))

    def forward(self, x):
        if self.training:
            self.steps += 1
            if not self.traceable:
                x.sum().item()
        return x + nd.concat([self.steps, *(getattr(self, f"p{i}")[:1] for i in range(6))])


@pytest.mark.filterwarnings("ignore:NDNet runs")
@pytest.mark.parametrize("traceable", [True, False])
def test_a_copy_taken_while_another_thread_trains_is_of_one_whole_step(traceable, tmp_path):
    model, x, path = Counter(traceable), np.zeros((1, 7), "f4"), tmp_path / "model.ndnet"
    trainer = nd.Trainer(model, lambda y, _: -y.sum(), optim.SGD(model.parameters(), lr=1))
    started, stop = threading.Event(), threading.Event()

    def train():
        while not stop.is_set():
            trainer.step(x, x)
            started.set()

    def saved():
        nd.save(model, path, example=x, dynamic_axes=())
        return nd.Predictor(nd.load(path))(x)

    thread = threading.Thread(target=train)
    thread.start()
    try:
        assert started.wait(60)
        copies = [nd.Predictor(model)(x) for _ in range(100)]
        copies += [[array[0].item() for array in model.state_dict().values()] for _ in range(30)]
        copies += [saved() for _ in range(10 if traceable else 0)]
    finally:
        stop.set()
        thread.join()
    assert [copy for copy in copies if np.ptp(copy) > 0] == []
    assert np.max(copies[-1]) > np.max(copies[0])
