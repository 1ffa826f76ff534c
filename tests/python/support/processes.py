"""Runs programs: dotnet, and Python scripts that need a process of their own."""

import os
import signal
import subprocess
import sys
import tempfile
import textwrap
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tools.sdk import SOLUTION_IS_BUILT, Sdk

ROOT = Path(__file__).resolve().parents[3]
# Only a hang takes this long.
TIMEOUT_SECONDS = 300

# The pytest-xdist group of the tests that use dotnet. Two builds must not meet in artifacts/.
BUILDERS = "dotnet"


@dataclass(frozen=True)
class Outcome:
    """How a process ended."""

    status: int
    stdout: str
    stderr: str

    def output(self):
        """Returns what the process printed, stripped, and fails the test if the process failed."""
        assert self.status == 0, f"status {self.status}\n{self.stdout}\n{self.stderr}"
        return self.stdout.strip()


def run(*command, env=None, cwd=None):
    """Runs a program. `env` is laid over this process's variables, and None removes one."""
    merged = {**os.environ, "PYTHONIOENCODING": "utf-8", **(env or {})}
    with subprocess.Popen(
        [str(word) for word in command],
        cwd=cwd,
        env={name: str(value) for name, value in merged.items() if value is not None},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            stdout, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
        except BaseException:
            _kill_with_children(process)
            raise
    return Outcome(process.returncode, stdout, stderr)


def run_python(*parts, env=None, python=sys.executable):
    """Runs the parts, each dedented, as one script in an empty folder, with the checkout's ndnet.

    The script is a file, so multiprocessing's `spawn` can import it.
    """
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "script.py")
        script.write_text("\n".join(textwrap.dedent(part) for part in parts), encoding="utf-8")
        return run(python, script, cwd=folder, env={"PYTHONPATH": ROOT / "python", **(env or {})})


def dotnet(*arguments, env=None, cwd=ROOT):
    """Runs the SDK's dotnet command."""
    if "PYTEST_XDIST_WORKER" in os.environ:
        test = os.environ.get("PYTEST_CURRENT_TEST", "")
        assert f"@{BUILDERS} " in test, "A test file that uses dotnet must import it from here."
    sdk = Sdk.find()
    return run(sdk.program, *arguments, env={**sdk.variables(os.environ), **(env or {})}, cwd=cwd)


def built(project, name=None):
    """Returns the assembly of one of the solution's projects, up to date."""
    if SOLUTION_IS_BUILT not in os.environ:
        dotnet("build", ROOT / project, "-c", "Release", "-v", "quiet").output()
    name = name or Path(project).name
    return ROOT / "artifacts/bin" / name / "release" / f"{name}.dll"


def native(sample, folder):
    """Publishes a sample as one executable, and leaves it alone in the folder."""
    # Warnings are errors here, and the first switch keeps those of libraries from being folded.
    switches = ("-p:TrimmerSingleWarn=false", "-p:NativeDebugSymbols=false")
    publish = ("publish", ROOT / "samples" / sample, *switches, "-o", folder / "published")
    assert "warning" not in dotnet(*publish).output()
    name = f"{sample}.exe" if sys.platform == "win32" else sample
    return (folder / "published" / name).rename(folder / name)


def run_together(jobs):
    """Calls a dict of functions all at once, and returns their results under the same keys."""
    with ThreadPoolExecutor(len(jobs)) as pool:
        futures = {name: pool.submit(job) for name, job in jobs.items()}
    return {name: future.result() for name, future in futures.items()}


def _kill_with_children(process):
    if sys.platform == "win32":
        process.kill()
    else:
        os.killpg(process.pid, signal.SIGKILL)
