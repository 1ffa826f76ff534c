"""Trains a small GPT on the characters of a text file, and saves it for C# to write with.

usage: python examples/gpt.py BOOK.txt [--steps 2000] [--device gpu]
       dotnet run --project samples/Generate -c Release -- gpt.ndnet "Once upon a time"
"""

import argparse
import math
import unicodedata
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import ndnet as nd
from ndnet import nn, optim

CONTEXT, WIDTH, HEADS, BLOCKS, BATCH = 64, 128, 4, 4, 12


class Block(nn.Layer):
    def __init__(self) -> None:
        self.attention = nn.Sequential(
            nn.LayerNorm(WIDTH),
            nn.CausalSelfAttention(WIDTH, HEADS, max_length=CONTEXT, rotary=True),
            nn.Dropout(0.1),
        )
        self.mlp = nn.Sequential(
            nn.LayerNorm(WIDTH),
            nn.Dense(WIDTH, 4 * WIDTH),
            nn.GELU(),
            nn.Dense(4 * WIDTH, WIDTH),
            nn.Dropout(0.1),
        )

    def forward(self, x: nd.NDarray) -> nd.NDarray:
        x = x + self.attention(x)
        change: nd.NDarray = self.mlp(x)
        return x + change


def gpt(vocabulary: int) -> nn.Layer:
    """From ids of shape (batch, time) to the logits of each one's successor."""
    blocks = [Block() for _ in range(BLOCKS)]
    head = nn.LayerNorm(WIDTH), nn.Dense(WIDTH, vocabulary)
    return nn.Sequential(nn.Embedding(vocabulary, WIDTH), *blocks, *head)


def loss(logits: nd.NDarray, following: nd.NDarray) -> nd.NDarray:
    return nn.cross_entropy(logits.transpose(0, 2, 1), following)


def read_text(path: Path) -> str:
    try:
        return unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeDecodeError) as error:
        raise SystemExit(f"Cannot read {path} as UTF-8 text: {error}") from None


def main() -> None:
    parser = argparse.ArgumentParser(description="Trains a small GPT on a text file.")
    parser.add_argument("text", type=Path, help="a UTF-8 file; its last tenth is held out")
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--output", default="gpt.ndnet")
    options = parser.parse_args()
    text = read_text(options.text)
    if len(text) < (least := 10 * (CONTEXT + 1)):
        raise SystemExit(f"{options.text} has {len(text)} characters, but {least} are needed.")
    alphabet = sorted(set(text))
    id_of = {character: i for i, character in enumerate(alphabet)}
    ids = np.fromiter(map(id_of.get, text), np.int32)
    # A window is an input and, one character later, its targets.
    cut = len(ids) * 9 // 10
    windows = sliding_window_view(ids[:cut], CONTEXT + 1)
    held_out = sliding_window_view(ids[cut:], CONTEXT + 1)[::CONTEXT]

    nd.seed(0)
    random, model = np.random.default_rng(0), gpt(len(alphabet))
    optimizer = optim.AdamW(model.parameters(), lr=2e-3, clip_norm=1)
    trainer = nd.Trainer(model, loss, optimizer, device=options.device)
    for step in range(1, options.steps + 1):
        batch = windows[random.integers(len(windows), size=BATCH)]
        trainer.step(batch[:, :-1], batch[:, 1:])
        if step % 200 == 0 or step == options.steps:
            nats = trainer.evaluate(held_out[:, :-1], held_out[:, 1:])["loss"]
            print(f"Step {step}: {nats / math.log(2):.2f} bits per held-out character.")

    metadata = {"alphabet": alphabet, "context": CONTEXT}
    nd.save(model, options.output, example=windows[:2, :8], dynamic_axes=(0, 1), metadata=metadata)
    prompt = ids[cut : cut + 8]
    predictor = nd.Predictor(model, device=options.device)
    new = predictor.generate(prompt, max_new_tokens=CONTEXT - len(prompt), temperature=0.7, seed=0)
    print("".join(alphabet[i] for i in [*prompt, *new]))


if __name__ == "__main__":
    main()
