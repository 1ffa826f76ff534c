"""The examples that take derivatives, at a small size. Each step must be compiled."""

import runpy

import pytest

from support.processes import ROOT

pytestmark = pytest.mark.filterwarnings("error:NDNet runs this model op by op")


def example(name):
    return runpy.run_path(ROOT / "examples" / name)["main"]


def test_a_wgan_moves_its_samples_towards_the_data():
    main = example("wgan.py")
    assert main(steps=0) == (0, 0)
    assert main(steps=60)[0] > 0.05


def test_a_physics_informed_network_finds_the_solution(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert example("physics_informed.py")(steps=300) < 0.05
