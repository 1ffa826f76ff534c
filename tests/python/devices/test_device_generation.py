"""Generation on a device, whose KV cache stays there."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ndnet as nd
from ndnet import nn
from ndnet.text import load_model
from support import pretrained
from support.language_models import WIDTH, Around, Gpt, greedy, some_ids, whole


@pytest.mark.parametrize("name", pretrained.LANGUAGE_MODELS)
def test_greedy_ids_from_a_file_are_those_of_transformers(tmp_path, device, name):
    reference = pretrained.saved(tmp_path, name, tie_word_embeddings=False)
    nd.save(load_model(tmp_path), tmp_path / "model.ndnet")
    predictor = nd.Predictor(nd.load(tmp_path / "model.ndnet"), device=device)
    (first, second), _ = pretrained.tokens(reference, 2, 5)
    prompts = [first.tolist(), second[:2].tolist()]
    expected = [pretrained.greedy(reference, [prompt], 12)[0].tolist() for prompt in prompts]
    assert predictor.generate(prompts, max_new_tokens=12).tolist() == expected


def test_a_recurrent_model_generates(device):
    model = Around(lambda m, x: 8 * m.lstm(x), lstm=nn.LSTM(WIDTH, WIDTH, stateful=True))
    prompts = [[1, 2, 3], [4]]
    new = nd.Predictor(model, device=device).generate(prompts, max_new_tokens=6)
    assert new.tolist() == [greedy(model, prompt, 6) for prompt in prompts]


def test_the_cache_grows_and_keeps_its_tokens(device):
    model, ids = Gpt(600, rotary=True), some_ids(2, 258)
    predictor = nd.Predictor(model, device=device)
    state = predictor.new_state(2)
    pieces = [predictor(piece, state=state) for piece in np.split(ids, [255, 256, 257], axis=1)]
    assert_allclose(np.concatenate(pieces, 1), whole(model, ids), atol=1e-4)
