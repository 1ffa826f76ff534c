"""The manual's snippets run and print what they say, and its links lead somewhere."""

import re
from fnmatch import fnmatch

import pytest

import ndnet as nd
from ndnet._runtime import locator
from support import manual, manual_givens
from support.processes import ROOT, dotnet

# A reader can paste these as they are, so they get no givens.
GUIDES = ("README.md", "docs/python.md", "docs/csharp.md", "docs/pytorch.md")
NOT_RUN_HERE = {
    "*/README.md": "test_install.py runs them from the built packages",
    "docs/distributed.md": "test_distributed.py runs it under mpiexec",
    "docs/architecture.md": "all but one of its snippets are parts of the library's own source",
    "docs/api*.md": "they list signatures",
}
RUN = [
    page
    for page in manual.PAGES
    if not any(fnmatch(page, pattern) for pattern in NOT_RUN_HERE)
    and (manual.snippets(page, "python") or manual.snippets(page, "csharp"))
]
# The C# in testing.md is whole files of tests/CrossLanguage, as test_testing.py checks.
CSHARP = [page for page in RUN if manual.snippets(page, "csharp") and page != "docs/testing.md"]

# As `dotnet new console` sets it up. Two snippets of a page may have the same using directive.
PROJECT = """<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <OutputType>Exe</OutputType>
    <TargetFramework>net10.0</TargetFramework>
    <ImplicitUsings>enable</ImplicitUsings>
    <Nullable>enable</Nullable>
    <TreatWarningsAsErrors>true</TreatWarningsAsErrors>
    <NoWarn>CS0105</NoWarn>
    <RunAnalyzers>false</RunAnalyzers>
    <UseAppHost>false</UseAppHost>
    <InvariantGlobalization>true</InvariantGlobalization>
  </PropertyGroup>
  <ItemGroup>
    <Reference Include="{library}/*.dll" Exclude="{library}/NDNet.Interop.dll" />
  </ItemGroup>
</Project>"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """Builds all pages' C# at once, against the assemblies that Python uses. It takes a page."""
    folder = tmp_path_factory.mktemp("manual")
    cases = ""
    for number, page in enumerate(CSHARP):
        givens = (manual_givens.CSHARP_USINGS, manual_givens.csharp(page))
        source = manual.csharp_file(
            page, f"Page{number}", *(("", "") if page in GUIDES else givens)
        )
        (folder / f"Page{number}.cs").write_text(source, encoding="utf-8")
        cases += f'case "{page}": await Page{number}.Page.Run(); return 0;\n'
    (folder / "Program.cs").write_text(f"switch (args[0]) {{ {cases} default: return 2; }}")
    (folder / "Manual.csproj").write_text(PROJECT.format(library=locator.LIBRARY), encoding="utf-8")
    dotnet("build", folder, "-v", "quiet", "-o", folder / "built").output()
    return folder / "built/Manual.dll"


def assert_printed(output, page, language):
    lines = iter(output.splitlines())
    for promised in manual.promised_output(page, language):
        assert promised in lines, f"{page} promises {promised!r}, but printed:\n{output}"


@pytest.mark.parametrize("page", RUN)
def test_snippets_run_in_order(page, request, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    nd.seed(0)
    names = {"__name__": "snippets", **({} if page in GUIDES else manual_givens.python(page))}
    for snippet in manual.snippets(page, "python"):
        exec(snippet.python(), names)
    assert_printed(capsys.readouterr().out, page, "python")

    if page in CSHARP:
        output = dotnet(request.getfixturevalue("program"), page, cwd=tmp_path).output()
        assert_printed(output, page, "csharp")


def test_the_architecture_pages_example_of_views_runs(capsys):
    page = "docs/architecture.md"
    (example,) = [part for part in manual.snippets(page, "python") if "import ndnet" in part.code]
    exec(example.python(), {})
    assert_printed(capsys.readouterr().out, page, "python")


@pytest.mark.parametrize("page", GUIDES)
def test_a_guide_is_run_and_promises_output(page):
    assert page in CSHARP
    assert manual.promised_output(page, "python") + manual.promised_output(page, "csharp")


@pytest.mark.parametrize("page", manual.PAGES)
def test_links_and_anchors_resolve(page):
    broken = [
        f"{file}#{anchor}"
        for file, anchor in manual.links(page)
        if not file.exists() or (anchor and anchor not in manual.anchors(file))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    listed = {file for file, _ in manual.links("README.md")}
    assert [file.name for file in (ROOT / "docs").glob("*.md") if file not in listed] == []


def test_troubleshooting_quotes_messages_that_exist():
    section = manual.text("docs/troubleshooting.md").partition("## Messages")[2]
    quoted = re.findall(r"^\| `([^`]+)` \|", section.partition("\n## ")[0], re.MULTILINE)
    files = [*(ROOT / "src").rglob("*.cs"), *(ROOT / "python/ndnet").rglob("*.py")]
    source = "".join(file.read_text(encoding="utf-8") for file in files)
    assert quoted
    assert [message for message in quoted if message not in source] == []
