"""tools/Strip rewrites the NuGet packages' assemblies, so xUnit's tests run on those too."""

import re
import shutil

from support.processes import built, dotnet

# Those of messages, records, accessors, files and plans.
# The others would add minutes, or reflect on internals.
CLASSES = [
    *("ErrorTests", "ErrorNameTests", "KnownCaseTests", "RecordTests", "AccessorTests"),
    *("FixtureTests", "ModelFileTests", "NpyTests", "NpzTests", "SafetensorsTests"),
    *("AutogradTests", "PlanCacheTests", "PredictorTests", "SettingsTests", "TokenizerTests"),
]


def test_xunit_passes_on_the_stripped_assemblies(tmp_path):
    tests = built("tests/dotnet", "NDNet.Tests")
    shutil.copytree(tests.parent, tmp_path, dirs_exist_ok=True)
    # The tests use internals, so they are stripped together with the packages that they refer to.
    names = sorted(file.stem for file in tests.parent.glob("NDNet.*.dll"))
    dotnet(built("tools/Strip"), tests.parent, tmp_path, *names).output()
    message = "is out of bounds".encode("utf-16-le")
    assert message in (tests.parent / "NDNet.Core.dll").read_bytes()
    assert message not in (tmp_path / "NDNet.Core.dll").read_bytes()

    chosen = "|".join(f"FullyQualifiedName~.{name}." for name in CLASSES)
    verbose = ("--logger", "console;verbosity=normal")
    report = dotnet("test", tmp_path / tests.name, "--filter", chosen, *verbose).output()
    assert set(re.findall(r"Passed NDNet\.[\w.]*?(\w+)\.\w+[( ]", report)) == set(CLASSES)
