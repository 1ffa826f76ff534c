"""A forked child must leave its parent's runtime unharmed.

Some damage shows only after the parent has idled for five seconds, so all the cases run at once.
"""

import sys
from functools import partial

import pytest

from runtime.test_startup import PRELUDE
from support.processes import run_python, run_together

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no fork")

FORKING = """
    import gc, multiprocessing, signal, threading, time, warnings
    warnings.simplefilter("ignore", DeprecationWarning)  # Python warns of fork with threads.
    fork = multiprocessing.get_context("fork")

    def in_child(action):
        child = fork.Process(target=action)
        child.start()
        child.join()
        assert child.exitcode == 0

    def in_reckless_children(action):
        # These go through Python's whole exit, which multiprocessing's children skip. They may wait
        # for ever on a lock that a thread of the parent held: only the parent's health is promised.
        children = []
        for _ in range(3):
            if (pid := os.fork()) == 0:
                signal.alarm(3)
                action()
                sys.exit(0)
            children.append(pid)
        for pid in children:
            os.waitpid(pid, 0)

    def refused():
        assert "'spawn'" in refusal()
"""
PARENT_IS_UNHARMED = """
    if __name__ == "__main__":
        time.sleep(5.5)
        assert compute() == 1.5
        import System
        for minor in range(200):
            assert str(System.Version(1, minor)) == f"1.{minor}"
        gc.collect()
        System.GC.Collect()
        print("unharmed")
"""
CASES = {
    "child calls .NET": """
        compute()
        in_child(refused)
        in_child(lambda: in_child(refused))
    """,
    "child of a runtime that the user started": """
        load_coreclr()
        in_child(refused)
    """,
    "child forked during the start": """
        import pythonnet
        load, loading, forked = pythonnet.load, threading.Event(), threading.Event()
        pythonnet.load = lambda: (loading.set(), forked.wait(), load())
        threading.Thread(target=compute, daemon=True).start()
        loading.wait()
        in_child(refused)
        forked.set()
    """,
    "child forked before the start has its own runtime": """
        with fork.Pool(1) as pool:
            assert compute() == pool.apply(compute) == 1.5
    """,
    "child exits holding pythonnet objects": """
        compute()
        import System
        held = [System.Version(1, 2), System.Text.StringBuilder("a"), nd.asarray([1.0])]
        in_reckless_children(gc.collect)
    """,
    "child drops pythonnet objects": """
        compute()
        import System
        held = [System.Version(1, 2), System.Text.StringBuilder("a"), nd.asarray([1.0])]
        in_reckless_children(held.clear)
    """,
    "child uses pythonnet behind NDNet's back": """
        compute()
        import System
        in_reckless_children(lambda: System.Version.Parse("1.2").ToString(1))
    """,
    "child imports": """
        def finders():
            return [type(finder).__name__ for finder in sys.meta_path]

        def import_modules():
            assert "DotNetFinder" not in finders() and "System" not in sys.modules
            import colorsys, importlib.util
            assert importlib.util.find_spec("no_such_module") is None

        compute()
        in_child(import_modules)
        assert "DotNetFinder" in finders()
    """,
    "child is terminated at once": """
        load_coreclr()  # A runtime that NDNet only joins keeps .NET's signal handlers.
        compute()
        for _ in range(20):
            child = fork.Process(target=time.sleep, args=(20,))
            child.start()
            child.terminate()
            child.join()
            assert child.exitcode == -signal.SIGTERM
        assert not signal.pthread_sigmask(signal.SIG_BLOCK, [])
    """,
    "child is interrupted": """
        signal.signal(signal.SIGINT, signal.default_int_handler)
        received = []
        signal.signal(signal.SIGQUIT, lambda number, frame: received.append(number))
        load_coreclr()
        compute()

        def interrupt_itself():
            os.kill(os.getpid(), signal.SIGQUIT)
            try:
                os.kill(os.getpid(), signal.SIGINT)
                time.sleep(60)
            except KeyboardInterrupt:
                assert received == [signal.SIGQUIT]
            else:
                sys.exit("not interrupted")

        in_child(interrupt_itself)
    """,
    "pool that leaves NDNet alone": """
        import math
        compute()
        for _ in range(3):
            with fork.Pool(2) as pool:
                assert pool.map(math.isqrt, [1, 4, 9]) == [1, 2, 3]
                pool.apply(gc.collect)
    """,
    "pool forked from another thread": """
        from concurrent.futures import ThreadPoolExecutor
        compute()

        def use_pool():
            with fork.Pool(1) as pool:
                return pool.apply(refusal)

        with ThreadPoolExecutor() as threads:
            assert "'spawn'" in threads.submit(use_pool).result()
    """,
    "spawn": """
        if __name__ == "__main__":
            compute()
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                assert pool.apply(compute) == 1.5
    """,
}


@pytest.fixture(scope="module")
def outcomes():
    return run_together(
        {
            name: partial(run_python, PRELUDE, FORKING, case, PARENT_IS_UNHARMED)
            for name, case in CASES.items()
        }
    )


@pytest.mark.parametrize("case", CASES)
def test_parent_is_unharmed(outcomes, case):
    assert outcomes[case].output() == "unharmed"
    assert outcomes[case].stderr == ""
