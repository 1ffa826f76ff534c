"""What the C# compiler tells a user of the library."""

import re

from ndnet._runtime import locator
from support.assemblies import write_project
from support.processes import run

LINES = {
    "ND.Mean(a == b)": "warning NDNET001.*ND.Equal",
    "typed != b": "warning NDNET001.*ND.NotEqual",
    "a == 0": "error CS0619.*ND.Equal",
    "0.5f != typed": "error CS0619.*ND.NotEqual",
    "maybe == null ? 0 : maybe.Rank": None,
    "null != maybe && maybe.Rank > 0": None,
    "typed != null": None,
    "ReferenceEquals(a, b)": None,
}


def test_comparing_arrays_by_reference_warns_but_a_test_for_null_does_not(tmp_path):
    parameters = "NDarray a, NDarray b, NDarray<float> typed, NDarray? maybe"
    methods = [f"object F{at}({parameters}) => {line};" for at, line in enumerate(LINES)]
    code = "\n".join(["#nullable enable", "using NDNet; class C {", *methods, "}"])
    reference = f'<Reference Include="{locator.LIBRARY / "NDNet.Core.dll"}" />'
    project = write_project(tmp_path / "User", code, reference=reference)
    dotnet = locator.find(locator.SDK)[0] / "dotnet"
    printed = run(dotnet, "build", "--disable-build-servers", cwd=project).stdout
    for number, (line, expected) in enumerate(LINES.items(), 3):
        found = re.search(rf"Code\.cs\({number},\d+\): (.*)", printed)
        assert re.match(expected, found[1]) if expected else found is None, line
