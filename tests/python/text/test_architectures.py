"""Each pretrained architecture computes what `transformers` does."""

import numpy as np
import pytest
import torch

import ndnet as nd
from ndnet.text import load_model
from support import pretrained
from support.pretrained import assert_close, expected, saved, tokens

ENCODERS = ["Bert", "DistilBert", "Roberta", "XLMRoberta"]
HEADS = ["Model", "ForSequenceClassification", "ForTokenClassification"]
LANGUAGE_MODELS = ["GPT2LMHeadModel", "LlamaForCausalLM", "Qwen2ForCausalLM"]
CLASSES = [stem + head for stem in ENCODERS for head in HEADS]
CLASSES += [*LANGUAGE_MODELS, "GPT2Model", "LlamaModel", "Qwen2Model"]
SETTINGS = [
    ("BertModel", {"hidden_act": "relu", "layer_norm_eps": 0.1, "pad_token_id": None}),
    ("BertForSequenceClassification", {"hidden_act": "gelu_new", "num_labels": 1}),
    ("DistilBertModel", {"activation": "relu", "sinusoidal_pos_embds": True}),
    ("RobertaForTokenClassification", {"pad_token_id": 2, "num_labels": 5}),
    ("GPT2LMHeadModel", {"n_inner": 7, "scale_attn_by_inverse_layer_idx": True}),
    ("GPT2LMHeadModel", {"scale_attn_weights": False, "tie_word_embeddings": False}),
    ("LlamaForCausalLM", {"attention_bias": True, "mlp_bias": True, "head_dim": 6}),
    ("LlamaForCausalLM", {"tie_word_embeddings": True, "pad_token_id": 1, "rms_norm_eps": 0.1}),
    ("Qwen2ForCausalLM", {"tie_word_embeddings": True, "use_sliding_window": True}),
]


@pytest.mark.parametrize(("name", "settings"), [(name, {}) for name in CLASSES] + SETTINGS)
def test_outputs_and_every_gradient(tmp_path, name, settings):
    reference = saved(tmp_path, name, **settings)
    model = load_model(tmp_path)
    ids, mask = tokens(reference)
    assert_close(model(ids), expected(reference, ids))

    wanted, actual = pretrained.output(reference, ids, mask), model(ids, attention_mask=mask)
    assert_close(actual.detach(), wanted.detach().numpy(), mask)
    seed = np.random.default_rng(0).standard_normal(wanted.shape, np.float32)
    seed *= mask[..., None] if seed.ndim == 3 else 1
    wanted.backward(torch.tensor(seed))
    (actual * seed).sum().backward()
    gradients = {k: p.grad for k, p in reference.named_parameters() if p.grad is not None}
    parameters = dict(model.named_parameters())
    assert sorted(parameters) == sorted(gradients)
    largest = max(gradient.abs().max().item() for gradient in gradients.values())
    for key, gradient in gradients.items():
        np.testing.assert_allclose(
            parameters[key].grad, gradient, rtol=1e-3, atol=1e-5 * largest, err_msg=key
        )


@pytest.mark.parametrize("name", ["BertForSequenceClassification", "RobertaModel", *LANGUAGE_MODELS])
def test_a_file_needs_no_example_and_serves_other_sizes(tmp_path, name):
    reference = saved(tmp_path, name)
    nd.save(load_model(tmp_path), tmp_path / "model.ndnet")
    predictor = nd.Predictor(nd.load(tmp_path / "model.ndnet"))
    longest = pretrained.POSITIONS - (2 if "Roberta" in name else 0)
    assert predictor.axis_ranges == {"time": (None, longest)}
    for batch, time in (1, 1), (3, 9), (5, longest):
        ids, mask = tokens(reference, batch, time)
        inputs = (ids, mask, np.zeros_like(ids))[: len(predictor.inputs)]
        assert_close(predictor(*inputs), expected(reference, *inputs), mask)
