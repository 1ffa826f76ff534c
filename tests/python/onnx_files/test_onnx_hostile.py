"""Hostile files end quickly, in a model or a ValueError, with a small heap and a small stack."""

import json
import re
import time

import numpy as np
import pytest

import ndnet as nd
from onnx_files.test_onnx_import import FORMS, network
from support import hostile_onnx as hostile
from support.onnx_graphs import floats, ints, model_of, node
from support.processes import run_python

MAX_SECONDS = 10
OPEN_ALL = """
    import json, pathlib, threading, time, warnings
    import ndnet as nd, ndnet.onnx

    def open_all():
        for path in pathlib.Path(FOLDER).iterdir():
            start, outcome = time.thread_time(), "loads"
            try:
                nd.onnx.load(path)
            except Exception as error:
                outcome = f"{type(error).__name__}: {error}"
            print(json.dumps([path.name, outcome, time.thread_time() - start]), flush=True)

    warnings.simplefilter("ignore")
    threading.stack_size(1 << 20)
    threading.Thread(target=open_all).start()
"""

RESHAPE = node("Reshape", ["x", "v"], ["y"])
ADD = node("Add", ["x", "v"], ["y"])
LONG_NAMES = [node("Neg", ["a"], ["c" * 10**6]), node("Neg", ["c" * 10**6], ["b"])]
FILES = {
    "nested graphs": (hostile.nested_bytes(5000), "nest more than 32 deep"),
    "nested groups": (b"\x13" * 10**6, "not an ONNX model"),
    "many empty nodes": (b"\x3a\x80\x80\x80\x02" + b"\x0a\x00" * 2**21, "not an ONNX model"),
    "nested branches": (hostile.branches(30), "loads"),
    "recursion": (hostile.functions(1, 2, recursive=True), "a function calls itself"),
    "nested calls": (hostile.functions(1000, 1), "nest more than 32 deep"),
    "function bomb": (hostile.functions(30, 4), "once its functions are written out"),
    "bomb of names": (hostile.functions(8, 4, LONG_NAMES), "once its functions are written out"),
    "vast sparse tensor": (hostile.sparse(2**20, 2**20), "sparse tensors would take more"),
    "large sparse tensor": (hostile.sparse(2**14, 2**14), "does not fit in memory"),
    "vast input": (hostile.chain(1, inputs={"x": [2**31 - 1] * 2}), "too large|Cannot allocate"),
    "long sum of constants": (
        hostile.chain(20_000, "Add", "k", "k", ADD, {"k": np.float32(1)}),
        "loads",
    ),
    "long sum of weights": (hostile.chain(20_000, "Add", "k", "k", ADD, {"k": floats(2)}), "loads"),
    "long formula": (hostile.chain(20_000, "Max", "s", "k", RESHAPE, {"k": ints(1, 2)}), "loads"),
    "long quotient": (hostile.chain(20_000, "Div", "s", "s", RESHAPE), "loads"),
    "repeated squares": (hostile.chain(200, "Mul", "s", None, RESHAPE), "loads"),
    "doubled arrays": (hostile.chain(200, "Concat", "s", None, RESHAPE, axis=0), "too long"),
}


def outcomes(folder, files):
    for name, file in files.items():
        (folder / name).write_bytes(file if isinstance(file, bytes) else file.SerializeToString())
    limit = {"DOTNET_GCHeapHardLimit": f"{512 << 20:x}"}
    lines = run_python(f"FOLDER = {str(folder)!r}", OPEN_ALL, env=limit).output().splitlines()
    results = {name: rest for name, *rest in map(json.loads, lines)}
    assert results.keys() == files.keys()
    assert {name: seconds for name, (_, seconds) in results.items() if seconds > MAX_SECONDS} == {}
    found = {name: outcome for name, (outcome, _) in results.items()}
    assert {n: text for n, text in found.items() if not re.match("loads|ValueError", text)} == {}
    return found


def test_files_that_ask_for_much(tmp_path):
    found = outcomes(tmp_path, {name: file for name, (file, _) in FILES.items()})
    assert {n: text for n, text in found.items() if not re.search(FILES[n][1], text)} == {}


def test_seeded_mutations(tmp_path):
    others = {"network": network(), "calls": hostile.functions(2, 2), "if": hostile.branches(2)}
    files = {
        f"{seed}-{index}": file
        for seed, proto in enumerate((FORMS | others).values())
        for index, file in enumerate(hostile.mutations(proto, 40, seed))
    }
    loaded = list(outcomes(tmp_path, files).values()).count("loads")
    assert 0.05 < loaded / len(files) < 0.7


def blocks(count):
    """Named layers with weights, and with arithmetic on shapes."""
    nodes, tensors = [], {}
    for i in range(count):
        x, scope = f"x{i}", f"/blocks.{i}"
        tensors[f"blocks.{i}.weight"] = floats(2, 2, seed=i)
        nodes += [
            node("MatMul", [x, f"blocks.{i}.weight"], [f"a{i}"], f"{scope}/MatMul"),
            node("Shape", [f"a{i}"], [f"s{i}"], f"{scope}/Shape"),
            node("Reshape", [x, f"s{i}"], [f"b{i}"], f"{scope}/Reshape"),
            node("Add", [f"a{i}", f"b{i}"], [f"x{i + 1}"], f"{scope}/Add"),
        ]
    return model_of(nodes, {"x0": ["n", 2]}, tensors, [f"x{count}"])


@pytest.mark.parametrize("make", [blocks, lambda count: hostile.chain(4 * count)])
def test_time_is_linear_in_the_number_of_nodes(make):
    def seconds(proto):
        start = time.thread_time()
        nd.onnx.load(proto)
        return time.thread_time() - start

    small, large = (min(map(seconds, [make(count)] * 3)) for count in (500, 5000))
    assert large < 25 * small
