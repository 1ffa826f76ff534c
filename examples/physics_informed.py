"""Solves Poisson's equation on the unit square with a network that sees only the equation.

The saved model gives the solution, its gradient and its Laplacian, in Python or in C#.
"""

import time

import numpy as np

import ndnet as nd
from ndnet import nn, optim

BATCH = 256


class Field(nn.Layer):
    """A function that is zero on the square's edges, with its derivatives."""

    def __init__(self, width: int = 32) -> None:
        self.net = nn.Sequential(
            nn.Dense(2, width), nn.GELU(), nn.Dense(width, width), nn.GELU(), nn.Dense(width, 1)
        )

    def forward(self, points: nd.NDarray) -> tuple[nd.NDarray, nd.NDarray, nd.NDarray]:
        points = nd.asarray(points, requires_grad=True)
        inside = 4 * points * (1 - points)
        u = inside[:, 0] * inside[:, 1] * self.net(4 * points - 2)[:, 0]
        (slope,) = nd.grad(u.sum(), points, create_graph=True)
        xx, yy = (nd.grad(slope[:, i].sum(), points, create_graph=True)[0][:, i] for i in range(2))
        return u, slope, xx + yy


def exact(points: np.ndarray) -> np.ndarray:
    return np.sin(np.pi * points[:, 0]) * np.sin(2 * np.pi * points[:, 1])


def main(steps: int = 4000) -> float:
    nd.seed(0)
    rng, model = np.random.default_rng(0), Field()
    adam = optim.Adam(model.parameters(), lr=1e-2, schedule=optim.Cosine(steps, per="step"))
    trainer = nd.Trainer(model, lambda outputs, source: nn.mse_loss(outputs[2], source), adam)
    start = time.perf_counter()
    for _ in range(steps):
        points = rng.random((BATCH, 2), np.float32)
        trainer.step(points, -5 * np.pi**2 * exact(points))
    seconds = time.perf_counter() - start

    nd.save(model, "poisson.ndnet", example=points[:4])
    points = rng.random((10_000, 2), np.float32)
    u, _, _ = nd.Predictor(nd.load("poisson.ndnet"))(points)
    error = float(np.linalg.norm(u - exact(points)) / np.linalg.norm(exact(points)))
    print(f"Relative error of the solution: {error:.1e}, after {steps} steps in {seconds:.0f} s.")
    return error


if __name__ == "__main__":
    main()
