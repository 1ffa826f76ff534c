"""C#'s chat client asks and answers as transformers does with the model's own Jinja template."""

import pytest
import torch
import transformers

import ndnet.text
from support import pretrained
from support.text_folders import their_tokenizer

CHAT = [
    {"role": "system", "content": "Be brief. "},
    {"role": "user", "content": " Le café {0}\n"},
    {"role": "assistant", "content": "今天"},
    {"role": "user", "content": "and the sea?"},
]
CHATML = (
    r"{% for m in messages %}{{ '<|im_start|>' + m.role + '\n' + m.content + '<|im_end|>\n' }}"
    r"{% endfor %}{{ '<|im_start|>assistant\n' }}"
)
OWN_SYSTEM = (
    r"{% if messages[0].role != 'system' %}"
    r"{{ '<|im_start|>system\nYou\'re the <sun>, in \\null{}.<|im_end|>\n' }}{% endif %}"
)
HEADER = r"'<|start_header_id|>' + m.role + '<|end_header_id|>\n\n'"
LLAMA_TURNS = (
    "{% for m in turns %}{{ " + HEADER + " + m.content | trim + '<|eot_id|>' }}{% endfor %}"
    r"{{ '<|start_header_id|>assistant<|end_header_id|>\n\n' }}"
)
DATED_SYSTEM = (
    "{% set date_string = '01 May 2001' %}{% set own = messages[0].role == 'system' %}"
    "{% set turns = messages[1:] if own else messages %}"
    r"{{ '<|start_header_id|>system<|end_header_id|>\n\nCutting Knowledge Date: May 2000\n' }}"
    r"{{ 'Today Date: ' + date_string + '\n\n' + (messages[0].content if own else '') | trim }}"
    "<|eot_id|>"
)
TEMPLATES = {
    "chatml": CHATML,
    "chatml-with-its-own-system-message": OWN_SYSTEM + CHATML,
    "chatml-that-trims": "{{ bos_token }}" + CHATML.replace("m.content", "m.content | trim"),
    "llama3": "{{ bos_token }}{% set turns = messages %}" + LLAMA_TURNS,
    "llama3.1": "{{ bos_token }}" + DATED_SYSTEM + LLAMA_TURNS,
}
TOKENS = ["<|im_end|>", "<|start_header_id|>", "<|end_header_id|>", "<|eot_id|>"]


@pytest.mark.parametrize("template", TEMPLATES)
def test_a_saved_model_answers_in_csharp(tmp_path, csharp, template):
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=their_tokenizer("qwen2"),
        bos_token="<|begin_of_text|>",
        eos_token="<|im_end|>" if "chatml" in template else "<|eot_id|>",
        chat_template=TEMPLATES[template],
    )
    tokenizer.add_tokens(TOKENS, special_tokens=True)
    tokenizer.save_pretrained(tmp_path)
    sizes = {"vocab_size": len(tokenizer), "max_position_embeddings": 256}
    model = pretrained.saved(tmp_path, "LlamaForCausalLM", eos_token_id=None, **sizes)
    ndnet.text.load(tmp_path).save(tmp_path / "chat.ndnet")
    csharp("chat", tmp_path, *(word for message in CHAT for word in message.values()))

    for start in range(2):
        prompt = tokenizer.apply_chat_template(CHAT[start:])["input_ids"]
        options = {"max_new_tokens": 8, "do_sample": False, "eos_token_id": tokenizer.eos_token_id}
        ids = model.generate(torch.tensor([prompt]), **options)[0, len(prompt) :]
        expected = f"{len(prompt)} {tokenizer.decode(ids, skip_special_tokens=True)}"
        assert (tmp_path / f"answer{start}.txt").read_bytes().decode() == expected
