"""A model of a table on a device, against the same on the CPU."""

import numpy as np

import ndnet as nd
from ndnet import nn, optim
from support.houses import HOUSES, PRICES, regressor
from support.tables.checks import assert_close


def test_it_trains_and_predicts(device):
    predictions = []
    for where in ("cpu", device):
        model = regressor()
        trainer = nd.Trainer(
            model, nn.mse_loss, optim.SGD(model.parameters(), lr=0.1), device=where
        )
        trainer.fit(HOUSES, PRICES, epochs=3, progress=False)
        predictions.append(nd.Predictor(model, device=where)(HOUSES))
    assert_close(predictions[1], predictions[0], np.float32)
    assert np.abs(predictions[1] - nd.Predictor(regressor())(HOUSES)).max() > 0.1
