"""Settings for the whole suite. Importing this file does not start .NET."""

import os
import sys

import pytest
from hypothesis import HealthCheck, settings

from support import processes

pytest.register_assert_rewrite("support.programs", "support.small_models", "support.tables")

# The references' idle threads would spin on cores that other tests are using.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """For pytest-xdist: a file's tests stay in one process, and so do all the files that build.

    Those come first, since together they take longest.
    """
    building = {item.path for item in items if _builds(item)}
    for item in items:
        group = processes.BUILDERS if item.path in building else item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))
    items.sort(key=lambda item: item.path not in building)


def _builds(item):
    means = {id(processes), id(processes.built), id(processes.dotnet)}
    imported = map(id, vars(item.module).values())
    has_fixture = not {"assembly_path", "minilm"}.isdisjoint(item.fixturenames)
    return has_fixture or not means.isdisjoint(imported)


@pytest.fixture(autouse=True)
def _seeded():
    """No test depends on the random numbers that those before it have drawn."""
    import ndnet as nd

    nd.seed(0)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(0)


@pytest.fixture(scope="session")
def assembly_path():
    return processes.built("tests/CrossLanguage")


@pytest.fixture(scope="session")
def csharp(assembly_path):
    """Runs that program, on three threads."""
    threads = {"NDNET_THREADS": 3}
    return lambda *words: processes.dotnet(assembly_path, *words, env=threads).output()
