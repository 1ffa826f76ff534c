"""Starts Python on several ranks."""

import os
import shutil
import sys
from pathlib import Path

from support.processes import ROOT, run

MPIEXEC = shutil.which("mpiexec", path=Path(sys.executable).parent) or shutil.which("mpiexec")


def mpiexec(size, *arguments):
    path = os.pathsep.join(str(ROOT / folder) for folder in ("python", "tests/python"))
    env = {"PYTHONPATH": path, "NDNET_THREADS": None}
    return run(MPIEXEC, "-n", size, sys.executable, *arguments, env=env)
