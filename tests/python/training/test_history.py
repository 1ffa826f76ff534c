"""Plots of a history, and the packages that only some features need."""

import io

import matplotlib as mpl
import pytest
from matplotlib import pyplot

import ndnet as nd
from support.processes import run_python

HISTORY = nd.History({"loss": [3, 2, 1], r"_$\cost$": [1, 1, 2], "val_loss": [4, 3, 5]})


@pytest.fixture(autouse=True)
def no_windows():
    mpl.use("agg")
    yield
    pyplot.close("all")


def test_each_measure_has_a_panel_with_its_validation_curve():
    figure = HISTORY.plot()
    figure.savefig(io.BytesIO())
    loss, cost = figure.axes
    assert [loss.get_title(), cost.get_title()] == ["loss", r"_$\cost$"]
    assert {line.get_label(): line.get_xydata().tolist() for line in loss.lines} == {
        "training": [[1, 3], [2, 2], [3, 1]],
        "validation": [[1, 4], [2, 3], [3, 5]],
    }
    assert all(tick % 1 == 0 for tick in loss.get_xticks())
    assert cost.get_legend() is None


def test_measures_are_chosen_by_name():
    assert [panel.get_title() for panel in HISTORY.plot("loss").axes] == ["loss"]
    with pytest.raises(ValueError, match="no measure 'mae'"):
        HISTORY.plot("mae")
    with pytest.raises(ValueError, match="empty"):
        nd.History().plot()


def test_optional_packages_are_imported_on_use_and_a_missing_one_is_explained():
    imported, *messages = (
        run_python("""
        import sys, ndnet, ndnet.testing
        optional = {"sklearn", "matplotlib", "pandas", "scipy", "pytest", "tqdm"}
        print(optional & set(sys.modules))
        sys.modules.update(dict.fromkeys(optional))
        for use in (ndnet.History(loss=[1]).plot, lambda: __import__("ndnet.sklearn")):
            try:
                use()
            except ModuleNotFoundError as error:
                print(error)
        """)
        .output()
        .splitlines()
    )
    assert imported == "set()"
    for message, package in zip(messages, ["matplotlib", "scikit-learn"], strict=True):
        assert f"`pip install {package}`" in message
