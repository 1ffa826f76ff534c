"""From prompts to text: against transformers, and with models that say what a test wants."""

import itertools
import re

import numpy as np
import pytest
import torch
from hypothesis import given, strategies as st

import ndnet as nd
import ndnet.text
from ndnet.text import TextModel
from support.small_models import layer
from support.text_folders import saved, their_tokenizer
from support.trained_tokenizers import trained

PROMPTS = ["The sun", "Le café est très", "今天", "x"]
SPEECH = " Zoë said 你好 👋🏽, the end.\n\nMore"


@pytest.fixture(scope="module")
def speaker(load):
    """Makes a model that goes on from the prompt "a" with a text, whatever it has said so far."""

    def speaker(family, speech, extra_logits=0):
        theirs = their_tokenizer(family)
        logits = np.zeros((100, theirs.get_vocab_size() + extra_logits), np.float32)
        ids = theirs.encode("a").ids[1:] + theirs.encode(speech, add_special_tokens=False).ids
        logits[np.arange(len(ids)), ids] = 9
        logits[:, theirs.get_vocab_size() :] = 10

        def forward(self, ids):
            return nd.asarray(logits)[: ids.shape[1]] + nd.zeros_like(ids[..., None], np.float32)

        return TextModel(layer(forward), load(trained(family)), max_length=100)

    return speaker


@pytest.fixture(scope="module")
def talker(speaker):
    return speaker("gpt2", SPEECH + "<|endoftext|>never")


@pytest.mark.parametrize(
    ("name", "family"),
    [("GPT2LMHeadModel", "gpt2"), ("LlamaForCausalLM", "llama2"), ("Qwen2ForCausalLM", "qwen2")],
)
def test_greedy_text_is_that_of_transformers(tmp_path, name, family):
    model, theirs = saved(tmp_path, name, family), their_tokenizer(family)

    def expected(prompt):
        ids = theirs.encode(prompt).ids
        whole = model.generate(torch.tensor([ids]), max_new_tokens=8, do_sample=False)[0].tolist()
        new = list(itertools.takewhile(lambda token: token != 2, whole[len(ids) :]))
        word = theirs.token_to_id("a")
        return theirs.decode([word, *new])[1:]

    wanted = [expected(prompt) for prompt in PROMPTS]
    ndnet.text.load(tmp_path).save(tmp_path / "file")
    for text in map(ndnet.text.load, [tmp_path, tmp_path / "file"]):
        assert [text.generate(prompt, max_new_tokens=8) for prompt in PROMPTS] == wanted
        assert text.generate(PROMPTS * 5, max_new_tokens=8) == wanted * 5
        with pytest.raises(ValueError, match="this is a language model"):
            text.embed("a")


@pytest.mark.parametrize(("family", "end"), [("gpt2", "<|endoftext|>"), ("llama2", "</s>")])
def test_streaming_keeps_the_first_space_and_never_splits_a_character(speaker, family, end):
    parts = list(speaker(family, SPEECH + end + "never", extra_logits=3).stream("a"))
    assert "".join(parts) == SPEECH
    assert len(parts) > 10
    assert "" not in parts


@given(st.lists(st.tuples(st.integers(0, len(SPEECH) - 1), st.integers(1, 6)), max_size=1))
def test_the_text_ends_before_a_stop_that_spans_tokens(talker, places):
    # The decoys begin like the text, so they are held back and then let go.
    stops = [SPEECH[start : start + length] for start, length in places]
    expected = SPEECH[: SPEECH.index(stops[0])] if stops else SPEECH
    stops += ["said 你X", "More!"]
    assert "".join(talker.stream("a", stop=stops)) == expected
    assert talker.generate(["a", "a"], stop=stops) == [expected] * 2


def test_a_special_token_can_be_a_stop(speaker):
    text = speaker("qwen2", " the<|im_start|> sea<|endoftext|>")
    assert text.generate("a") == " the sea"
    assert text.generate("a", stop="<|im_start|>") == " the"


def test_seeded_draws_repeat_and_rows_differ(talker):
    options = {"temperature": 3.0, "top_k": 200, "top_p": 0.99, "max_new_tokens": 6}
    first = talker.generate("a", seed=1, **options)
    assert first == "".join(talker.stream("a", seed=1, **options))
    assert first != talker.generate("a", seed=2, **options)
    many = talker.generate(["a"] * 20, seed=1, **options)
    assert (many[0], len(set(many))) == (first, 20)


def test_it_ends_at_the_models_length(talker):
    short = TextModel(talker.model, talker.tokenizer, max_length=4)
    assert short.generate("a") == talker.generate("a", max_new_tokens=3) != ""
    assert talker.generate("a", max_new_tokens=0) == ""
    assert talker.generate([]) == []


@pytest.mark.parametrize(
    ("prompt", "options", "message"),
    [
        ("a b" * 60, {}, "leaves no room within the model's max_length of 100"),
        ("", {}, "the prompt has no tokens"),
        ("a", {"stop": ""}, "a stop must not be empty"),
        ("a", {"stop": [7]}, "stop must hold only str"),
        ("a", {"temperature": -1}, "temperature must be"),
    ],
)
def test_a_mistake_shows_before_the_stream_is_read(talker, prompt, options, message):
    with pytest.raises((TypeError, ValueError), match=re.escape(message)):
        talker.stream(prompt, **options)
