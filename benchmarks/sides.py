"""The processes in which each side of a comparison runs."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from suites import Suite

_HERE = Path(__file__).resolve().parent
# ONNX Runtime and NumPy have no such switch.
_AVX2 = {
    "DOTNET_EnableAVX512": "0",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
}
_STARTS = {
    "ndnet": "import sys, numpy, ndnet as nd\n"
    "nd.Predictor(nd.load(sys.argv[1] + '.ndnet'))(numpy.load(sys.argv[1] + '.npy'))",
    "torch": "import torch",
}


class Bench:
    """What all sides share: a folder for the saved models, and the limits on the processor."""

    def __init__(self, folder: Path, threads: int, avx2: bool) -> None:
        self.folder, self.threads = folder, threads
        limits = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "NDNET_THREADS")
        self.variables = os.environ | dict.fromkeys(limits, str(threads)) | (_AVX2 if avx2 else {})
        # An installed package has its bytecode, so a checkout must be let write its own.
        self.variables.pop("PYTHONDONTWRITEBYTECODE", None)
        self._program = _HERE.parent / "artifacts/benchmarks/worker/NDNet.Benchmarks.dll"
        self._built_for: str | None = None

    def prepare(self, suite: Suite, names: list[str]) -> None:
        missing = [name for name in names if not (self.folder / f"{name}.ndnet").exists()]
        if suite.task in {"predict", "start"} and missing:
            subprocess.run([sys.executable, _HERE / "models.py", self.folder, *missing], check=True)
        needs_minilm = suite.task in {"minilm", "cold", "narrow"}
        if needs_minilm and not (self.folder / "minilm.ndnet").exists():
            subprocess.run([sys.executable, _HERE / "minilm.py", self.folder], check=True)
        if model := {"open": "minilm", "silero": "silero"}.get(suite.task):
            subprocess.run([sys.executable, _HERE / "published.py", self.folder, model], check=True)
        if suite.task == "bert":
            subprocess.run([sys.executable, _HERE / "bert.py", self.folder], check=True)
        if suite.task == "generate" and not (self.folder / "llama-float32.ndnet").exists():
            subprocess.run([sys.executable, _HERE / "llama.py", self.folder], check=True)
        peers = "LlamaCpp" if suite.task == "generate" else "OnnxRuntime"
        if "cs-" in suite.ours and self._built_for != peers:
            self._built_for = peers
            build = ["build", "-c", "Release", "-v", "quiet", f"-p:Peers={peers}"]
            command: list[Any] = ["dotnet", *build, _HERE / "dotnet", "-o", self._program.parent]
            subprocess.run(command, check=True, stdout=sys.stderr)

    def side(self, name: str) -> Side:
        is_fresh = name.startswith("fresh-")
        return Fresh(self, name.removeprefix("fresh-")) if is_fresh else self.worker(name)

    def worker(self, name: str) -> Worker:
        if name.startswith("cs-"):
            return Worker(self, ["dotnet", self._program, "worker", name.removeprefix("cs-")])
        return Worker(self, [sys.executable, _HERE / "worker.py", name])


class Worker:
    """A process that stays for all rounds, and answers each line of JSON with another."""

    def __init__(self, bench: Bench, command: list[Any]) -> None:
        self._process = subprocess.Popen(
            [*command, str(bench.threads), sys.prefix],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=bench.variables,
            cwd=bench.folder,
        )
        self.title: str = self._answer()

    def measure(self, suite: Suite, names: list[str]) -> list[float]:
        print(json.dumps([suite.task, suite.seconds, names]), file=self._process.stdin, flush=True)
        return list(self._answer())

    def close(self) -> None:
        self._process.communicate()

    def _answer(self) -> Any:
        line = self._process.stdout.readline() if self._process.stdout else ""
        if not line:
            sys.exit("A benchmark worker failed.")
        return json.loads(line)


class Fresh:
    """A new process for each case."""

    def __init__(self, bench: Bench, library: str) -> None:
        self._bench, self._library, self.title = bench, library, library

    def measure(self, suite: Suite, names: list[str]) -> list[float]:
        return [self._start(n) if suite.task == "start" else self._ask(suite, n) for n in names]

    def close(self) -> None:
        pass

    def _ask(self, suite: Suite, name: str) -> float:
        worker = self._bench.worker(self._library)
        self.title, [answer] = worker.title, worker.measure(suite, [name])
        worker.close()
        return answer

    def _start(self, name: str) -> float:
        """The time until the script's last line has run, so that exiting does not count."""
        script = _STARTS[self._library] + "\nimport time; print(time.time())"
        command = [sys.executable, "-c", script, str(self._bench.folder / name)]
        start = time.time()
        return float(subprocess.check_output(command, env=self._bench.variables)) - start


Side = Worker | Fresh
