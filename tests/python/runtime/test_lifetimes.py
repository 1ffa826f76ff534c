"""Memory stays flat, views outlive their source, threads do not collide, and exit is prompt."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ndnet as nd
from support.processes import run_python

LOOPS = {
    "NumPy to .NET": "nd.asarray(np.full(SIZE, 1, 'f4'))[1:]",
    ".NET to NumPy": "np.asarray(nd.ones(SIZE, nd.float32))[1:]",
}


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.parametrize("loop", LOOPS)
def test_2000_rounds_of_wrapping_16_mb_stay_under_600_mb(loop):
    # Unlike ru_maxrss, VmHWM does not inherit the peak of the process that started this one.
    script = f"""
        import re
        import numpy as np
        import ndnet as nd
        SIZE = 4 << 20
        for _ in range(2000):
            assert {LOOPS[loop]}[-1] == 1
        print(re.findall(r"VmHWM:\\s*(\\d+) kB", open("/proc/self/status").read())[0])
    """
    peak = int(run_python(script).output()) * 1024 / 1e6
    print(f"{loop}: {peak:.0f} MB")  # noqa: T201 - pytest -s shows the figure
    assert peak < 600


def test_views_outlive_their_source_through_collections_on_both_sides():
    script = """
        import gc
        import numpy as np
        import ndnet as nd
        SIZE = 1 << 18
        SOURCES = [lambda v: nd.asarray(np.full(SIZE, v)), lambda v: nd.full(SIZE, v)]
        views = [
            view(source(7.0)[::-2][5:])
            for source in SOURCES
            for view in (nd.asarray, np.asarray, lambda a: np.from_dlpack(a[::-1]), lambda a: a.clr)
        ]
        import System
        for _ in range(4):
            gc.collect()
            System.GC.Collect()
            System.GC.WaitForPendingFinalizers()
            others = [source(0.0) for source in SOURCES * 40]
        views = [nd.from_clr(view) if hasattr(view, "GetType") else view for view in views]
        print([bool((np.asarray(view) == 7).all()) for view in views])
    """
    assert run_python(script).output() == str([True] * 8)


def test_eight_threads_compute_at_once():
    together = threading.Barrier(8)
    shared = np.random.default_rng(8).normal(size=(96, 96))
    weight = nd.asarray(shared, copy=True)

    def work(seed):
        rng = np.random.default_rng(seed)
        together.wait()
        for _ in range(25):
            x, big = rng.normal(size=(64, 96)), rng.integers(100, size=200_000)
            a = nd.asarray(x, requires_grad=True)
            y = nd.tanh(a @ weight)
            y.sum().backward()
            with nd.no_grad():
                assert not (a * 2).requires_grad
            assert_allclose(y, np.tanh(x @ shared), atol=1e-12)
            assert_allclose(a.grad, (1 - np.tanh(x @ shared) ** 2) @ shared.T, atol=1e-11)
            assert_array_equal(nd.asarray(big)[::-1] * seed + 1, big[::-1] * seed + 1)
            with pytest.raises(ValueError, match=f"{seed + 2},"):
                nd.ones(seed + 2) + nd.ones(99)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


def test_ndnet_adds_under_half_a_second_to_exit_with_pytorch_imported():
    pytest.importorskip("torch")
    # Processor time of the main thread, which other work on the machine does not stretch. The
    # first hook to be registered runs last.
    script = """
        import atexit, time
        atexit.register(lambda: print(time.thread_time() - start))
        import torch
        import ndnet as nd
        kept = [nd.from_dlpack(torch.ones(3)) + 1 for _ in range(1000)], nd.ones(1).clr
        start = time.thread_time()
    """
    assert float(run_python(script).output()) < 0.5
