import os
import sys

import pytest

import ndnet as nd


@pytest.fixture(scope="session")
def device():
    """Set-up installs PoCL on Linux, so there, and in CI, its absence fails every test."""
    if sys.platform != "linux" and not os.getenv("CI") and len(nd.devices()) == 1:
        pytest.skip("This machine has no OpenCL device")
    return nd.Device("opencl")
