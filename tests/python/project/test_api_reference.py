"""The reference is current and complete, so any change to what is public fails here first."""

import inspect
import re

import pytest

from tools.api import csharp_page, csharp_source, python_page, shipped

pytest.importorskip("onnx")
pytest.importorskip("sklearn")

# What the compiler writes for a record, and what every object has.
UNDECLARED = {
    "Deconstruct",
    "EqualityContract",
    "Equals",
    "Invoke",
    "GetHashCode",
    "PrintMembers",
    "ToString",
}


@pytest.mark.parametrize("page", [python_page, csharp_page])
def test_the_page_is_current(page):
    recorded = page.PATH.read_text(encoding="utf-8").splitlines()
    assert page.render().splitlines() == recorded, "If nothing is broken, run: python dev.py api"


@pytest.mark.parametrize("module", python_page.modules(), ids=lambda module: module.__name__)
def test_a_module_shows_only_what_it_exports(module):
    shown = {name for name in vars(module) if not name.startswith("_")}
    imported_on_demand = {"onnx", "sklearn", "testing", "text"}
    assert shown - imported_on_demand == {name for name in module.__all__ if name[0] != "_"}


def test_all_that_is_exported_has_a_docstring():
    exported = [getattr(module, n) for module in python_page.modules() for n in module.__all__]
    ours = [x for x in exported if inspect.isfunction(x) or inspect.isclass(x)]
    assert len(ours) > 250
    assert [x for x in ours if not x.__doc__] == []


@pytest.mark.parametrize(("project", "namespace"), shipped.PROJECTS.items())
def test_the_csharp_page_misses_nothing_that_the_compiler_sees(project, namespace):
    found = set()
    for name, type_ in csharp_source.public_types(project).items():
        # A primary constructor, or one that the compiler adds, and a record's parameters.
        implied = [type_.name, *re.findall(r"(\w+)[,)]", type_.signature)]
        found |= {name, *(f"{name}.{m}" for m in implied + [m.name for m in type_.members])}
    listed = set()
    for symbol in shipped.symbols(project):
        if not re.search(r"override |operator |\.op_|\.extension|<Clone>", symbol):
            path = re.search(rf"\b{namespace}\.([\w.<>]+)", symbol)[1]
            listed.add(re.sub(r"\.(get|set|init)$|(?<!^NDarray)<\w+>$", "", path))
    assert len(listed) > (200 if project in ("NDNet.Core", "NDNet.Layers") else 3)
    assert {path for path in listed - found if path.rpartition(".")[2] not in UNDECLARED} == set()
