"""The packages, as their users meet them. The job that they run is the one in their READMEs."""

import re
import shutil
import sys
import tarfile
import zipfile
from email import message_from_bytes
from functools import partial
from xml.etree import ElementTree

import numpy as np
import pytest
from packaging.metadata import Metadata
from packaging.tags import sys_tags
from packaging.utils import parse_wheel_filename

import ndnet as nd
from support.installs import CleanEnvironment, listed
from support.processes import ROOT, dotnet, run, run_python, run_together
from tools import distribution, runtime
from tools.sdk import Sdk

VERSION = re.search("<Version>(.+)</Version>", (ROOT / "Directory.Build.props").read_text())[1]
TAG = runtime.WHEEL_TAGS[runtime.this_platform()]
SDIST = f"ndnet-{VERSION}.tar.gz"
PORTABLE, PLATFORM = (f"ndnet-{VERSION}-py3-none-{tag}.whl" for tag in ("any", TAG))
NUGET = [f"NDNet.{name}.{VERSION}.nupkg" for name in ("Core", "Layers", "Gpu", "Onnx", "Text")]
CORE, LAYERS, _, ONNX, TEXT = NUGET
ASSEMBLIES = {
    "NDNet.Core",
    "NDNet.Gpu",
    "NDNet.Layers",
    "NDNet.Onnx",
    "NDNet.Text",
    "NDNet.Interop",
}
ASSEMBLIES |= {"Microsoft.ML.Tokenizers", "System.IO.Hashing", "System.Numerics.Tensors"}
ASSEMBLIES |= {"Google.Protobuf", "Microsoft.Extensions.AI.Abstractions"}

# The machine that runs the tests has .NET, so the search for it is kept inside the environment.
WITHOUT_DOTNET = """
import sys
from ndnet._runtime import locator
everywhere = locator._candidates
locator._candidates = lambda: [p for p in everywhere() if str(p).startswith(sys.prefix)]
"""
WHERE_IT_RAN = """
from System import AppDomain
for assembly in AppDomain.CurrentDomain.GetAssemblies():
    if assembly.GetName().Name in ("NDNet.Interop", "System.Private.CoreLib"):
        print(assembly.Location)
"""
NUGET_CONFIG = """<configuration>
  <packageSources>
    <clear /><add key="local" value="{local}" /><add key="cache" value="{cache}" />
  </packageSources>
  <packageSourceMapping>
    <packageSource key="local"><package pattern="NDNet.*" /></packageSource>
    <packageSource key="cache"><package pattern="*" /></packageSource>
  </packageSourceMapping>
</configuration>"""


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    distribution.build(sys.executable, Sdk.find(), distribution.choose_platforms([]), folder)
    return folder


@pytest.fixture(scope="module")
def installed(dist, tmp_path_factory):
    """An environment for each way to install. Three of them compile the C#, so all go at once."""
    home = tmp_path_factory.mktemp("installed")
    builder = listed("requires")

    def install(name, needs, *what):
        return partial(CleanEnvironment(home / name, *needs).install, *what)

    return run_together(
        {
            "wheel": install("wheel", [], dist / PORTABLE),
            "platform": install("platform", [], dist / PLATFORM),
            "sdist": install("sdist", builder, dist / SDIST),
            "git": install("git", builder, f"git+{commit_checkout(home / 'ndnet.git').as_uri()}"),
            "editable": install("editable", [*builder, "editables"], "-e", unpack(dist, home)),
        }
    )


def commit_checkout(repository):
    """Commits the files as they are now, and a stale assembly, to a repository of their own."""
    stale = repository.parent / "stale" / "python/ndnet/_lib/Stale.dll"
    stale.parent.mkdir(parents=True)
    stale.touch()
    run("git", "init", "--bare", repository).output()
    git = ("git", "--git-dir", repository, "-c", "user.name=test", "-c", "user.email=test@invalid")
    run(*git, "--work-tree", ROOT, "add", "--all", cwd=ROOT).output()
    run(*git, "--work-tree", ".", "add", "--force", stale, cwd=stale.parents[3]).output()
    run(*git, "--work-tree", ROOT, "commit", "--no-gpg-sign", "-m", "All", cwd=ROOT).output()
    return repository


def unpack(dist, folder):
    with tarfile.open(dist / SDIST) as archive:
        archive.extractall(folder, filter="data")
    return folder / f"ndnet-{VERSION}"


def contents(archive, pattern):
    """Returns the bytes of the members whose whole names match."""
    with zipfile.ZipFile(archive) as opened:
        names = [name for name in opened.namelist() if re.fullmatch(pattern, name)]
        return {name: opened.read(name) for name in names}


def member(archive, pattern):
    (data,) = contents(archive, pattern).values()
    return data


def example_in(readme):
    return re.search(r"(?s)```\w+\n(.*?)```", readme.decode())[1]


def run_main_job(environment, dist, folder, prelude="", env=None):
    """Checks that the job learns, and returns where the runtime and NDNet were loaded from."""
    y = np.arange(96) % 3
    x = np.random.default_rng(0).normal(0, 0.1, (96, 1, 28, 28)).astype(np.float32)
    x[np.arange(96), 0, 8 * y] += 1
    np.save(folder / "x.npy", x)
    np.save(folder / "y.npy", y)
    job = prelude + example_in(member(dist / PORTABLE, ".*/METADATA")) + WHERE_IT_RAN
    places = environment.run("python", "-c", job, cwd=folder, env=env).output().splitlines()[-2:]
    assert (nd.Predictor(nd.load(folder / "model.ndnet"))(x).argmax(1) == y).mean() > 0.9
    return places


def test_one_version_names_every_package(dist):
    assert {file.name for file in dist.iterdir()} == {SDIST, PORTABLE, PLATFORM, *NUGET}
    assert nd.__version__ == VERSION


def test_sdist_has_licences_and_no_binaries(dist):
    with tarfile.open(dist / SDIST) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    assert {"LICENSE", "NOTICE"} <= names
    assert not [name for name in names if name.endswith((".dll", ".pyc"))]


@pytest.mark.parametrize("wheel", [PORTABLE, PLATFORM])
def test_wheel_has_valid_metadata_and_the_notices_of_others(dist, wheel):
    described = Metadata.from_email(member(dist / wheel, ".*/METADATA"), validate=True)
    extras = {"onnx", "scikit-learn", "matplotlib", "mpi4py"}
    assert set(described.provides_extra) == extras
    for extra in extras:
        optional = [needed for needed in described.requires_dist if needed.marker]
        assert [r.name for r in optional if r.marker.evaluate({"extra": extra})] == [extra]
    assert not re.search(r"\]\((?!https://)", described.description), "Only whole URLs work there."
    assert described.license_files == ["LICENSE", "NOTICE"]
    notice = member(dist / wheel, ".*/licenses/NOTICE").decode()
    assert "Copyright (c) .NET Foundation" in notice
    assert "Copyright 2008 Google Inc." in notice
    assert all(name in notice for name in ASSEMBLIES if not name.startswith("NDNet"))
    assert b"xxHash" in member(dist / wheel, "ndnet/_lib/THIRD-PARTY-NOTICES.TXT")
    assert b"WordPiece" in member(dist / wheel, "ndnet/_lib/ML-THIRD-PARTY-NOTICES.TXT")


def test_every_package_comes_from_one_build_with_no_path_of_this_machine(dist):
    for package in NUGET:
        name = package.replace(f"{VERSION}.nupkg", "dll")
        (whole,) = {member(dist / file, f".*/{name}") for file in (PORTABLE, PLATFORM)}
        assert whole == (distribution.LIBRARY / name).read_bytes()
        stripped = member(dist / package, f".*/{name}")
        assert stripped == (distribution.STRIPPED / name).read_bytes()
        assert bytes(ROOT / "artifacts") not in whole + stripped


def test_platform_wheel_has_the_runtimes_licence_and_a_true_tag(dist):
    wheel = dist / PLATFORM
    assert parse_wheel_filename(PLATFORM)[3] <= set(sys_tags())
    header = message_from_bytes(member(wheel, ".*/WHEEL"))
    assert (header["Tag"], header["Root-Is-Purelib"]) == (f"py3-none-{TAG}", "false")
    assert b"MIT License" in member(wheel, "ndnet/_lib/dotnet/LICENSE.TXT")
    assert member(wheel, "ndnet/_lib/dotnet/THIRD-PARTY-NOTICES.TXT")
    if sys.platform == "linux":
        native = b"".join(contents(wheel, r".*\.so").values())
        newest = max(int(minor) for minor in re.findall(rb"\0GLIBC_2\.(\d+)", native))
        assert TAG.startswith(f"manylinux_2_{newest}_")
        assert b"liblttng-ust.so" not in native


@pytest.mark.parametrize("source", ["wheel", "sdist", "git"])
def test_main_job_runs_in_a_clean_environment(installed, dist, tmp_path, source):
    environment = installed[source]
    _, interop = run_main_job(environment, dist, tmp_path)
    assert interop == str(environment.library / "NDNet.Interop.dll")
    assert {file.stem for file in environment.library.glob("*.dll")} == ASSEMBLIES
    assert (environment.site / "ndnet" / "py.typed").is_file()
    assert environment.run("ndnet", "--version").output() == f"ndnet {VERSION}"


def test_main_job_runs_from_the_platform_wheel_with_no_dotnet(installed, dist, tmp_path):
    bare = {"PATH": "", "DOTNET_ROOT": None}
    environment = installed["platform"]
    core_library, _ = run_main_job(environment, dist, tmp_path, WITHOUT_DOTNET, bare)
    assert core_library.startswith(str(environment.library / "dotnet"))
    # It also comes before the machine's own.
    assert str(environment.library / "dotnet") in environment.run("ndnet", "info").output()

    info = WITHOUT_DOTNET + "from ndnet._cli import main; sys.exit(main(['info']))"
    outcome = installed["wheel"].run("python", "-c", info, env=bare)
    assert outcome.status == 1
    assert outcome.stdout.startswith(f"ndnet    {VERSION}")
    (line,) = outcome.stderr.splitlines()
    assert line.startswith("ndnet: NDNet needs the .NET 10 runtime or newer, and found none.")


def test_editable_install_builds_in_place(installed):
    environment = installed["editable"]
    script = "import ndnet as nd; assert nd.sqrt([2.25]).item() == 1.5" + WHERE_IT_RAN
    _, interop = environment.run("python", "-c", script).output().splitlines()
    library = environment.folder.parent / f"ndnet-{VERSION}/python/ndnet/_lib"
    assert interop == str(library / "NDNet.Interop.dll")


def test_only_export_needs_the_onnx_package(installed, tmp_path):
    nd.onnx.save(nd.nn.Dense(2, 3), tmp_path / "a.onnx", example=np.ones((1, 2), np.float32))
    convert = partial(installed["wheel"].run, "ndnet", "convert", cwd=tmp_path)
    assert convert("a.onnx", "a.ndnet").output() == "Wrote a.ndnet"
    outcome = convert("a.ndnet", "b.onnx")
    assert outcome.status == 1
    assert outcome.stderr.startswith("ndnet: ndnet.onnx.save needs the onnx package.")


def test_without_an_sdk_the_build_says_what_to_install(dist, tmp_path):
    sources = unpack(dist, tmp_path)
    outcome = run_python(
        f"""
        import os
        os.chdir({str(sources)!r})
        from hatchling.build import build_wheel
        from tools.sdk import locator
        locator._candidates = list
        build_wheel("dist")
        """,
        env={"PYTHONPATH": sources},
    )
    assert outcome.status == 1
    assert outcome.stderr.startswith("Cannot build the ndnet wheel. NDNet needs the .NET 10 SDK")
    assert "dotnet-sdk>=10" in outcome.stderr


@pytest.mark.parametrize("package", NUGET)
def test_nuget_package_has_docs_and_pins_core(dist, package):
    below = {CORE: [], ONNX: ["NDNet.Layers"], TEXT: ["NDNet.Layers"]}.get(package, ["NDNet.Core"])
    own = dict.fromkeys(below, f"[{VERSION}]")
    spec = ElementTree.fromstring(member(dist / package, r".*\.nuspec"))
    name = spec.findtext(".//{*}id")
    assert spec.findtext(".//{*}license") == "MIT"
    assert member(dist / package, spec.findtext(".//{*}readme")).startswith(b"# NDNet")
    assert set(contents(dist / package, "lib/.*")) == {
        f"lib/net10.0/{name}.{extension}" for extension in ("dll", "xml")
    }
    needed = {entry.get("id"): entry.get("version") for entry in spec.iterfind(".//{*}dependency")}
    assert set(needed) <= ASSEMBLIES
    assert {key: needed[key] for key in needed if key.startswith("NDNet")} == own


def test_the_packed_docs_are_those_of_the_public_types(dist):
    docs = ElementTree.fromstring(member(dist / CORE, r".*NDNet\.Core\.xml"))
    names = {entry.get("name") for entry in docs.iterfind(".//member")}
    assert {"T:NDNet.NDarray`1", "T:NDNet.ND.Random", "P:NDNet.Shape.Size"} <= names
    assert not [name for name in names if "NDNet.Kernels." in name.partition("(")[0]]


def test_core_and_layers_are_under_two_megabytes_even_unpacked(dist):
    files = [data for package in (CORE, LAYERS) for data in contents(dist / package, ".*").values()]
    assert sum(map(len, files)) < 2_000_000


def test_new_csharp_project_goes_on_with_the_main_job(installed, dist, tmp_path):
    run_main_job(installed["wheel"], dist, tmp_path)
    cache = dotnet("nuget", "locals", "global-packages", "--list").output().partition(": ")[2]
    (tmp_path / "nuget.config").write_text(NUGET_CONFIG.format(local=dist, cache=cache))
    shutil.copy(ROOT / "global.json", tmp_path)
    # A cache of its own, since NuGet would take an earlier build of this version from the user's.
    app = partial(dotnet, cwd=tmp_path, env={"NUGET_PACKAGES": tmp_path / ".packages"})
    app("new", "console", "--name", "App", "--output", ".", "--no-restore").output()
    app("add", "package", "NDNet.Layers", "--version", VERSION, "--no-restore").output()
    (tmp_path / "Program.cs").write_text(example_in(member(dist / LAYERS, "README.md")))

    assert app("run").output() == ""

    before, after = (nd.load(tmp_path / f"{name}.ndnet") for name in ("model", "tuned"))
    logits = nd.Predictor(before)(np.load(tmp_path / "x.npy"))
    assert np.load(tmp_path / "logits.npy").tobytes() == logits.tobytes()
    assert not np.array_equal(before.state_dict()["5.weight"], after.state_dict()["5.weight"])
