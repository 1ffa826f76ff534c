"""DFT and STFT at the lengths that users need, against NumPy and PyTorch."""

import numpy as np
import pytest
import torch

import ndnet as nd
from support.onnx_graphs import floats, model_of, node, single, stored
from support.tables.checks import assert_close


def as_complex(pairs):
    return np.asarray(pairs, np.float64) @ [1, 1j]


def assert_accurate(actual, expected):
    assert actual.shape == expected.shape
    assert abs(actual - expected).max() < 1e-13 * abs(expected).max()


# One product; two factors; three; a prime; a prime beside a small factor.
@pytest.mark.parametrize("length", [1, 400, 2**16, 41**3, 521, 2 * 1009])
@pytest.mark.parametrize("is_dynamic", [False, True])
def test_a_dft_of_any_length_is_accurate(length, is_dynamic):
    x = floats(1, length, 2).astype(np.float64)
    proto = single("DFT", (np.float64, ["n", "t" if is_dynamic else length, 2]), opset=20)
    assert_accurate(as_complex(stored(proto)(x)), np.fft.fft(as_complex(x)))


@pytest.mark.parametrize("length", [None, 5, 12, 600])
def test_the_inverse_of_half_a_spectrum_is_real(length):
    x, setting = floats(3, 6, 2).astype(np.float64), length and np.int64(length)
    proto = single("DFT", (np.float64, ["n", "t", 2]), setting, opset=20, inverse=1, onesided=1)
    assert_accurate(np.asarray(stored(proto)(x)), np.fft.irfft(as_complex(x), length)[..., None])


def whispers_stft():
    nodes = [
        node("HannWindow", ["size"], ["window"]),
        node("STFT", ["x", "step", "window", "size"], ["y"]),
    ]
    return stored(
        model_of(nodes, {"x": ["n", "t"]}, {"size": np.int64(400), "step": np.int64(160)})
    )


def torch_stft(x):
    window = torch.hann_window(400, dtype=x.dtype)
    spectrum = torch.stft(x, 400, 160, window=window, center=False, return_complex=True)
    return torch.view_as_real(spectrum.transpose(1, 2))


def test_thirty_seconds_of_audio():
    x = floats(1, 480_000)
    expected = torch_stft(torch.tensor(x, dtype=torch.float64)).numpy()
    np.testing.assert_allclose(nd.Predictor(whispers_stft())(x), expected, 1e-6, 2e-6)


def test_an_stft_has_a_gradient():
    x, weights = floats(2, 900), floats(2, 4, 201, 2)
    ours, theirs = nd.array(x, requires_grad=True), torch.tensor(x, requires_grad=True)
    nd.sum(whispers_stft()(ours) * weights).backward()
    (torch_stft(theirs) * torch.tensor(weights)).sum().backward()
    assert_close(ours.grad, theirs.grad.numpy(), np.float32)


def test_a_signal_must_fill_a_frame():
    with pytest.raises(ValueError, match="shorter than one frame"):
        whispers_stft()(floats(1, 399))
