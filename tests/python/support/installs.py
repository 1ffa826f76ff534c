"""Python environments that hold only what a package asks for, made with no package index."""

import re
import sys
import sysconfig
import venv
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

from support.processes import ROOT, run

PYPROJECT = (ROOT / "pyproject.toml").read_text(encoding="utf-8")


def listed(key):
    """Returns a list of requirements in pyproject.toml."""
    return re.findall(r'"(.+?)"', re.search(rf"(?ms)^{key} = \[(.*?)\]$", PYPROJECT)[1])


class CleanEnvironment:
    """A venv that cannot see the checkout. NDNet's dependencies and `more` are linked into it."""

    def __init__(self, folder, *more):
        self.folder = folder
        venv.create(folder, symlinks=sys.platform != "win32")
        scheme = "nt" if sys.platform == "win32" else "posix_prefix"
        paths = sysconfig.get_paths(scheme, vars={"base": folder, "platbase": folder})
        self.site, self.scripts = Path(paths["purelib"]), Path(paths["scripts"])
        self.library = self.site / "ndnet" / "_lib"
        self._link([*listed("dependencies"), *more])

    def install(self, *what):
        """Installs with pip, which also checks that the declared dependencies are met."""
        pip = (sys.executable, "-m", "pip", "--python", self.scripts / "python", "install")
        offline = ("--no-index", "--no-cache-dir", "--disable-pip-version-check")
        run(*pip, *offline, "--no-build-isolation", *what, env={"PYTHONPATH": None}).output()
        return self

    def run(self, program, *arguments, cwd=None, env=None):
        env = {"PYTHONPATH": None, **(env or {})}
        return run(self.scripts / program, *arguments, cwd=cwd or self.folder, env=env)

    def _link(self, requirements):
        for requirement in map(Requirement, requirements):
            if requirement.marker and not requirement.marker.evaluate({"extra": ""}):
                continue
            package = metadata.distribution(requirement.name)
            for name in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
                if not (self.site / name).is_symlink():
                    (self.site / name).symlink_to(package.locate_file(name))
            self._link(package.requires or [])
