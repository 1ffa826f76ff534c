"""A pretrained model is saved, generates, trains and is copied as any other is."""

import copy
import json
import pickle

import numpy as np
import onnxruntime
import pytest
import safetensors

import ndnet as nd
import ndnet.onnx
from ndnet import nn, optim
from ndnet.text import load_model
from support import pretrained
from support.pretrained import LANGUAGE_MODELS, POSITIONS, assert_close, expected, saved, tokens

FAMILIES = [
    "BertForSequenceClassification",
    "DistilBertForTokenClassification",
    "RobertaModel",
    *LANGUAGE_MODELS,
]


def through_a_file(model, folder, **options):
    nd.save(model, folder / "model.ndnet", **options)
    return nd.load(folder / "model.ndnet")


@pytest.mark.parametrize("name", FAMILIES)
def test_a_file_needs_no_example_and_serves_other_sizes(tmp_path, name):
    reference = saved(tmp_path, name)
    predictor = nd.Predictor(through_a_file(load_model(tmp_path), tmp_path))
    longest = POSITIONS - (2 if "Roberta" in name else 0)
    assert predictor.axis_ranges == {"time": (None, longest)}
    for batch, time in (1, 1), (3, 9), (5, longest):
        ids, mask = tokens(reference, batch, time)
        assert_close(predictor(ids, mask), expected(reference, ids, mask), mask)
        assert_close(predictor(ids), expected(reference, ids))


def test_a_file_s_optional_inputs_survive_saving_it_again(tmp_path):
    reference = saved(tmp_path, "BertModel")
    ids, mask = tokens(reference)
    first = through_a_file(load_model(tmp_path), tmp_path)
    for options in {}, {"example": (ids, mask, ids % 2)}:
        model = through_a_file(first, tmp_path, **options)
        assert_close(model(ids[:2]), expected(reference, ids[:2]))
        assert_close(model(ids, token_type_ids=ids % 2), expected(reference, ids, None, ids % 2))
        with pytest.raises(ValueError, match="input_ids"):
            model(attention_mask=mask)
    with safetensors.safe_open(tmp_path / "model.ndnet", "np") as file:
        inputs = json.loads(file.metadata()["ndnet.model"])["entries"][0]["inputs"]
    assert [entry.get("default") for entry in inputs] == [None, 1, 0]


def test_an_example_chooses_the_inputs_and_leaves_both_axes_dynamic(tmp_path):
    reference = saved(tmp_path, "GPT2Model")
    ids, _ = tokens(reference)
    predictor = nd.Predictor(through_a_file(load_model(tmp_path), tmp_path, example=ids[:2, :3]))
    assert [(x.name, x.shape) for x in predictor.inputs] == [("input_ids", ("batch", "time"))]
    assert_close(predictor(ids), expected(reference, ids))


@pytest.mark.parametrize("name", LANGUAGE_MODELS)
def test_greedy_generation_from_python_and_from_a_file_in_csharp(tmp_path, name, csharp):
    reference = saved(tmp_path, name, tie_word_embeddings=False)
    model = load_model(tmp_path)
    prompts, _ = tokens(reference, 2, 5)
    wanted = pretrained.greedy(reference, prompts, 12)
    assert len(np.unique(wanted)) > 3
    shorter = pretrained.greedy(reference, prompts[1:, :2], 12)
    for predictor in nd.Predictor(model), nd.Predictor(through_a_file(model, tmp_path)):
        np.testing.assert_array_equal(predictor.generate(prompts, max_new_tokens=12), wanted)
        unequal = predictor.generate(prompts, max_new_tokens=12, lengths=[5, 2])
        np.testing.assert_array_equal(unequal, [wanted[0], shorter[0]])

    np.save(tmp_path / "prompts.npy", prompts)
    csharp("generate", tmp_path)
    np.testing.assert_array_equal(np.load(tmp_path / "generated.npy"), wanted)


@pytest.mark.parametrize("name", LANGUAGE_MODELS)
def test_a_state_goes_on_from_its_cache(tmp_path, name):
    reference = saved(tmp_path, name)
    model = load_model(tmp_path)
    ids, mask = tokens(reference)
    for predictor in nd.Predictor(model), nd.Predictor(through_a_file(model, tmp_path)):
        for inputs in (ids,), (ids, mask):
            state = predictor.new_state(len(ids))
            cuts = np.s_[:, :4], np.s_[:, 4:5], np.s_[:, 5:]
            parts = [predictor(*(x[cut] for x in inputs), state=state) for cut in cuts]
            assert_close(np.concatenate(parts, 1), expected(reference, *inputs), mask)


@pytest.mark.parametrize("name", ["BertForSequenceClassification", "LlamaForCausalLM"])
def test_a_trainer_steps_as_pytorch_does_also_from_a_file(tmp_path, name):
    pretrained.assert_trains_alike(tmp_path, name, load_model)
    pretrained.assert_trains_alike(tmp_path, name, lambda f: through_a_file(load_model(f), f))


@pytest.mark.parametrize(
    ("name", "rate"),
    [
        ("BertForSequenceClassification", "hidden_dropout_prob"),
        ("BertForSequenceClassification", "attention_probs_dropout_prob"),
        ("BertForSequenceClassification", "classifier_dropout"),
        ("RobertaForSequenceClassification", "classifier_dropout"),
        ("RobertaForTokenClassification", "classifier_dropout"),
        ("DistilBertForSequenceClassification", "attention_dropout"),
        ("DistilBertForSequenceClassification", "seq_classif_dropout"),
        ("DistilBertForTokenClassification", "dropout"),
        ("DistilBertModel", "dropout"),
        ("GPT2LMHeadModel", "embd_pdrop"),
        ("GPT2LMHeadModel", "attn_pdrop"),
        ("GPT2LMHeadModel", "resid_pdrop"),
        ("LlamaForCausalLM", "attention_dropout"),
    ],
)
def test_each_dropout_acts_where_it_does_in_transformers(tmp_path, name, rate):
    """A rate of 1 leaves nothing to chance."""
    reference = saved(tmp_path, name, **{**pretrained.no_dropout(name), rate: 1.0})
    reference.set_attn_implementation("eager")
    model = load_model(tmp_path)
    ids, _ = tokens(reference)
    evaluated = expected(reference, ids)
    assert_close(model(ids), evaluated)
    trained = expected(reference.train(), ids)
    assert not np.allclose(trained, evaluated, atol=1e-3)
    assert_close(model.train()(ids), trained)
    assert_close(through_a_file(model, tmp_path).train()(ids), trained)


def test_parts_are_reached_by_name_and_can_be_frozen_or_replaced(tmp_path):
    reference = saved(tmp_path, "BertForSequenceClassification")
    model = load_model(tmp_path)
    ids, mask = tokens(reference)
    for layer in model.bert.encoder.layer[:1]:
        layer.trainable = False
    model.classifier = nn.Dense(12, 3)
    before = {key: np.array(values) for key, values in model.state_dict().items()}
    trainer = nd.Trainer(model, nn.cross_entropy, optim.SGD(model.parameters(), lr=0.1))
    trainer.step((ids, mask), np.arange(3))
    same = [k for k, x in model.state_dict().items() if np.array_equal(x, before[k])]
    assert [k for k in same if not k.endswith("key.bias")] == [
        k for k in before if ".layer.0." in k and not k.endswith("key.bias")
    ]
    assert "(2, 3)" in model.summary()


@pytest.mark.parametrize("name", ["BertForMaskedLM", *FAMILIES])
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_has_its_own_parameters_and_the_same_ties(tmp_path, name, duplicate):
    ids, mask = tokens(saved(tmp_path, name))
    model = load_model(tmp_path)
    wanted = np.array(model(ids, mask))
    twin = duplicate(model)
    assert list(dict(twin.named_parameters())) == list(dict(model.named_parameters()))
    model.load_state_dict({key: values * 0 for key, values in model.state_dict().items()})
    np.testing.assert_array_equal(twin(ids, mask), wanted)


@pytest.mark.parametrize("name", FAMILIES[:-1])
def test_onnx_export_needs_no_example(tmp_path, name):
    reference = saved(tmp_path, name)
    ndnet.onnx.save(load_model(tmp_path), tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    ids, mask = tokens(reference)
    given = zip(session.get_inputs(), (ids, mask, np.zeros_like(ids)), strict=False)
    (actual,) = session.run(None, {entry.name: values for entry, values in given})
    assert_close(actual, expected(reference, ids, mask), mask)
