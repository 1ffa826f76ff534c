"""The package is an Array API namespace, but for what the manual says that it lacks."""

import inspect
import re

import numpy as np
import pytest

import ndnet as nd
from support.processes import ROOT

strict = pytest.importorskip("array_api_strict")

LACKING = {"complex64", "complex128", "fft", "imag"}
# array-api-strict's own switches, and what came after 2024.12.
NOT_IN_THE_STANDARD = re.compile(r".*[sS]trict.*|Device|__version__|isin|broadcast_shapes")
NAMES = sorted(
    {name for name in strict.__all__ if not NOT_IN_THE_STANDARD.fullmatch(name)} - LACKING
)
ARRAY = type(strict.asarray(0))
MEMBERS = sorted(
    name
    for name, member in vars(ARRAY).items()
    if re.fullmatch(r"__\w+__|[a-zA-Z]\w*", name)
    and (inspect.isfunction(member) or isinstance(member, property))
    and name not in ("__buffer__", "__release_buffer__")
)


def assert_takes_the_parameters_of(ours, theirs):
    given = inspect.signature(ours).parameters
    by_position, by_name = [], {}
    for name, parameter in inspect.signature(theirs).parameters.items():
        if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.VAR_POSITIONAL):
            by_position.append(None)
        elif not name.startswith("_"):
            by_name[name] = None
            assert (
                parameter.default is parameter.empty or given[name].default is not parameter.empty
            )
    inspect.signature(ours).bind(*by_position, **by_name)


@pytest.mark.parametrize("name", NAMES)
def test_every_name_exists_with_its_parameters(name):
    ours, theirs = getattr(nd, name), getattr(strict, name)
    assert name in nd.__all__ or name.startswith("__")
    if inspect.isfunction(theirs):
        assert_takes_the_parameters_of(ours, theirs)


@pytest.mark.parametrize("name", sorted(set(strict.linalg.__all__) - {"eig", "eigvals"}))
def test_the_linalg_extension_is_whole(name):
    assert name in nd.linalg.__all__
    assert_takes_the_parameters_of(getattr(nd.linalg, name), getattr(strict.linalg, name))


@pytest.mark.parametrize("name", MEMBERS)
def test_every_member_of_the_array_exists_with_its_parameters(name):
    ours, theirs = getattr(nd.NDarray, name), getattr(ARRAY, name)
    if name in ("__array_namespace__", "__dlpack__", "to_device"):
        assert_takes_the_parameters_of(ours, theirs)
    assert isinstance(ours, property) == isinstance(theirs, property)


@pytest.mark.parametrize("name", sorted(LACKING))
def test_the_manual_lists_what_lacks(name):
    assert not hasattr(nd, name)
    assert f"`{name}`" in (ROOT / "docs" / "limits.md").read_text(encoding="utf-8")


def test_arrays_lead_to_the_namespace():
    assert nd.ones(1).__array_namespace__(api_version="2024.12") is nd
    with pytest.raises(ValueError, match=r"up to 2024\.12"):
        nd.ones(1).__array_namespace__(api_version="2099.12")
    assert f"<Version>{nd.__version__}<" in (ROOT / "Directory.Build.props").read_text()


def test_inspection_tells_the_truth():
    info = nd.__array_namespace_info__()
    assert info.devices() == nd.devices()
    assert info.devices()[0] == info.default_device() == nd.ones(1).device
    assert info.default_dtypes()["real floating"] == nd.asarray(1.0).dtype
    assert info.default_dtypes()["indexing"] == nd.argmax([1]).dtype
    assert list(info.dtypes(kind=("bool", "real floating"))) == ["bool", "float32", "float64"]
    assert len(info.dtypes()) == 11
    rank = info.capabilities()["max dimensions"]
    assert nd.asarray(np.ones((1,) * rank)).ndim == rank
    with pytest.raises(ValueError, match=str(rank)):
        nd.ones((1,) * (rank + 1))
