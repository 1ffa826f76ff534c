"""Optimizers with parameter groups, against PyTorch's."""

import copy
import pickle

import pytest
import torch
from numpy.testing import assert_equal

import ndnet as nd
from ndnet import nn, optim
from support.tables.checks import state_of
from support.weighted import VALUES, X, assert_equal_runs, mlp

OWN = {
    "SGD": {"momentum": 0.9, "nesterov": True, "maximize": True},
    "Adam": {"betas": (0.5, 0.9), "amsgrad": True},
    "AdamW": {"weight_decay": 0.0},
    "RMSprop": {"centered": True, "momentum": 0.5},
    "Adagrad": {"lr_decay": 0.1},
    "Adadelta": {"rho": 0.5},
    "Adamax": {"eps": 0.1},
}


def made(kind="AdamW", **options):
    nd.seed(0)
    model = mlp().astype(nd.float64)
    return model, getattr(optim, kind)(groups(model, kind), 0.02, weight_decay=0.1, **options)


def groups(model, kind):
    return [
        {"params": model[0].parameters(), "lr": 0.05, "name": "body"},
        {"params": []},
        {"params": model[2].weight, **OWN[kind]},
        {"params": iter([model[2].bias])},
    ]


def train(model, optimizer, steps=3):
    trainer = nd.Trainer(model, nn.mse_loss, optimizer)
    for _ in range(steps):
        trainer.step(X, VALUES)
    return state_of(model)


@pytest.mark.parametrize("by_hand", [False, True])
@pytest.mark.parametrize("kind", OWN)
def test_groups_train_as_in_pytorch_under_one_clip_and_schedule(kind, by_hand):
    model, ours = made(kind, clip_norm=0.05, schedule=optim.Exponential(0.8, per="step"))
    twin = torch.nn.Sequential(torch.nn.Linear(4, 5), torch.nn.Tanh(), torch.nn.Linear(5, 6))
    twin.double().load_state_dict({name: torch.tensor(a) for name, a in state_of(model).items()})
    theirs = getattr(torch.optim, kind)(groups(twin, kind), 0.02, weight_decay=0.1)
    scheduler = torch.optim.lr_scheduler.ExponentialLR(theirs, 0.8)
    for _ in range(4):
        if by_hand:
            ours.zero_grad()
            nn.mse_loss(model(X), VALUES).backward()
            ours.step()
        else:
            train(model, ours, steps=1)
        theirs.zero_grad()
        torch.nn.functional.mse_loss(twin(torch.tensor(X)), torch.tensor(VALUES)).backward()
        assert torch.nn.utils.clip_grad_norm_(twin.parameters(), 0.05) > 0.05
        theirs.step()
        scheduler.step()
        for optimizer in (ours, theirs):
            optimizer.param_groups[3]["weight_decay"] *= 2
    assert_equal_runs(state_of(model), {name: a.numpy() for name, a in twin.state_dict().items()})


def test_a_group_follows_the_optimizer_in_what_it_does_not_give():
    model, optimizer = made("Adam")
    optimizer.lr, optimizer.eps, optimizer.betas = 0.3, 0.25, (0.1, 0.2)
    assert [group["lr"] for group in optimizer.param_groups] == [0.05, 0.3, 0.3, 0.3]
    assert optimizer.param_groups[2]["betas"] == (0.5, 0.9)
    assert optimizer.param_groups[0]["name"] == "body"
    assert [*map(id, optimizer.params)] == [*map(id, model.parameters())]
    other, _ = made()
    fresh = optim.Adam(groups(other, "Adam"), 0.3, (0.1, 0.2), eps=0.25, weight_decay=0.1)
    assert_equal(train(model, optimizer), train(other, fresh))


def test_a_group_may_have_its_own_schedule():
    model, optimizer = made("SGD", schedule=optim.Schedule(lambda t: 0, per="step"))
    optimizer.param_groups[3]["schedule"] = optim.Schedule(lambda t: 1, per="step")
    before, after = state_of(model), train(model, optimizer)
    assert [name for name in before if (before[name] != after[name]).any()] == ["2.bias"]


def test_an_optimizer_without_groups_has_one():
    optimizer = optim.SGD(mlp().parameters(), 0.5)
    for group in optimizer.param_groups:
        group["lr"] /= 2
    assert (optimizer.lr, optimizer.current_lr) == (0.25, 0.25)


def test_state_and_copies_keep_each_group():
    model, optimizer = made("RMSprop")
    train(model, optimizer)
    optimizer.param_groups[3]["lr"] = 0.001
    other, fresh = made("RMSprop")
    other.load_state_dict(model.state_dict())
    fresh.load_state_dict(optimizer.state_dict())
    twins = (
        (other, fresh),
        copy.deepcopy((model, optimizer)),
        pickle.loads(pickle.dumps((model, optimizer))),
    )
    expected = train(model, optimizer)
    for twin in twins:
        assert_equal(train(*twin), expected)
    with pytest.raises(ValueError, match=r"group\.1\.lr"):
        fresh.load_state_dict({**optimizer.state_dict(), "lr": 7.0, "group.1.lr": -1.0})
    assert fresh.lr == 0.02


def test_a_checkpoint_resumes_with_the_groups_and_refuses_others(tmp_path):
    def run(epochs, checkpoint=tmp_path / "run", **changes):
        model, optimizer = made()
        optimizer.param_groups[2].update(changes)

        def halve(_):
            optimizer.param_groups[0]["lr"] /= 2

        trainer = nd.Trainer(model, nn.mse_loss, optimizer, seed=0)
        trainer.fit(X, VALUES, epochs=epochs, checkpoint=checkpoint, on_epoch=halve, progress=False)
        return state_of(model)

    run(2)
    for name in ("lr", "eps"):
        with pytest.raises(ValueError, match=rf"optimizer\.0\.group\.2\.{name} is"):
            run(4, **{name: 0.5})
    assert_equal(run(4), run(4, checkpoint=None))


def test_an_option_that_does_not_suit_a_group_changes_nothing():
    model, optimizer = made("SGD", momentum=0.5)
    with pytest.raises(ValueError, match="nesterov"):
        optimizer.dampening = 0.5
    assert optimizer.dampening == 0
    assert_equal(train(model, optimizer), train(*made("SGD", momentum=0.5)))


@pytest.mark.parametrize(
    ("make", "kind", "words"),
    [
        (lambda p: [{"params": p}, {"params": p[:1]}], ValueError, "more than one group"),
        (lambda p: [{"params": []}], ValueError, "no parameters"),
        (lambda p: [{"lr": 0.1}], TypeError, 'a dict with "params"'),
        (lambda p: [{"params": p[:1]}, p[1]], TypeError, 'a dict with "params"'),
        (lambda p: {"params": p}, TypeError, "list of groups"),
        (lambda p: [{"params": p, "weight_decy": 0}], TypeError, "no option 'weight_decy'"),
        (lambda p: [{"params": p, "clip_norm": 1}], ValueError, "over all groups"),
        (lambda p: [{"params": p, "lr": -1}], ValueError, "lr must be"),
        (lambda p: [{"params": p, "betas": (2, 0)}], ValueError, "each beta"),
    ],
)
def test_bad_groups_are_refused(make, kind, words):
    with pytest.raises(kind, match=words):
        optim.Adam(make(list(mlp().parameters())))
