import os
import sys
import warnings

import pytest

import ndnet as nd

# Only factorizations may leave the device. Shapes that depend on data are worked out before any op.
FACTORIZATIONS = "cholesky|cofactors|det|eigh|eigvalsh|pinv|qr|slogdet|solve[a-z_]*|svd|svdvals"
FALL_BACK = f"NDNet runs (?!({FACTORIZATIONS}) )[a-z0-9_]+ on the CPU"


@pytest.fixture(autouse=True)
def _no_fall_back():
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "NDNet runs [a-z0-9_]+ on the CPU")
        warnings.filterwarnings("error", FALL_BACK)
        warnings.filterwarnings("error", "NDNet runs this model op by op")
        yield


@pytest.fixture(scope="session")
def device():
    """Set-up installs PoCL on Linux, so there, and in CI, its absence fails every test."""
    if sys.platform != "linux" and not os.getenv("CI") and len(nd.devices()) == 1:
        pytest.skip("This machine has no OpenCL device")
    return nd.Device(os.getenv("NDNET_TEST_DEVICE", "opencl"))
