"""The statistics of BatchNorm and of Dropout."""

import numpy as np
import pytest

import ndnet as nd
from ndnet import nn, optim
from support.reference import layers as reference
from support.small_models import layer as subclass
from support.tables.checks import assert_all_close, assert_close, assert_same, noise
from support.tables.models import Shifted


def test_batch_norm_on_one_row():
    layer, x = nn.BatchNorm(28), noise((1, 28), np.float32)
    fresh = layer.state_dict()
    with pytest.raises(ValueError, match=r"more than one value per channel.*\(1, 28\)"):
        layer(x)
    assert_all_close(layer.state_dict(), fresh, np.float32)
    np.testing.assert_allclose(layer.eval()(x), 0.999995 * x, rtol=3e-7)
    layer.train()(noise((1, 28, 2, 2)))
    assert layer.num_batches_tracked.item() == 1


def test_the_running_variance_is_unbiased():
    layer = nn.BatchNorm(1)
    layer([[1.0], [2.0], [3.0], [4.0]])
    np.testing.assert_allclose([layer.running_mean, layer.running_var], [[0.25], [1.066667]], 1e-6)


@pytest.mark.parametrize("shape", [(500, 1), (64, 3, 9), (16, 17, 20, 20), (4, 64, 3, 3)])
@pytest.mark.parametrize("mean", [1e2, 1e4, -1e6])
def test_a_large_mean_costs_batch_norm_no_precision(shape, mean):
    layer, x, g = (
        nn.BatchNorm(shape[1]),
        (noise(shape) + mean).astype(np.float32),
        noise(shape, seed=3),
    )
    state = {name: np.array(value) for name, value in layer.state_dict().items()}
    y, backward = reference.BatchNorm(shape[1])(state, x.astype(np.float64), training=True)
    dx, gradients = backward(g)
    assert_close(layer(x), y, np.float32)
    assert_close(layer.backward(g), dx, np.float32)
    assert_close(layer.weight.grad, gradients["weight"], np.float32)
    assert_all_close(layer.state_dict(), state, np.float32)


def test_a_constant_channel_gives_the_bias():
    layer = nn.BatchNorm(3)
    assert_same(layer(np.full((1000, 3), 1234.567)), np.zeros((1000, 3), np.float32))
    assert np.isfinite(layer.backward(noise((1000, 3)))).all()


@pytest.mark.parametrize("p", [0.1, 0.5, 0.9])
def test_dropout_drops_independently_at_its_rate(p):
    nd.seed(0)
    layer, x = nn.Dropout(p), np.ones((400, 500))
    first, second = np.asarray(layer(x)), np.asarray(layer(x))
    assert_close(np.unique(first), [0, 1 / (1 - p)])
    assert abs((first == 0).mean() - p) < 4 * np.sqrt(p * (1 - p) / x.size)
    for other in (second, np.roll(first, 1, 0), np.roll(first, 1, 1)):
        assert abs(np.corrcoef(first.ravel(), other.ravel())[0, 1]) < 4 / np.sqrt(x.size)
    assert_close(layer.backward(noise(x.shape)), noise(x.shape) * second)


def test_dropout_of_everything_gives_zeros():
    layer = nn.Dropout(1)
    assert_same(layer(np.ones(37)), np.zeros(37))
    assert_same(layer.backward(np.ones(37)), np.zeros(37))


def test_the_seed_alone_decides_what_is_dropped(tmp_path):
    x, threads = np.ones((300, 400)), nd.get_threads()

    def kept(layer, x, seed=5):
        nd.seed(seed)
        return np.asarray(layer(x)) != 0

    expected = kept(nn.Dropout(), x)
    nd.save(nn.Dropout(), tmp_path / "model", example=x[:2])
    assert_same(kept(nd.load(tmp_path / "model").train(), x), expected)
    assert_same(kept(nn.Dropout(), x.astype(np.float32, order="F")), expected)
    assert not np.array_equal(kept(nn.Dropout(), x, seed=6), expected)
    try:
        for count in (1, 3):
            nd.set_threads(count)
            assert_same(kept(nn.Dropout(), x), expected)
    finally:
        nd.set_threads(threads)


def test_a_plan_uses_one_mask_in_both_directions_and_a_new_one_each_step():
    x = np.ones((20, 30))
    model = Shifted(nn.Dropout(), x.shape).astype(np.float64)
    trainer = nd.Trainer(model, lambda y, g: (y * g).sum(), nd.optim.SGD(model.parameters(), lr=1))
    masks = []
    for _ in range(2):
        model.load_state_dict({"input": 0 * x})
        loss = trainer.step(x, noise(x.shape))
        masks.append(np.asarray(model.input) != 0)
        assert_close(model.input, -2 * noise(x.shape) * masks[-1])
        assert_close(loss, -np.sum(np.asarray(model.input)))
    assert not np.array_equal(*masks)


def test_a_plans_gradient_uses_the_running_statistic_that_the_forward_pass_read():
    def forward(self, x):
        before = self.early * self.norm.running_mean
        return self.norm(x) + before + self.late * self.norm.running_mean

    early, late = nn.Parameter(np.zeros(1)), nn.Parameter(np.zeros(1))
    model = subclass(forward, norm=nn.BatchNorm(1, momentum=0.5), early=early, late=late)
    trainer = nd.Trainer(model, lambda y, _: y.mean(), optim.SGD([early, late], lr=1))
    trainer.step(np.array([[2], [6]], np.float32), np.zeros(2))
    assert (early.item(), late.item()) == (0, -2)
