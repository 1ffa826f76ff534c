"""What predictors and trainers hold, what they cost in collections, and what they give back."""

import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ndnet as nd
from ndnet import nn
from ndnet._bridge import loans
from support.processes import run_python
from support.small_models import normal

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

STATUS = """
    import re, time
    import numpy as np
    import ndnet as nd
    from ndnet import nn

    def megabytes(field):
        status = open("/proc/self/status").read()
        return int(re.findall(field + r":\\s*(\\d+) kB", status)[0]) * 1024 / 1e6
"""


def trainer_of(model):
    return nd.Trainer(model, nn.mse_loss, nd.optim.SGD(model.parameters(), lr=1e-4))


def collections():
    nd.zeros(1)
    from System import GC

    return GC.CollectionCount(0)


CALLS = {
    "a prediction on strided input": lambda p, t, x, y: [p(x.T) for _ in range(64)],
    "a step on a large batch": lambda p, t, x, y: [t.step(x, y) for _ in range(64)],
    "a fit on shuffled rows": lambda p, t, x, y: t.fit(
        x, y, epochs=64, batch_size=len(x), progress=False
    ),
    "a fit on rows to convert": lambda p, t, x, y: t.fit(
        x.astype(">f4"), y, epochs=64, batch_size=len(x), progress=False
    ),
    "a fit on a stream": lambda p, t, x, y: t.fit([(x, y)] * 64, epochs=1, progress=False),
}


@pytest.mark.parametrize("calls", CALLS)
def test_warm_calls_give_their_batches_back_without_collections(calls):
    model, x, y = nn.Dense(1024, 1), normal(1024, 1024), normal(1024, 1)
    predictor, trainer = nd.Predictor(model), trainer_of(model)
    before, lent = collections(), len(loans.lent)
    CALLS[calls](predictor, trainer, x, y)
    # The ledger would force eight for these 256 MB. The runtime may start a few by itself.
    assert collections() - before <= 3
    assert len(loans.lent) - lent <= 4


def test_the_inputs_of_failed_calls_do_not_pile_up():
    predictor, lent = nd.Predictor(nn.Dense(3, 1)), len(loans.lent)
    for _ in range(200):
        with pytest.raises(ValueError, match="Dense"):
            predictor(np.empty((1024, 1024), "f4").T)
    assert len(loans.lent) - lent < 100


def test_a_model_that_cannot_be_traced_may_keep_its_input():
    kept = []

    class Keeper(nn.Layer):
        def forward(self, x):
            total = float(x.sum())
            kept.append(x)
            return x * total

    x = normal(4, 3)
    nd.Predictor(Keeper())(x.T)
    assert_array_equal(kept[-1], x.T)


@pytest.mark.parametrize("viewed_first", [False, True])
def test_a_write_through_numpy_does_not_reach_a_predictor(viewed_first):
    model, ids = nn.Embedding(512, 64), np.arange(5)
    expected = np.array(model.weight)[:5]
    view = np.asarray(model.weight) if viewed_first else None
    predictor = nd.Predictor(model)
    assert_array_equal(predictor(ids), expected)
    (view if viewed_first else np.asarray(model.weight))[:] = 0
    assert_array_equal(predictor(ids), expected)
    assert not nd.Predictor(model)(ids).any()


@linux_only
def test_a_predictor_of_a_dropped_model_peaks_near_the_files_size(tmp_path):
    path = tmp_path / "model.ndnet"
    nd.save(
        nn.Sequential(*[nn.Dense(1024, 1024) for _ in range(32)]), path, example=normal(2, 1024)
    )
    script = f"""
        nd.zeros(1)
        start = megabytes("VmRSS")
        predictor = nd.Predictor(nd.load({str(path)!r}))
        for rows in (1, 7, 20):
            predictor(np.ones((rows, 1024), "f4"))
        print(megabytes("VmHWM") - start)
    """
    assert float(run_python(STATUS, script).output()) < 1.4 * path.stat().st_size / 1e6


@linux_only
def test_a_burst_of_callers_stays_under_400_mb_and_gives_it_back():
    script = """
        import threading
        from concurrent.futures import ThreadPoolExecutor

        # Two hidden layers of 4.5 MB each, for the largest of the growing shapes.
        predictor = nd.Predictor(nn.Sequential(
            nn.Dense(4, 1024), nn.Softmax(), nn.Dense(1024, 1024), nn.Softmax(), nn.Dense(1024, 1)
        ))
        x = np.ones((1104, 4), "f4")
        predictor(x[:1])
        start, together = megabytes("VmRSS"), threading.Barrier(16)

        def call(rows):
            together.wait()
            predictor(x[:rows])

        with ThreadPoolExecutor(16) as pool:
            for rows in range(69, 1105, 69):
                list(pool.map(call, [rows] * 16))
            peak, deadline = megabytes("VmHWM"), time.monotonic() + 120
            while megabytes("VmRSS") > start + 20 and time.monotonic() < deadline:
                time.sleep(0.1)
            print(start, peak, megabytes("VmRSS"))
    """
    start, peak, idle = map(float, run_python(STATUS, script).output().split())
    print(f"{start:.0f}, {peak:.0f} and {idle:.0f} MB")  # noqa: T201 - pytest -s shows the figures
    assert start + 20 < peak < 400
    assert idle <= start + 20
