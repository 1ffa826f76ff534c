"""A process with an open device forks, exits, is interrupted and joins an MPI job as any other."""

import pickle
import sys

import numpy as np
import pytest

from ndnet import nn
from support.launcher import mpiexec
from support.processes import ROOT, run_python
from support.tables.checks import assert_all_close, state_of
from support.training import X, Y, prepare

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="They rely on fork and on PoCL"),
    pytest.mark.usefixtures("device"),
]

PATH = {"PYTHONPATH": f"{ROOT / 'python'}:{ROOT / 'tests/python'}"}
TRAINED = """
    import os, sys, threading
    import ndnet as nd
    from support.training import X, Y, network, prepare

    model, _, trainer = prepare(network, device="opencl")
    trainer.step(X, Y)
    there = nd.asarray(X, device="opencl") + 1
"""


def test_a_forked_child_is_refused_and_both_end():
    script = """
        if (child := os.fork()) == 0:
            try:
                there + 1
            except RuntimeError as error:
                print(error, flush=True)
            del there, trainer
            os._exit(3)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 3
        trainer.step(X, Y)
    """
    assert "forked after .NET started" in run_python(TRAINED, script, env=PATH).output()


def test_a_process_exits_while_its_device_is_busy():
    script = """
        def train():
            while True:
                trainer.step(X, Y)
                started.set()

        started = threading.Event()
        threading.Thread(target=train, daemon=True).start()
        started.wait()
        queued = [nd.zeros(2**20, nd.float32, device="opencl") + 1 for _ in range(20)]
        sys.exit(7)
    """
    outcome = run_python(TRAINED, script, env=PATH)
    assert (outcome.status, outcome.stderr) == (7, "")


def test_ctrl_c_still_interrupts_after_the_driver_has_compiled(tmp_path):
    script = """
        import ndnet as nd, os, signal, time
        (nd.ones(3, device="opencl") + 1).tolist()
        for _ in range(2):
            try:
                os.kill(os.getpid(), signal.SIGINT)
                time.sleep(60)
            except KeyboardInterrupt:
                print("interrupted")
        import System
        try:
            System.Int32.DivRem(1, 0)
        except System.DivideByZeroException:
            print("caught")
    """
    cold = {"NDNET_KERNEL_CACHE": tmp_path / "ndnet", "POCL_CACHE_DIR": tmp_path / "pocl"}
    assert run_python(script, env=cold).output().split() == ["interrupted", "interrupted", "caught"]


RANK = """
import pickle, sys
import ndnet as nd
from ndnet import nn
from ndnet._bridge import call
from support.tables.checks import state_of
from support.training import X, Y, prepare

def uploaded():
    return {name: call("DeviceFacade.Usage", name)[1] for name in ("opencl:0", "opencl:1")}

before = uploaded()
model, _, trainer = prepare(lambda: nn.Dense(6, 2), device="opencl", distributed=True)
trainer.fit(X, Y, epochs=2, batch_size=11, progress=False)
used = [name for name, count in uploaded().items() if count > before[name]]
with open(f"{sys.argv[1]}/{nd.distributed.rank()}", "wb") as file:
    pickle.dump((used, state_of(model)), file)
"""


def test_each_rank_takes_a_device_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setenv("POCL_DEVICES", "pthread pthread")
    mpiexec(2, "-c", RANK, tmp_path).output()
    used, states = zip(
        *(pickle.loads((tmp_path / rank).read_bytes()) for rank in "01"), strict=True
    )
    assert used == (["opencl:0"], ["opencl:1"])
    np.testing.assert_equal(*states)
    model, _, trainer = prepare(lambda: nn.Dense(6, 2))
    trainer.fit(X, Y, epochs=2, batch_size=11, progress=False)
    assert_all_close(states[0], state_of(model), np.float32)
