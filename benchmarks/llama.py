"""Saves one Llama of SmolLM-135M's shape, with random weights, for NDNet and for llama.cpp.

usage: python llama.py FOLDER

llama.json gets a prompt, and the first ids that `transformers` continues it with. In float32, each
side must give those too.
"""

from __future__ import annotations

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import gguf
import torch
from transformers import AutoModelForCausalLM, LlamaConfig

import ndnet as nd
import ndnet.text

_CONFIG: Any = LlamaConfig(
    num_hidden_layers=30,
    hidden_size=576,
    num_attention_heads=9,
    num_key_value_heads=3,
    intermediate_size=1536,
    vocab_size=49152,
    max_position_embeddings=2048,
    rms_norm_eps=1e-5,
    tie_word_embeddings=True,
    initializer_range=0.05,  # With the usual 0.02 it repeats one id, which would check little.
)
_PROMPT_TOKENS, _NEW_TOKENS, _CHECKED_TOKENS = 64, 64, 8


def _interleaved(weight: Any) -> Any:
    """llama.cpp turns neighbouring features together, where Hugging Face pairs a head's halves."""
    halves = weight.reshape(-1, 2, _CONFIG.head_dim // 2, weight.shape[1])
    return halves.swapaxes(1, 2).reshape(weight.shape)


def _write_gguf(model: Any, path: Path) -> None:
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(_CONFIG.num_hidden_layers)
    writer.add_embedding_length(_CONFIG.hidden_size)
    writer.add_head_count(_CONFIG.num_attention_heads)
    writer.add_head_count_kv(_CONFIG.num_key_value_heads)
    writer.add_feed_forward_length(_CONFIG.intermediate_size)
    writer.add_context_length(_CONFIG.max_position_embeddings)
    writer.add_layer_norm_rms_eps(_CONFIG.rms_norm_eps)
    writer.add_tokenizer_model("llama")
    writer.add_token_list([f"<0x{i:02X}>" for i in range(_CONFIG.vocab_size)])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, _CONFIG.num_hidden_layers)
    for name, parameter in model.named_parameters():
        weight = parameter.detach().numpy()
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            weight = _interleaved(weight)
        writer.add_tensor(names[name.removesuffix(".weight")] + ".weight", weight)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main(folder: Path) -> None:
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(_CONFIG).eval()  # type: ignore[no-untyped-call]
    prompt = torch.randint(3, _CONFIG.vocab_size, (1, _PROMPT_TOKENS))
    ids = model.generate(prompt, max_new_tokens=_CHECKED_TOKENS, do_sample=False)[0].tolist()
    job = {"Prompt": ids[:_PROMPT_TOKENS], "First": ids[_PROMPT_TOKENS:], "NewTokens": _NEW_TOKENS}
    (folder / "llama.json").write_text(json.dumps(job), encoding="utf-8")
    _write_gguf(model, folder / "llama-float32.gguf")
    with tempfile.TemporaryDirectory(dir=folder) as checkpoint:
        model.save_pretrained(checkpoint)
        ours = ndnet.text.load_model(checkpoint)
    nd.save(ours, folder / "llama-float32.ndnet")
    for weights in ("int8", "int4"):
        nd.save(nd.quantize(ours, weights), folder / f"llama-{weights}.ndnet")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
