"""Loaded models whose shapes and branches depend on data, on a device."""

import warnings

import numpy as np
import pytest

import ndnet as nd
from support.dynamic_models import CASES

PLANNED = ("two_rates", "given_shape", "by_lengths", "scan")


@pytest.mark.parametrize("name", CASES)
def test_a_predictor_runs_its_stages_there(name, device, tmp_path):
    case = CASES[name]
    model = case.load(tmp_path)
    predictor = nd.Predictor(model, device=device)
    with warnings.catch_warnings():
        action = "error" if name in PLANNED else "ignore"
        warnings.filterwarnings(action, "NDNet runs the end of this model op by op")
        for arrays in case.inputs[:3] * 2:
            np.testing.assert_allclose(predictor(*arrays), model(*arrays), rtol=1e-4, atol=1e-5)
