"""Trains a stateful LSTM to predict the next character of a text file, and lets it write some."""

import argparse
import math
import unicodedata
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import ndnet as nd
from ndnet import nn, optim

STREAMS, STEPS = 16, 48


def read_text(path: Path) -> str:
    try:
        return unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeDecodeError) as error:
        raise SystemExit(f"Cannot read {path} as UTF-8 text: {error}") from None


def batches(ids: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Cuts a text into streams, so that row i of each batch goes on from that of the last."""
    count = (len(ids) - 1) // (STREAMS * STEPS) * STREAMS * STEPS
    x, y = (
        part.reshape(STREAMS, -1, STEPS).transpose(1, 0, 2).reshape(-1, STEPS)
        for part in (ids[:count], ids[1 : count + 1])
    )
    return x, y


def loss(scores: nd.NDarray, following: nd.NDarray) -> nd.NDarray:
    return nn.cross_entropy(scores.transpose(0, 2, 1), following)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help="a UTF-8 file; its last tenth is held out")
    parser.add_argument("--epochs", type=int, default=10)
    options = parser.parse_args()
    text = read_text(options.text)
    if len(text) < (least := 10 * (STREAMS * STEPS + 1)):
        raise SystemExit(f"{options.text} has {len(text)} characters, but {least} are needed.")
    alphabet, ids = np.unique([ord(character) for character in text], return_inverse=True)
    cut = len(ids) * 9 // 10

    nd.seed(0)
    model = nn.Sequential(
        nn.Embedding(len(alphabet), 32), nn.LSTM(32, 192, stateful=True),
        nn.Dropout(0.2), nn.Dense(192, len(alphabet)),
    )  # fmt: skip
    trainer = nd.Trainer(model, loss, optim.Adam(model.parameters(), lr=5e-3, clip_norm=1))
    history = trainer.fit(
        *batches(ids[:cut]),
        epochs=options.epochs,
        batch_size=STREAMS,
        shuffle=False,
        validation=batches(ids[cut:]),
    )
    print(f"{history['val_loss'][-1] / math.log(2):.2f} bits per held-out character.\n")
    written = nd.Predictor(model).generate(ids[:1], max_new_tokens=400, temperature=0.7, seed=0)
    print("".join(chr(alphabet[i]) for i in [ids[0], *written]))


if __name__ == "__main__":
    main()
