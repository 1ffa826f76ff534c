"""Starting .NET, joining it and leaving it. Each case needs a process of its own."""

import shutil
import sys

import pytest

from ndnet._runtime import locator
from support.assemblies import build, write_project
from support.processes import run_python

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and links")

PRELUDE = """
    import os, sys
    from pathlib import Path
    import ndnet as nd
    from ndnet._runtime import locator
    from ndnet import _runtime

    def compute():
        return nd.sqrt([2.25]).item()

    def refusal():
        try:
            compute()
        except RuntimeError as error:
            return str(error)
        sys.exit("there was no error")

    def load_coreclr():
        import pythonnet
        root, config = locator.find(locator.RUNTIME)[0], locator.LIBRARY / _runtime._CONFIG
        pythonnet.load("coreclr", dotnet_root=root, runtime_config=config)
"""
HIDE_DOTNET = """
    for name in [name for name in os.environ if name.startswith("DOTNET_ROOT")]:
        del os.environ[name]
    os.environ["PATH"] = ""
    sys.prefix = sys.base_prefix = os.getcwd()
    locator._usual_places = list
"""
WATCH_EXIT_HOOK = """
    import pythonnet
    pythonnet.unload = lambda: print("unloaded")
"""


def script(*parts, **options):
    return run_python(PRELUDE, *parts, **options).output()


def fake_runtime(root, version):
    folder = root / locator.RUNTIME.folder / version
    folder.mkdir(parents=True)
    (folder / locator.RUNTIME.marker).touch()
    return root


@pytest.fixture
def real_root():
    return locator.find(locator.RUNTIME)[0]


def test_importing_starts_nothing():
    assert script("import ndnet; print({'clr', 'pythonnet'} & set(sys.modules))") == "set()"


def test_start_loads_the_assemblies_and_leaves_the_environment_alone():
    assert script("""
        before = dict(os.environ)
        compute()
        assert dict(os.environ) == before
        from System import AppDomain
        names = (assembly.GetName().Name for assembly in AppDomain.CurrentDomain.GetAssemblies())
        print(*sorted(name for name in names if name.startswith("NDNet")))
    """).split() == ["NDNet.Core", "NDNet.Interop", "NDNet.Layers"]


def test_threads_that_race_start_one_runtime():
    printed = script("""
        import threading
        from concurrent.futures import ThreadPoolExecutor
        gate = threading.Barrier(8)

        def race(_):
            gate.wait()
            return compute()

        with ThreadPoolExecutor(8) as pool:
            results = list(pool.map(race, range(8)))
        print(results + [compute()])
    """)
    assert printed == str([1.5] * 9)


def test_pythonnets_choice_of_mono_is_overruled():
    assert script("print(compute())", env={"PYTHONNET_RUNTIME": "mono"}) == "1.5"


def test_missing_runtime_says_what_to_install_and_a_retry_works(real_root):
    retry = f"os.environ['DOTNET_ROOT'] = {str(real_root)!r}; print(compute())"
    message, result = script(HIDE_DOTNET, "print(refusal())", retry).splitlines()
    assert "needs the .NET 10 runtime or newer, and found none" in message
    assert "dotnet-runtime>=10" in message
    assert result == "1.5"


def test_old_runtime_is_named(tmp_path):
    old = fake_runtime(tmp_path, "8.0.11")
    message = script(HIDE_DOTNET, f"os.environ['DOTNET_ROOT'] = {str(old)!r}; print(refusal())")
    assert f"found only 8.0.11 in {old}" in message


def test_broken_runtime_is_named(tmp_path):
    broken = fake_runtime(tmp_path, "10.0.0")
    message = script(HIDE_DOTNET, f"os.environ['DOTNET_ROOT'] = {str(broken)!r}; print(refusal())")
    assert "could not load it" in message
    assert str(broken) in message


@pytest.mark.parametrize("version", ["8.0.11", "10.0.0"], ids=["old", "broken"])
def test_unusable_runtime_is_passed_over(tmp_path, real_root, version):
    places = [str(fake_runtime(tmp_path, version)), str(real_root)]
    assert script(HIDE_DOTNET, f"locator._usual_places = {places}.copy; print(compute())") == "1.5"


@posix_only
def test_conda_environment_need_not_be_activated(tmp_path, real_root):
    root = tmp_path / "lib" / "dotnet"
    root.parent.mkdir()
    root.symlink_to(real_root)
    assert script(HIDE_DOTNET, f"sys.prefix = {str(tmp_path)!r}; print(compute())") == "1.5"


@posix_only
def test_link_on_path_leads_to_the_runtime(tmp_path, real_root):
    (tmp_path / "dotnet").symlink_to(real_root / "dotnet")
    assert script(HIDE_DOTNET, f"os.environ['PATH'] = {str(tmp_path)!r}; print(compute())") == "1.5"


def test_bundled_runtime_comes_before_dotnet_root(tmp_path, monkeypatch):
    bundled = fake_runtime(tmp_path / "_lib" / "dotnet", "10.0.0")
    named = fake_runtime(tmp_path / "named", "10.0.5")
    monkeypatch.setattr(locator, "LIBRARY", bundled.parent)
    monkeypatch.setenv("DOTNET_ROOT", str(named))
    found = locator.find(locator.RUNTIME)
    assert found[0] == bundled
    assert named in found


@pytest.mark.parametrize(
    ("version", "accepted"),
    [
        ("9.0.11", False),
        ("10.0.0-rc.2.25502.107", False),
        ("10.0.0", True),
        ("11.0.0-preview.1", True),
        ("backup", False),
    ],
)
def test_versions_are_compared_as_numbers(tmp_path, monkeypatch, version, accepted):
    monkeypatch.setenv("DOTNET_ROOT", str(fake_runtime(tmp_path, version)))
    assert (tmp_path in locator.find(locator.RUNTIME)) == accepted


def test_empty_folder_of_an_uninstalled_runtime_is_ignored(tmp_path, monkeypatch):
    (tmp_path / locator.RUNTIME.folder / "10.0.1").mkdir(parents=True)
    monkeypatch.setenv("DOTNET_ROOT", str(tmp_path))
    assert tmp_path not in locator.find(locator.RUNTIME)


@pytest.mark.parametrize(
    ("damage", "expected"),
    [
        ("unlink()", "lacks NDNet.Layers.dll. In a checkout"),
        ("write_bytes(b'MZ')", "not a .NET assembly that this processor can run. Reinstall ndnet"),
    ],
)
def test_damaged_library_says_how_to_mend_it(tmp_path, damage, expected):
    library = shutil.copytree(locator.LIBRARY, tmp_path / "_lib")
    assert expected in script(f"""
        locator.LIBRARY = Path({str(library)!r})
        (locator.LIBRARY / "NDNet.Layers.dll").{damage}
        print(refusal())
    """)


def test_joins_a_running_runtime_and_leaves_its_exit_hook():
    printed = script(WATCH_EXIT_HOOK, "load_coreclr()", HIDE_DOTNET, "print(compute())")
    assert printed.split() == ["1.5", "unloaded"]


def test_refuses_to_join_an_old_runtime():
    message = script("load_coreclr()", "locator.MAJOR_VERSION = 99; print(refusal())")
    assert "needs .NET 99 or newer, but pythonnet is already set to .NET 1" in message


def test_refuses_to_start_on_mono():
    assert "already set to Mono" in script("""
        import pythonnet
        from types import SimpleNamespace
        pythonnet.set_runtime(SimpleNamespace(info=lambda: SimpleNamespace(kind="Mono")))
        print(refusal())
    """)


def test_exit_hook_is_not_registered():
    assert script(WATCH_EXIT_HOOK, "print(compute())") == "1.5"


def test_exit_with_daemon_threads_inside_dotnet():
    outcome = run_python(
        PRELUDE,
        """
        import threading, time
        compute()
        from System.Threading import Thread
        running = threading.Barrier(3)

        def stay_inside(milliseconds):
            running.wait()
            while True:
                compute()
                Thread.Sleep(milliseconds)

        for milliseconds in (0, 1_000_000):
            threading.Thread(target=stay_inside, args=(milliseconds,), daemon=True).start()
        running.wait()
        time.sleep(0.2)
        sys.exit(7)
        """,
    )
    assert (outcome.status, outcome.stderr) == (7, "")


def test_comma_decimal_locale_does_not_reach_dotnet():
    format_number = "compute(); import System; print(System.Convert.ToString(1.5))"
    assert script(format_number, env={"LC_ALL": "de_DE.UTF-8", "LANG": "de_DE.UTF-8"}) == "1.5"


def test_faulthandler_survives_exceptions_and_collections():
    printed = script(
        """
        import faulthandler, gc
        assert faulthandler.is_enabled()
        compute()
        import System
        try:
            System.Int32.Parse("one")
        except System.FormatException:
            System.GC.Collect()
            gc.collect()
            print(compute())
        """,
        env={"PYTHONFAULTHANDLER": "1"},
    )
    assert printed == "1.5"


@posix_only
def test_python_keeps_its_signal_handlers_whichever_thread_starts_dotnet():
    printed = script("""
        import ctypes, signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        handler = ctypes.pythonapi.PyOS_getsig
        handler.restype = ctypes.c_void_p
        numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT)
        before = list(map(handler, numbers))
        starter = threading.Thread(target=compute)
        starter.start()
        starter.join()
        assert list(map(handler, numbers)) == before
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            print(compute())
    """)
    assert printed == "1.5"


def test_users_assembly_gets_the_loaded_ndnet_and_not_the_copy_beside_it(tmp_path):
    code = """
        using NDNet;
        namespace Mine;
        public static class Probe
        {
            public static string Core() => System.Reflection.Assembly.Load("NDNet.Core").Location;

            public static NDarray Bump(NDarray<double> x)
            {
                x.AsSpan()[0] += 1;
                return x * 2.0;
            }
        }
    """
    reference = f'<Reference Include="{locator.LIBRARY / "NDNet.Core.dll"}" />'
    output = build(write_project(tmp_path / "Mine", code, reference=reference))
    assert (output / "NDNet.Core.dll").is_file()
    output = output.rename(tmp_path / "my ünïcode")
    printed = script(f"""
        os.chdir({str(output)!r})
        assembly = nd.load_assembly("Mine.dll")
        assert assembly == nd.load_assembly(Path("Mine.dll").absolute())
        from Mine import Probe
        import numpy as np
        x = np.array([1.0, 5.0])
        assert nd.from_clr(Probe.Bump(nd.asarray(x).clr)).tolist() == [4, 10]
        assert x.tolist() == [2, 5]
        print(Probe.Core())
    """)
    assert printed == str(locator.LIBRARY / "NDNet.Core.dll")


def test_assembly_built_for_a_newer_ndnet_is_refused(tmp_path):
    write_project(tmp_path / "NDNet.Core", "public class Future;", version="99.0.0")
    reference = '<ProjectReference Include="../NDNet.Core/NDNet.Core.csproj" />'
    project = write_project(tmp_path / "Mine", "public class Mine : Future;", reference=reference)
    built_against, clash = script(f"""
        for name in ["Mine.dll", "NDNet.Core.dll"]:
            try:
                nd.load_assembly(Path({str(build(project))!r}, name))
            except ValueError as error:
                print(error)
        assert compute() == 1.5
    """).splitlines()
    assert "was built against NDNet.Core 99.0.0.0" in built_against
    assert "Cannot load" in clash


def test_load_assembly_names_a_bad_file():
    printed = script("""
        Path("text.dll").write_text("not an assembly")
        Path("empty.dll").touch()
        for path in ["absent.dll", ".", "text.dll", "empty.dll"]:
            try:
                nd.load_assembly(path)
            except (FileNotFoundError, ValueError) as error:
                assert Path(path).resolve().name in str(error) and "\\n" not in str(error)
                print(type(error).__name__)
    """)
    assert printed.split() == ["FileNotFoundError"] * 2 + ["ValueError"] * 2
