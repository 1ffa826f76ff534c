"""Data-parallel training on real MPI, against one process."""

import os
import pickle
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

from support import manual, ranks
from support.launcher import MPIEXEC, mpiexec
from support.processes import ROOT, run

# MPICH, which the environment files ask for, is not built for Windows.
pytestmark = pytest.mark.skipif(sys.platform == "win32" and not MPIEXEC, reason="There is no MPI")


@pytest.fixture(scope="module", params=[1, 2, 4])
def job(request, tmp_path_factory):
    """Gives the results of a case in ranks.py, one for each rank."""
    folder = tmp_path_factory.mktemp("ranks")
    mpiexec(request.param, "-m", "mpi4py", ranks.__file__, folder).output()
    assert [path.name for path in folder.glob("*.ckpt")] == ["0.ckpt"]
    files = [folder / f"{rank}.pickle" for rank in range(request.param)]
    results = [pickle.loads(file.read_bytes()) for file in files]
    return lambda case: [result[case] for result in results]


def agreed(results):
    for result in results[1:]:
        assert_equal(result, results[0])
    return results[0]


@pytest.mark.filterwarnings("ignore:NDNet runs")
@pytest.mark.parametrize("case", ranks.SAME_AS_ALONE)
def test_ranks_reach_the_weights_and_history_of_one_process(job, case):
    actual, expected = agreed(job(case)), ranks.SAME_AS_ALONE[case](False)
    assert actual.keys() == expected.keys()
    tolerance = 1e-5 if case == "float32" else 1e-12
    for name, values in expected.items():
        assert_allclose(actual[name], values, rtol=tolerance, atol=tolerance, err_msg=name)


def test_a_run_that_one_rank_stops_resumes_to_the_same_bits(job):
    stopped, resumed, whole = agreed(job("resumed"))
    assert len(stopped["loss"]) == 1
    assert_equal(resumed, whole)


def test_accumulating_ranks_resume_to_the_large_batch_of_one_process(job):
    stopped, resumed, whole = agreed(job("resumed in parts"))
    assert len(stopped["loss"]) == 1
    assert_equal(resumed, whole)
    for name, values in ranks.fitted(False, batch_size=9, sample_weight=ranks.WEIGHTS).items():
        assert_allclose(resumed[name], values, rtol=1e-12, atol=1e-12, err_msg=name)


def test_cancelling_one_rank_cancels_all_and_keeps_every_step(job):
    message, steps = agreed(job("cancelled"))
    assert "cancel" in message
    assert steps == list(range(1, len(steps) + 1))


@pytest.mark.parametrize(
    ("case", "words"), [("no checkpoint", "is a folder"), ("bad label", "label 7 is out of range")]
)
def test_a_run_that_cannot_start_is_refused_on_every_rank(job, case, words):
    assert all(words in message for message in job(case))


def test_running_statistics_are_averaged_by_rows(job):
    state = agreed(job("statistics"))
    shards = np.array_split(ranks.X[:11], len(job("statistics")))
    variance = sum(len(shard) * shard.var(0, ddof=1) for shard in shards) / 11
    assert_allclose(state["0.running_mean"], 0.1 * ranks.X[:11].mean(0), rtol=1e-12)
    assert_allclose(state["0.running_var"], 0.9 + 0.1 * variance, rtol=1e-12)
    assert state["0.num_batches_tracked"] == 1


def test_a_huge_input_on_one_rank_leaves_nothing_infinite(job):
    normed, message, before, after = agreed(job("huge"))
    assert all(np.isfinite(array).all() for array in normed.values())
    assert "too large to square" in message
    assert_equal(after, before)


def test_a_buffer_that_the_model_writes_is_averaged_by_rows(job):
    assert_allclose(agreed(job("own statistics")), [0.1 * ranks.X[:11].mean(0)] * 2, rtol=1e-6)


def test_each_rank_and_step_drops_other_units(job):
    masks = [mask.tobytes() for steps in job("dropped") for mask in steps]
    assert len(set(masks)) == len(masks) == 2 * len(job("dropped"))


def test_nan_on_one_rank_stops_the_step_on_all(job):
    message, before, after = agreed(job("not finite"))
    assert "the loss is NaN at step 1" in message
    assert_equal(after, before)


@pytest.mark.parametrize(("case", "words"), [("other data", "hash"), ("other model", "(6, 4)")])
def test_ranks_that_differ_are_all_refused(job, case, words):
    first, *others = job(case)
    assert ("rank 1 differs" in first) == bool(others)
    assert all("differs from rank 0: " in message for message in others)
    assert all(words in message for message in others[:1])


def test_rank_0_alone_prints(job):
    first, *others = job("printed")
    assert "3/3" in first
    assert not any(others)


def test_the_ranks_of_a_machine_divide_its_threads(job):
    share, threads = agreed(job("threads"))
    assert share == max(1, threads // len(job("threads")))


FAILING = """
import sys
import numpy as np
import ndnet as nd

model = nd.nn.Dense(2, 2)
trainer = nd.Trainer(model, nd.nn.mse_loss, nd.optim.SGD(model.parameters()), distributed=True)

def on_step(event):
    if nd.distributed.rank() == 1:
        print("failing", flush=True)
        {failure}

trainer.fit(np.ones((8, 2)), np.ones((8, 2)), epochs=10**9, on_step=on_step)
"""


@pytest.mark.parametrize(
    ("runner", "failure", "report"),
    [
        ("", "1 / 0", "ZeroDivisionError"),
        ("-m mpi4py", "sys.exit(3)", ""),
        ("", "sys.exit(0)", "rank 1 has exited"),
    ],
)
def test_a_failure_on_one_rank_ends_the_job(runner, failure, report, tmp_path):
    script = tmp_path / "train.py"
    script.write_text(FAILING.format(failure=failure), encoding="utf-8")
    outcome = mpiexec(2, *runner.split(), os.fspath(script))
    assert outcome.status != 0
    assert "failing" in outcome.stdout
    assert report in outcome.stderr
    assert outcome.stderr.count("has exited") <= 1


# Stands in for a library that counts to 24 bytes, where real ones count to 2 GiB.
SHORT_COUNTS = """
import numpy as np
from mpi4py import MPI
import ndnet as nd
from ndnet._training import mpi

class Limited(MPI.Intracomm):
    def Dup(self):
        return Limited(super().Dup())
    def Allreduce(self, place, buffer):
        assert buffer.nbytes <= 24
        super().Allreduce(place, buffer)
    def Bcast(self, buffer):
        assert buffer.nbytes <= 24
        super().Bcast(buffer)

MPI.COMM_WORLD, mpi._PIECE_BYTES = Limited(MPI.COMM_WORLD), 24
x, weights = np.arange(40.0).reshape(8, 5) / 40, []
for together in (False, True):
    nd.seed(nd.distributed.rank() if together else 0)
    model = nd.nn.Dense(5, 5)
    optimizer = nd.optim.SGD(model.parameters(), 0.1)
    nd.Trainer(model, nd.nn.mse_loss, optimizer, distributed=together).step(x, x)
    weights.append(np.array(model.weight))
np.testing.assert_allclose(*weights, atol=1e-6)
"""


def test_arrays_past_the_count_limit_travel_in_pieces():
    mpiexec(2, "-c", SHORT_COUNTS).output()


BOUND = """
import os
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
import ndnet as nd
model = nd.nn.Dense(2, 2)
nd.Trainer(model, nd.nn.mse_loss, nd.optim.SGD(model.parameters()), distributed=True)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux tells a process's cores")
def test_a_rank_that_open_mpi_bound_to_one_core_warns():
    env = {"PYTHONPATH": ROOT / "python", "NDNET_THREADS": None, "OMPI_COMM_WORLD_SIZE": 1}
    outcome = run(sys.executable, "-c", BOUND, env=env)
    outcome.output()
    assert ("--bind-to none" in outcome.stderr) == (len(os.sched_getaffinity(0)) > 1)


def test_mpi4py_without_a_library_gives_the_install_hint(tmp_path):
    (tmp_path / "mpi4py").mkdir()
    (tmp_path / "mpi4py/MPI.py").write_text("raise RuntimeError('cannot load MPI library')")
    (tmp_path / "mpi4py/__init__.py").touch()
    env = {"PYTHONPATH": os.pathsep.join(map(str, (tmp_path, ROOT / "python")))}
    outcome = run(sys.executable, "-c", "import ndnet; ndnet.distributed.rank()", env=env)
    assert "pip install mpi4py mpich" in outcome.stderr


def test_the_snippet_of_the_manual_runs_on_two_ranks(tmp_path, monkeypatch):
    page = "docs/distributed.md"
    givens = (
        f"from support import manual_givens\nglobals().update(manual_givens.python({page!r}))\n"
    )
    script = "".join(snippet.code for snippet in manual.snippets(page, "python"))
    monkeypatch.chdir(tmp_path)
    mpiexec(2, "-m", "mpi4py", "-c", givens + script).output()
    assert {file.name for file in tmp_path.iterdir()} == {"run.ckpt", "model.ndnet"}
