"""A small table with every kind of column, and holes. A fixture holds these rows."""

import numpy as np
import pandas as pd

import ndnet as nd
from ndnet import nn

HOUSES = pd.DataFrame(
    {
        "area": [52.5, np.nan, 1200.25, 75, 98, 61],
        "city": ["Oslo", "Lima", None, "Málaga", "Oslo", "Lima"],
        "rooms": pd.array([2, 3, None, 1, 4, 2], "Int64"),
        "garden": [True, False, False, True, False, True],
        "zone": pd.Categorical([1, 20, 1, None, 20, 20]),
    }
)
PRICES = np.float32([[1], [0.5], [3], [-1], [2], [0]])


def regressor(table=HOUSES):
    nd.seed(0)
    encoder = nn.TableEncoder(table)
    return nn.Sequential(
        encoder, nn.Dense(encoder.out_features, 8, activation="tanh"), nn.Dense(8, 1)
    )
