"""Whatever fits in a container's heap is allocated, whatever came before it."""

import pytest

from support.processes import run_python

PRELUDE = """
    import numpy as np
    import ndnet as nd
    from ndnet import nn, optim

    MB = 1 << 20

    def network():
        return nn.Sequential(nn.Conv2D(3, 32, 1), nn.ReLU(), nn.GlobalAvgPool())
"""


def under_limit(megabytes, script):
    env = {"DOTNET_GCHeapHardLimit": f"{megabytes << 20:x}"}
    return run_python(PRELUDE, f"LIMIT = {megabytes} * MB", script, env=env).output()


def test_a_predictor_on_ever_larger_images():
    script = """
        predictor = nd.Predictor(network())
        images = (np.ones((1, 3, height, 640), "f4") for height in range(600, 640))
        print(sum(np.isfinite(predictor(image)).all() for image in images))
    """
    assert under_limit(512, script) == "40"


def test_idle_memory_makes_way_and_the_error_gives_the_size_and_the_limit():
    script = """
        def ones(megabytes):
            return nd.ones(megabytes * MB // 4, dtype=nd.float32)

        predictor = nd.Predictor(network())
        for _ in range(2):
            predictor(np.ones((1, 3, 1500, 640), "f4"))
            for size in (200, 30, 40, 50, 210):
                assert ones(size)[-1].item() == 1
            kept = ones(150)
            try:
                ones(128)
            except MemoryError as error:
                print(error)
            del kept
    """
    first, second = under_limit(256, script).splitlines()
    for message in (first, second):
        assert message.startswith("Cannot allocate 128 MiB")
        assert "limit of 256 MiB" in message


def test_plans_make_way():
    script = """
        model, x = nn.Dense(2048, 4096), np.ones((8, 2048), "f4")
        predictors = [nd.Predictor(model) for _ in range(10)]
        answers = [predictor(x) for predictor in predictors * 2]
        print(all(np.array_equal(answer, answers[0]) for answer in answers))
    """
    assert under_limit(256, script) == "True"


@pytest.mark.parametrize("megabytes", [256, 512])
def test_5000_mixed_calls_of_up_to_a_third_of_the_limit(megabytes):
    script = """
        model, random = network(), np.random.default_rng(0)
        predictor = nd.Predictor(model)
        trainer = nd.Trainer(model, nn.mse_loss, optim.SGD(model.parameters(), lr=1e-3))
        pixels = np.ones(LIMIT // 64, "f4")

        def image(size, activations):
            rows = size // (activations * 32 * 4 * 64) + 1
            return pixels[: 3 * rows * 64].reshape(1, 3, rows, 64)

        def arrays(size):
            return (nd.zeros(size // 8 + 1, dtype=nd.float32) + 1)[-1].item()

        def eager(size):
            with nd.no_grad():
                return model(image(size, 4)).sum().item()

        def predict(size):
            return predictor(image(size, 2)).sum()

        def train(size):
            return trainer.step(image(size, 4), np.zeros((1, 32), "f4"))

        calls = random.choice([arrays, eager, predict, train], 5000)
        sizes = random.integers(1, 400_000, 5000)
        sizes[::50] = random.integers(LIMIT // 30, LIMIT // 3, 100)
        print(sum(np.isfinite(call(int(size))) for call, size in zip(calls, sizes)))
    """
    assert under_limit(megabytes, script) == "5000"
