"""The layout of the Python package that docs/architecture.md gives, and the width of the C#."""

import ast
import graphlib
import re
import sys

import pytest

import ndnet
from support.processes import ROOT

# The folders and modules at the top of the package. Each uses only its own tier and those before.
TIERS = [
    {"_runtime", "_pickle_names"},
    {"_bridge"},
    {"_arrays", "io", "linalg", "random"},
    {"nn"},
    {"_models", "optim"},
    {"_training", "distributed"},
    {"onnx", "sklearn", "testing", "text"},
    {"_cli", "__main__"},
]
# Beside NumPy and the standard library: each package, and who may import it.
OUTSIDE = {
    "NDNet": "_bridge testing",
    "System": "_runtime testing",
    "cffi": "_bridge",
    "clr_loader": "_runtime",
    "matplotlib": "_training",
    "mpi4py": "_training",
    "onnx": "onnx",
    "pythonnet": "_runtime",
    "sklearn": "sklearn",
    "tqdm": "_training",
}
COLUMNS = 140

FILES = {
    ".".join(file.relative_to(ROOT / "python").with_suffix("").parts): file
    for file in sorted((ROOT / "python/ndnet").rglob("*.py"))
}
FILES = {name.removesuffix(".__init__"): file for name, file in FILES.items()}
MODULES = [module for module in FILES if module != "ndnet"]


def part_of(module):
    return module.split(".")[1]


def tier_of(module):
    return next(index for index, tier in enumerate(TIERS) if part_of(module) in tier)


def parse(module):
    return ast.parse(FILES[module].read_text(encoding="utf-8"))


def imports(module, statements):
    """The dotted name of each thing that the statements import."""
    package = module if FILES[module].name == "__init__.py" else module.rpartition(".")[0]
    for node in statements:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = [package.rsplit(".", node.level - 1)[0]] if node.level else []
            source = ".".join([*start, *filter(None, [node.module])])
            yield from (f"{source}.{alias.name}" for alias in node.names)


def through_the_namespace(tree):
    """What code reaches as `nd.sum`, which no import shows."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") in ("nd", "ndnet"):
            yield f"ndnet.{node.attr}"


def home_of(name):
    """The module that a dotted name lies in; for one at the top level, the lowest that has it."""
    if name in FILES:
        return name
    parent, _, last = name.rpartition(".")
    if parent != "ndnet":
        return home_of(parent)
    having = (m for m in MODULES if getattr(sys.modules.get(m), last, m) is getattr(ndnet, last))
    return min(having, key=tier_of, default="ndnet")


def ours(names):
    return {home_of(name) for name in names if name.startswith("ndnet.")} - {"ndnet"}


def uses(module):
    tree = parse(module)
    return ours([*imports(module, ast.walk(tree)), *through_the_namespace(tree)])


def test_no_module_uses_a_later_tier():
    assert {part_of(module) for module in MODULES} == set().union(*TIERS)
    assert not [(m, used) for m in MODULES for used in uses(m) if tier_of(used) > tier_of(m)]


def test_every_way_to_use_a_module_is_found():
    assert uses("ndnet._cli") >= {"ndnet._cli.reports", "ndnet._models.files", "ndnet.onnx"}
    assert uses("ndnet.nn._layer") >= {
        "ndnet._arrays.ndarray",
        "ndnet._bridge.trees",
        "ndnet.nn._state",
    }


def test_imports_make_no_cycle():
    def statements(module):
        # In _arrays, even an import for the type checker counts.
        tree = parse(module)
        return ast.walk(tree) if part_of(module) == "_arrays" else tree.body

    graph = {module: ours(imports(module, statements(module))) for module in MODULES}
    assert set(graphlib.TopologicalSorter(graph).static_order()) == set(MODULES)


def test_each_outside_package_stays_where_it_belongs():
    free = {"ndnet", "numpy", *sys.stdlib_module_names}
    for module in MODULES:
        packages = {name.split(".")[0] for name in imports(module, ast.walk(parse(module)))}
        for package in packages - free:
            assert part_of(module) in OUTSIDE.get(package, "").split(), f"{module} uses {package}"


def test_the_references_owe_nothing_to_the_product():
    files = list((ROOT / "tests/python/support/reference").glob("*.py"))
    assert files
    for file in files:
        assert not re.search(r"(?m)^\s*(from|import) ndnet", file.read_text(encoding="utf-8")), file


@pytest.mark.parametrize("folder", ["src", "tests", "samples", "benchmarks"])
def test_csharp_lines_are_short_enough(folder):
    # dotnet format has no rule for this.
    files = list((ROOT / folder).rglob("*.cs"))
    assert files
    assert not [
        f"{file}:{number}"
        for file in files
        for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1)
        if len(line) > COLUMNS
    ]
