"""A C# span into NumPy's memory keeps it until the call from Python returns, and no longer."""

import pytest

from ndnet._runtime import locator
from support.assemblies import build, write_project
from support.processes import run_python

CODE = """
    using System;
    using System.Runtime.CompilerServices;
    using NDNet;
    namespace Mine;
    public sealed class Reader(Func<NDarray> fetch, Action meanwhile) : NDNet.Layers.Layer
    {
        public double Read()
        {
            ReadOnlySpan<double> span = Take();
            meanwhile();
            return span[0];
        }

        protected override NDarray Compute(NDarray x) => x * Read();

        [MethodImpl(MethodImplOptions.NoInlining)]
        private ReadOnlySpan<double> Take() => fetch().As<double>().AsReadOnlySpan();
    }
"""

# The reader gets an array that nothing else holds, and then Python calls NDNet and collects.
PRELUDE = """
    import gc, weakref
    import numpy as np
    import ndnet as nd
    from ndnet import nn
    nd.load_assembly({assembly!r})
    import Mine, NDNet, System

    arrays, seen = [], []

    def fetch():
        array = np.full(1000, 7.0)
        arrays.append(weakref.ref(array))
        return nd.asarray(array).clr

    def is_alive():
        for _ in range(3):
            nd.ones(1)
            gc.collect()
        return arrays[-1]() is not None

    reader = Mine.Reader(
        System.Func[NDNet.NDarray](fetch), System.Action(lambda: seen.append(is_alive()))
    )

    class Outer(nn.Layer):
        def forward(self, x):
            return x * reader.Read()
"""

CALLS = {
    "through pythonnet": "reader.Read()",
    "through the bridge": "nd.from_clr(reader)(nd.ones(1)).item()",
    "through pythonnet, inside the bridge": "Outer()(nd.ones(1)).item()",
}


@pytest.fixture(scope="module")
def assembly(tmp_path_factory):
    libraries = [locator.LIBRARY / f"NDNet.{name}.dll" for name in ("Core", "Layers")]
    reference = "".join(f'<Reference Include="{library}" />' for library in libraries)
    project = write_project(tmp_path_factory.mktemp("spans") / "Mine", CODE, reference=reference)
    return str(build(project) / "Mine.dll")


@pytest.mark.parametrize("way", CALLS)
def test_memory_outlives_callbacks_and_is_freed_after_the_call(assembly, way):
    script = f"print({CALLS[way]}, seen, is_alive())"
    assert run_python(PRELUDE.format(assembly=assembly), script).output() == "7.0 [True] False"
