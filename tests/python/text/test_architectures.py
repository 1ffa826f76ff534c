"""Each pretrained architecture computes what `transformers` does."""

import numpy as np
import pytest
import torch
import transformers

from ndnet.text import load_model
from support import pretrained
from support.pretrained import LANGUAGE_MODELS, assert_close, edit_config, expected, saved, tokens

ENCODERS = ["Bert", "DistilBert", "Roberta", "XLMRoberta"]
HEADS = ["Model", "ForSequenceClassification", "ForTokenClassification"]
CLASSES = [stem + head for stem in ENCODERS for head in HEADS]
CLASSES += [*LANGUAGE_MODELS, "GPT2Model", "LlamaModel", "Qwen2Model"]
SHORT = {"original_max_position_embeddings": 12}
SCALINGS = [
    {"rope_type": "default"},
    {"rope_type": "linear", "factor": 4.0},
    {"rope_type": "dynamic", "factor": 2.0},
    {
        "rope_type": "llama3",
        "factor": 8.0,
        "low_freq_factor": 0.5,
        "high_freq_factor": 1.5,
        **SHORT,
    },
    {"rope_type": "yarn", "factor": 2.0, **SHORT},
    {"rope_type": "yarn", "factor": 2.0, "mscale": 2.0, "mscale_all_dim": 0.5, **SHORT},
    {"rope_type": "yarn", "factor": 2.0, "attention_factor": 1.5, "truncate": False, **SHORT}
    | {"beta_fast": 1.5, "beta_slow": 0.2},
    {"rope_type": "longrope", "factor": 2.0, "short_factor": [1.0, 1.5, 2.0, 3.0], **SHORT}
    | {"long_factor": [4.0] * 4},
]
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


@pytest.mark.parametrize("scaling", SCALINGS, ids=lambda scaling: scaling["rope_type"])
def test_rotary_scalings_as_releases_4_and_5_write_them(tmp_path, scaling):
    parameters = {**scaling, "rope_theta": 20.0}
    reference = saved(tmp_path, "LlamaForCausalLM", rope_parameters=parameters)
    ids, _ = tokens(reference, time=12 if scaling["rope_type"] == "longrope" else 24)
    wanted = expected(reference, ids)
    assert_close(load_model(tmp_path)(ids), wanted)

    oldest = {"type" if key == "rope_type" else key: value for key, value in scaling.items()}
    for older in scaling, oldest:
        edit_config(tmp_path, "rope_parameters", "head_dim", rope_scaling=older, rope_theta=20)
        assert_close(load_model(tmp_path)(ids), wanted)


def test_yarn_that_is_added_to_a_configuration_lengthens_the_context(tmp_path):
    saved(tmp_path, "Qwen2ForCausalLM", max_position_embeddings=12)
    edit_config(tmp_path, "rope_parameters", rope_scaling={"type": "yarn", "factor": 2.0, **SHORT})
    reference = transformers.AutoModelForCausalLM.from_pretrained(tmp_path)
    ids, _ = tokens(reference, time=24)
    assert_close(load_model(tmp_path)(ids), expected(reference, ids))


@pytest.mark.parametrize("name", ["BertForTokenClassification", "XLMRobertaModel", "GPT2Model"])
def test_token_types_with_a_mask_and_without(tmp_path, name):
    reference = saved(tmp_path, name)
    model = load_model(tmp_path)
    ids, mask = tokens(reference)
    types = ids % 2
    assert_close(model(ids, mask, types), expected(reference, ids, mask, types), mask)
    assert_close(model(ids, None, types), expected(reference, ids, None, types))
    assert_close(model(token_type_ids=types, input_ids=ids), expected(reference, ids, None, types))


@pytest.mark.parametrize("name", ["RobertaModel", "LlamaModel"])
@pytest.mark.parametrize(("id_type", "mask_type"), [("int32", "bool"), ("uint8", "float32")])
def test_inputs_of_other_dtypes(tmp_path, name, id_type, mask_type):
    reference = saved(tmp_path, name)
    ids, mask = tokens(reference)
    actual = load_model(tmp_path)(ids.astype(id_type), mask.astype(mask_type))
    assert_close(actual, expected(reference, ids, mask), mask)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"input_ids": np.ones((2, 23), int)}, "at most 22 tokens, got 23"),
        ({"input_ids": np.ones(3, int)}, r"shape \(batch, time\), got int64 \(3,\)"),
        ({"input_ids": np.ones((2, 3))}, "input_ids as integers"),
        ({"input_ids": [[37]]}, "37"),
        ({"input_ids": [[3, 4]], "attention_mask": [[1]]}, r"attention_mask of shape \(1, 2\)"),
        ({"input_ids": [[3]], "position_ids": [[0]]}, "position_ids"),
        ({"attention_mask": [[1]]}, "expected input_ids"),
    ],
)
def test_bad_inputs(tmp_path, inputs, message):
    saved(tmp_path, "RobertaModel")
    with pytest.raises((ValueError, IndexError), match=message):
        load_model(tmp_path)(**inputs)
