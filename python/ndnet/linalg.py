"""Linear algebra on the matrices in an array's last two axes, with gradients."""

from numpy.linalg import LinAlgError

from ._arrays import linalg as _linalg, norms as _norms
from ._arrays.linalg import *
from ._arrays.norms import *
from ._arrays.products import matmul, matrix_transpose, tensordot, vecdot

__all__ = ["LinAlgError", "matmul", "matrix_transpose", "tensordot", "vecdot"]
__all__ += _linalg.__all__
__all__ += _norms.__all__
