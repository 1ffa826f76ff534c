"""A process that dies while saving harms nothing."""

import signal
import sys

import pytest

import ndnet as nd
from support.processes import run_python
from support.small_models import mlp, normal

# A thread watches the folder, and kills the process once a megabyte of the new file is written.
SAVE_AND_DIE = """
    import os, signal, threading
    from pathlib import Path
    import numpy as np
    import ndnet as nd

    path = Path(os.environ["MODEL"])

    def watch():
        while not any(file.stat().st_size > 1 << 20 for file in path.parent.iterdir()):
            pass
        os.kill(os.getpid(), signal.SIGKILL)

    model = nd.nn.Embedding(1 << 16, 256)
    threading.Thread(target=watch, daemon=True).start()
    nd.save(model, path, example=np.arange(2), dynamic_axes=())
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGKILL")
def test_killing_the_process_during_save_leaves_the_old_file_whole_and_the_next_save_cleans_up(
    tmp_path,
):
    path = tmp_path / "model.ndnet"
    # On a busy machine the signal may come too late, and then the new file must be whole.
    for _ in range(10):
        nd.save(mlp(), path, example=normal(2, 4))
        old = path.read_bytes()
        outcome = run_python(SAVE_AND_DIE, env={"MODEL": path})
        assert nd.verify(path) == 0
        if list(tmp_path.glob(".ndnet-*.tmp")):
            assert outcome.status == -signal.SIGKILL
            assert path.read_bytes() == old
            nd.save(mlp(), path, example=normal(2, 4))
            assert list(tmp_path.iterdir()) == [path]
            return
    pytest.fail(f"No save was interrupted. {outcome.stderr}")
