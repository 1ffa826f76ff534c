"""Trains a Wasserstein GAN with a gradient penalty on a ring of eight Gaussians.

The critic's step holds the generator, the penalty and its second derivative, all in one plan.
"""

import time

import numpy as np

import ndnet as nd
from ndnet import nn, optim

ANGLES = np.arange(8) * np.pi / 4
CENTRES = 2 * np.stack([np.cos(ANGLES), np.sin(ANGLES)], axis=1)
SPREAD, NOISE, BATCH = 0.1, 8, 256


def network(inputs: int, outputs: int, width: int = 128) -> nn.Layer:
    return nn.Sequential(
        nn.Dense(inputs, width), nn.LeakyReLU(0.2),
        nn.Dense(width, width), nn.LeakyReLU(0.2),
        nn.Dense(width, width), nn.LeakyReLU(0.2),
        nn.Dense(width, outputs),
    )  # fmt: skip


class CriticLoss(nn.Layer):
    def __init__(self, generator: nn.Layer, critic: nn.Layer) -> None:
        self.generator, self.critic = generator, critic

    def forward(self, real: nd.NDarray, noise: nd.NDarray) -> nd.NDarray:
        fake = self.generator(noise).detach()
        share = nd.random.uniform(size=(real.shape[0], 1), dtype=real.dtype)
        between = nd.asarray(share * real + (1 - share) * fake, requires_grad=True)
        (slope,) = nd.grad(self.critic(between).sum(), between, create_graph=True)
        penalty = (nd.sqrt((slope**2).sum(1, keepdims=True) + 1e-12) - 1) ** 2
        gap: nd.NDarray = self.critic(fake) - self.critic(real)
        return gap + 0.1 * penalty


def main(steps: int = 3000) -> tuple[float, int]:
    nd.seed(0)
    rng = np.random.default_rng(0)
    generator, critic = network(NOISE, 2), network(2, 1)

    def trainer(model: nn.Layer, trained: nn.Layer, sign: int) -> nd.Trainer:
        adam = optim.Adam(trained.parameters(), lr=5e-4, betas=(0.5, 0.9))
        return nd.Trainer(model, lambda scores, _: sign * scores.mean(), adam)

    def noise(rows: int = BATCH) -> np.ndarray:
        return rng.standard_normal((rows, NOISE), np.float32)

    critic_trainer = trainer(CriticLoss(generator, critic), critic, sign=1)
    generator_trainer = trainer(nn.Sequential(generator, critic), generator, sign=-1)
    no_target, start = np.zeros(BATCH, np.float32), time.perf_counter()
    for _ in range(steps):
        for _ in range(5):
            real = rng.normal(rng.choice(CENTRES, BATCH), SPREAD).astype(np.float32)
            critic_trainer.step((real, noise()), no_target)
        generator_trainer.step(noise(), no_target)
    seconds = time.perf_counter() - start

    samples = nd.Predictor(generator)(noise(8000))
    is_near = np.linalg.norm(samples[:, None] - CENTRES, axis=2) < 3 * SPREAD
    near, modes = float(is_near.any(1).mean()), int((is_near.mean(0) > 0.03).sum())
    print(f"After {steps} steps of the generator, in {seconds:.0f} s:")
    print(f"{near:.0%} of its samples are within three deviations of a centre, at {modes} of 8.")
    return near, modes


if __name__ == "__main__":
    main()
