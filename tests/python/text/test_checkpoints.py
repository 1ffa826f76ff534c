"""Pretrained models' folders as they are published, and what is refused in them."""

import re

import pytest
import torch
from safetensors.torch import load_file, save_file, save_model

import ndnet as nd
from ndnet.text import load_model
from support import pretrained
from support.pretrained import assert_close, edit_config, expected, saved, tokens

pytestmark = pytest.mark.filterwarnings("error:.*config.json")


def rewrite(folder, change):
    path = folder / "model.safetensors"
    save_file({k: v.clone() for k, v in change(load_file(path)).items()}, path)


def assert_loads_as(folder, reference):
    ids, mask = tokens(reference)
    model = load_model(folder)
    assert_close(model(ids, mask), expected(reference, ids, mask), mask)
    return dict(model.named_parameters())


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_shards_of_other_floats(tmp_path, dtype):
    reference = pretrained.reference("LlamaForCausalLM")
    frequencies = reference.model.rotary_emb.inv_freq
    reference.to(dtype).save_pretrained(tmp_path, max_shard_size="10KB")
    reference.float().model.rotary_emb.inv_freq = frequencies
    assert len(list(tmp_path.glob("*.safetensors"))) > 2
    assert_loads_as(tmp_path, reference)


def test_links_as_in_the_cache(tmp_path):
    reference = pretrained.reference("GPT2LMHeadModel")
    reference.save_pretrained(tmp_path / "blobs", max_shard_size="5KB")
    snapshot = tmp_path / "snapshots" / "main"
    snapshot.mkdir(parents=True)
    for number, path in enumerate(sorted((tmp_path / "blobs").iterdir())):
        path.rename(tmp_path / "blobs" / str(number))
        (snapshot / path.name).symlink_to(f"../../blobs/{number}")
    assert_loads_as(snapshot, reference)
    with pytest.raises(FileNotFoundError, match="a folder in snapshots"):
        load_model(tmp_path)


@pytest.mark.parametrize(
    "name", ["BertForPreTraining", "DistilBertForMaskedLM", "XLMRobertaForMaskedLM"]
)
def test_a_head_of_pretraining_is_left_out(tmp_path, name):
    parameters = assert_loads_as(tmp_path, saved(tmp_path, name).base_model)
    assert parameters.keys() < load_file(tmp_path / "model.safetensors").keys()


def test_bert_as_it_came_from_tensorflow(tmp_path):
    reference = saved(tmp_path, "BertForSequenceClassification")
    buffers = {"bert.embeddings.position_ids": torch.arange(24)[None]}

    def older(key):
        return key.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")

    rewrite(tmp_path, lambda tensors: {older(k): v for k, v in tensors.items()} | buffers)
    edit_config(tmp_path, "model_type", "layer_norm_eps", position_embedding_type="absolute")
    assert assert_loads_as(tmp_path, reference).keys() == dict(reference.named_parameters()).keys()


def test_gpt2_without_its_prefix_and_with_its_masks(tmp_path):
    reference = saved(tmp_path, "GPT2LMHeadModel")
    buffers = {"h.0.attn.bias": torch.ones(1, 1, 24, 24).tril().bool()}
    buffers["h.0.attn.masked_bias"] = torch.tensor(-1e4)
    rewrite(tmp_path, lambda t: {k.removeprefix("transformer."): v for k, v in t.items()} | buffers)
    edit_config(tmp_path, "tie_word_embeddings", "n_inner", "scale_attn_weights", n_ctx=24)
    assert assert_loads_as(tmp_path, reference).keys() == dict(reference.named_parameters()).keys()


def test_llama_as_it_was_first_converted(tmp_path):
    reference = saved(tmp_path, "LlamaForCausalLM", num_key_value_heads=4)
    buffers = {"model.layers.0.self_attn.rotary_emb.inv_freq": torch.ones(4)}
    rewrite(tmp_path, lambda tensors: tensors | buffers)
    later = "rope_parameters", "num_key_value_heads", "head_dim", "attention_bias", "mlp_bias"
    edit_config(tmp_path, *later, architectures=["LLaMAForCausalLM"], pad_token_id=-1)
    assert_loads_as(tmp_path, reference)


@pytest.mark.parametrize("stored", ["the head", "both"])
def test_a_tied_weight_under_either_name(tmp_path, stored):
    reference = saved(tmp_path, "Qwen2ForCausalLM", tie_word_embeddings=True)
    if stored == "both":
        rewrite(tmp_path, lambda _: reference.state_dict())
    else:
        save_model(reference, tmp_path / "model.safetensors")
        assert "model.embed_tokens.weight" not in load_file(tmp_path / "model.safetensors")
    assert "lm_head.weight" not in assert_loads_as(tmp_path, reference)


def test_a_tie_between_different_values_is_not_made(tmp_path):
    reference = saved(tmp_path, "LlamaForCausalLM")
    edit_config(tmp_path, tie_word_embeddings=True)
    with pytest.warns(UserWarning, match="values differ"):
        assert_loads_as(tmp_path, reference)


def test_loading_draws_no_random_number_and_warns_of_nothing(tmp_path, recwarn):
    saved(tmp_path, "BertModel")
    nd.seed(1)
    first = nd.random.uniform(size=3).tolist()
    nd.seed(1)
    assert not load_model(tmp_path).training
    assert nd.random.uniform(size=3).tolist() == first
    assert not recwarn.list


def test_tensors_that_are_left_over_are_named(tmp_path):
    saved(tmp_path, "BertModel")
    edit_config(tmp_path, num_hidden_layers=1)
    with pytest.warns(UserWarning, match=r"not use 16 of .* 'encoder\.layer\.1\."):
        load_model(tmp_path)


@pytest.mark.parametrize("name", ["BertForSequenceClassification", "Qwen2ForCausalLM"])
def test_any_missing_tensor_is_an_error(tmp_path, name):
    tensors = saved(tmp_path, name, num_hidden_layers=1).state_dict()
    for missing in tensors:
        others = {key: values for key, values in tensors.items() if key != missing}
        save_file(others, tmp_path / "model.safetensors")
        with pytest.raises(ValueError, match=f"lacks '{missing}'"):
            load_model(tmp_path)


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ({"embeddings.LayerNorm.bias": torch.ones(12, dtype=torch.int8)}, "holds int8"),
        ({"embeddings.LayerNorm.beta": torch.ones(12)}, "both .* mean the same"),
        ({"embeddings.LayerNorm.bias": torch.ones(1)}, r"has shape \(1,\), but .* \(12,\)"),
    ],
)
def test_tensors_that_do_not_fit(tmp_path, extra, message):
    saved(tmp_path, "BertModel")
    rewrite(tmp_path, lambda tensors: tensors | extra)
    with pytest.raises(ValueError, match=message):
        load_model(tmp_path)


REFUSED = [
    ("BertModel", {"model_type": "t5"}, "model_type = 't5' is not supported. The model types"),
    ("BertModel", {"model_type": None, "architectures": None}, "model_type is missing"),
    ("BertModel", {"architectures": ["BertForQuestionAnswering"]}, "BertForQuestionAnswering"),
    ("BertModel", {"position_embedding_type": "relative_key"}, "relative_key"),
    ("BertModel", {"is_decoder": True}, "is_decoder"),
    ("BertModel", {"hidden_act": "mish"}, "hidden_act = 'mish'"),
    ("BertModel", {"pruned_heads": {"0": [1]}}, "pruned_heads"),
    ("BertModel", {"auto_map": {"AutoModel": "own.Model"}}, "auto_map"),
    ("BertModel", {"num_attention_heads": 5}, "num_attention_heads is 5, which does not divide 12"),
    ("BertModel", {"hidden_size": "12"}, "hidden_size must be a positive integer"),
    ("BertModel", {"hidden_dropout_prob": 2}, "hidden_dropout_prob must be from 0 to 1"),
    ("BertModel", {"pad_token_id": 37}, "pad_token_id must be an id in the vocabulary"),
    ("BertModel", {"num_hidden_layers": 2**31 - 1}, "lacks 'encoder.layer.2."),
    ("BertModel", {"vocab_size": 2**31 - 1}, "has shape (37, 12)"),
    ("BertForTokenClassification", {"id2label": {"0": "a", "2": "b"}}, "id2label.1 is missing"),
    ("BertForTokenClassification", {"problem_type": "ranking"}, "problem_type"),
    ("RobertaModel", {"pad_token_id": None}, "pad_token_id"),
    ("GPT2Model", {"add_cross_attention": True}, "add_cross_attention"),
    ("GPT2Model", {"architectures": ["GPT2ForSequenceClassification"]}, "loads GPT2LMHeadModel"),
    ("GPT2Model", {"n_embd": 2**31 - 2}, "calls for (37, 2147483646)"),
    ("LlamaModel", {"quantization_config": {"bits": 4}}, "quantization_config"),
    ("LlamaModel", {"rope_scaling": {"type": "su"}}, "rope_scaling.type = 'su'"),
    ("LlamaModel", {"rope_scaling": {"type": "linear"}}, "rope_scaling.factor is missing"),
    ("LlamaModel", {"rope_parameters": {"partial_rotary_factor": 0.5}}, "partial_rotary_factor"),
    ("LlamaModel", {"is_causal": False}, "is_causal"),
    ("LlamaModel", {"head_dim": 7}, "head_dim"),
    ("Qwen2Model", {"layer_types": ["full_attention", "sliding_attention"]}, "layer_types"),
    (
        "Qwen2Model",
        {"layer_types": None, "use_sliding_window": True, "max_window_layers": 1},
        "use_sliding_window",
    ),
]


@pytest.mark.parametrize(("name", "settings", "message"), REFUSED)
def test_a_setting_is_refused_by_name(tmp_path, name, settings, message):
    saved(tmp_path, name)
    edit_config(tmp_path, **settings)
    with pytest.raises(ValueError, match=re.escape(message)):
        load_model(tmp_path)


def test_missing_files(tmp_path):
    reference = saved(tmp_path, "BertModel")
    with pytest.raises(FileNotFoundError, match="downloads nothing"):
        load_model(tmp_path / "google-bert" / "bert-base-uncased")
    with pytest.raises(FileNotFoundError, match="Pass the folder"):
        load_model(tmp_path / "model.safetensors")
    (tmp_path / "model.safetensors").write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(ValueError, match="git lfs pull"):
        load_model(tmp_path)
    (tmp_path / "model.safetensors").unlink()
    with pytest.raises(FileNotFoundError, match=r"neither model\.safetensors"):
        load_model(tmp_path)
    torch.save(reference.state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(FileNotFoundError, match=r"only as pytorch_model\.bin.* save_pretrained"):
        load_model(tmp_path)
    (tmp_path / "config.json").write_text('{"model_type": ')
    with pytest.raises(ValueError, match=r"config\.json: .* not valid JSON"):
        load_model(tmp_path)
    (tmp_path / "adapter_config.json").write_text("{}")
    with pytest.raises(ValueError, match="merge_and_unload"):
        load_model(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_configuration_that_an_editor_saved(tmp_path, encoding):
    reference = saved(tmp_path, "BertModel")
    path = tmp_path / "config.json"
    path.write_text(path.read_text(), encoding, newline="\r\n")
    assert_loads_as(tmp_path, reference)
