"""Data-parallel training through MPI, for `Trainer(..., distributed=True)`.

Start a script with `mpiexec -n 4 python -m mpi4py train.py`. Without `mpiexec` there is one rank.
"""

from ._training.mpi import rank, size

__all__ = ["rank", "size"]
