"""Finding devices, and what is said when there is none."""

import json
import pickle
import re

import pytest

import ndnet as nd
from ndnet import nn
from support.processes import run_python

NO_DRIVER = {"NDNET_OPENCL": "no-such-library", "CUDA_VISIBLE_DEVICES": ""}


def test_the_list_starts_with_the_cpu_and_describes_each(device):
    devices = nd.devices()
    assert (devices[0].name, devices[0].is_gpu) == ("cpu", False)
    assert device in devices[1:]
    assert re.fullmatch(r"(opencl|cuda):\d+", device.name)
    for each in devices:
        assert each.description
        assert each.memory > 2**20
        assert nd.Device(each.name) == each


def test_a_device_serves_wherever_its_name_would():
    device = nd.zeros(1).device
    assert (device, repr(device), json.dumps(device)) == ("cpu", "'cpu'", '"cpu"')
    assert {"cpu": 1}[device] == 1
    assert type(device.name) is type(pickle.loads(pickle.dumps(device))) is str


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("opencl:99", "no device 'opencl:99': this machine has only 'cpu', .*'opencl:0'"),
        ("GPU", "is 'cpu', 'gpu', 'cuda', 'opencl', or such as 'cuda:0', got 'GPU'"),
        (0, "is a name such as 'cpu' or 'gpu', got 0"),
    ],
)
@pytest.mark.usefixtures("device")
def test_a_wrong_name_is_refused_everywhere(name, words):
    model = nn.Dense(1, 1)
    for use in (
        lambda: nd.ones(1, device=name),
        lambda: nd.ones(1).to_device(name),
        lambda: nd.Predictor(model, device=name),
        lambda: nd.Trainer(model, nn.mse_loss, nd.optim.SGD(model.parameters(), 1), device=name),
        lambda: nd.verify("absent.ndnet", device=name),
    ):
        with pytest.raises(ValueError, match=words):
            use()


def test_without_a_driver_the_error_and_the_command_say_what_to_install():
    script = """
        import ndnet as nd
        from ndnet._cli import main
        try:
            nd.zeros(1, device="gpu")
        except RuntimeError as error:
            print(error)
        main(["info"])
    """
    output = run_python(script, env=NO_DRIVER).output()
    assert re.match("There is no device 'gpu': this machine has only 'cpu'. .*driver", output)
    assert re.search(r"\nDevice   cpu: .*GiB\)\nNo GPU   .*install", output)


def test_the_gpu_assembly_is_loaded_only_when_a_device_is_asked_for(device):
    script = """
        import ndnet as nd
        from ndnet._cli import main

        def is_loaded():
            from System import AppDomain
            loaded = AppDomain.CurrentDomain.GetAssemblies()
            return "NDNet.Gpu" in [assembly.GetName().Name for assembly in loaded]

        x, model = nd.ones((2, 1), device="cpu"), nd.nn.Dense(1, 1)
        nd.Trainer(model, nd.nn.mse_loss, nd.optim.SGD(model.parameters(), 1)).step(x, x)
        nd.Predictor(model)(x.to_device(x.device))
        assert not x.device.is_gpu
        assert not is_loaded()
        main(["info"])
        assert is_loaded()
    """
    assert f"\nDevice   {device}: {device.description} (" in run_python(script).output()
