"""Trains on a pandas table with categories and holes, and saves one file that takes rows by name.

An application then needs no preprocessing code. This prints the same prices from C#:

    dotnet run --project samples/ScoreTable -c Release -- prices.ndnet houses.csv

`ndnet.sklearn.NDNetRegressor` trains and saves such a model in two lines.
"""

import numpy as np
import pandas as pd

import ndnet as nd
from ndnet import nn, optim

RATES = {"Lima": 2000, "Málaga": 3500, "Oslo": 6000, "Pune": 1500}


class Prices(nn.Layer):
    def __init__(self, houses: pd.DataFrame, prices: pd.Series) -> None:
        self.encoder = nn.TableEncoder(houses)
        self.net = nn.Sequential(
            nn.Dense(self.encoder.out_features, 64), nn.ReLU(), nn.Dense(64, 1)
        )
        self.mean, self.std = nn.Buffer(prices.mean()), nn.Buffer(prices.std())

    def forward(self, houses: nd.NDarray) -> nd.NDarray:
        scaled: nd.NDarray = self.net(self.encoder(houses))[:, 0]
        return scaled * self.std + self.mean


def made_up(rows: int) -> tuple[pd.DataFrame, pd.Series]:
    random = np.random.default_rng(0)
    houses = pd.DataFrame(
        {
            "area": random.uniform(30, 300, rows).round(1),
            "year built": pd.array(random.integers(1900, 2020, rows), "Int64"),
            "garden": random.random(rows) < 0.4,
            "city": pd.Categorical(random.choice(list(RATES), rows)),
            "heating": random.choice(["gas", "heat pump", "wood"], rows),
        }
    )
    rate = houses.city.map(RATES).astype(float) + 10 * (houses["year built"] - 1900)
    prices = rate * houses.area + 30_000 * houses.garden + 20_000 * (houses.heating == "heat pump")
    for column in ("year built", "heating"):
        houses.loc[random.random(rows) < 0.1, column] = None
    return houses, prices.astype(float)


def main() -> float:
    houses, prices = made_up(2000)
    train, test = slice(1600), slice(1600, None)

    nd.seed(0)
    model = Prices(houses[train], prices[train])
    trainer = nd.Trainer(model, nn.mse_loss, optim.Adam(model.parameters(), lr=3e-3))
    validation = (houses[test], prices[test])
    trainer.fit(houses[train], prices[train], epochs=20, validation=validation, metrics=["mae"])
    nd.save(model, "prices.ndnet")
    houses[test].to_csv("houses.csv", index=False)

    predicted = nd.Predictor(nd.load("prices.ndnet"))(pd.read_csv("houses.csv"))
    error = (predicted - prices[test]).abs().mean() / prices[test].mean()
    print("The first prices:", *predicted[:3])
    print(f"prices.ndnet is off by {error:.1%} of the mean price, on {len(predicted)} new rows.")
    return float(error)


if __name__ == "__main__":
    main()
