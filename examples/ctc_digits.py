"""Reads strips of 1 to 6 handwritten digits, trained by CTC with no word of where each digit lies.

The strips are made of scikit-learn's 8×8 digits, from E. Alpaydin and C. Kaynak's "Optical
Recognition of Handwritten Digits". No image of the test's strips is seen in training.
"""

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits

import ndnet as nd
from ndnet import nn, optim

LONGEST, WIDEST_GAP, BLANK = 6, 3, 10
Integers = NDArray[np.int64]


class Reader(nn.Layer):
    """Scores the ten digits and the blank at every second column of (batch, 8, width) strips."""

    def __init__(self) -> None:
        self.features = nn.Sequential(nn.Conv1D(8, 64, 7, stride=2, padding=3), nn.ReLU())
        self.columns = nn.GRU(64, 64, bidirectional=True)
        self.head = nn.Dense(128, BLANK + 1)

    def forward(self, strips: nd.NDarray, steps: nd.NDarray) -> nd.NDarray:
        features = self.features(strips).swapaxes(1, 2)
        return nn.log_softmax(self.head(self.columns(features, lengths=steps)))


def loss(log_probs: nd.NDarray, targets: tuple[nd.NDarray, ...]) -> nd.NDarray:
    labels, steps, lengths = targets
    return nn.ctc_loss(log_probs, labels, steps, lengths, blank=BLANK)


def make_strips(
    images: NDArray[np.float64], digits: Integers, count: int
) -> tuple[NDArray[np.float32], Integers, Integers, Integers]:
    """Returns padded strips and their labels, and then how many steps and labels each has."""
    rng = np.random.default_rng(0)
    picks = rng.integers(len(images), size=(count, LONGEST))
    ends = np.cumsum(8 + rng.integers(WIDEST_GAP + 1, size=picks.shape), axis=1)
    lengths = rng.integers(1, LONGEST + 1, count)
    strips = np.zeros((count, 8, LONGEST * (8 + WIDEST_GAP)), np.float32)
    for row, length in enumerate(lengths):
        for pick, end in zip(picks[row, :length], ends[row], strict=False):
            strips[row, :, end - 8 : end] = images[pick] / 16
    return strips, digits[picks], (ends[np.arange(count), lengths - 1] + 1) // 2, lengths


def decode(classes: Integers) -> list[int]:
    """Merges repeated classes, and drops the blanks."""
    is_new = np.diff(classes, prepend=BLANK) != 0
    return [int(c) for c in classes[is_new & (classes != BLANK)]]


def main(examples: int = 8000, epochs: int = 4) -> float:
    data = load_digits()
    order = np.random.default_rng(0).permutation(len(data.images))
    train, test = order[:1400], order[1400:]

    nd.seed(0)
    model = Reader()
    optimizer = optim.Adam(model.parameters(), lr=1e-2, schedule=optim.Cosine(epochs, per="epoch"))
    strips, labels, steps, lengths = make_strips(data.images[train], data.target[train], examples)
    trainer = nd.Trainer(model, loss, optimizer)
    trainer.fit((strips, steps), (labels, steps, lengths), epochs=epochs, batch_size=32)

    strips, labels, steps, lengths = make_strips(data.images[test], data.target[test], 1000)
    best = nd.Predictor(model)(strips, steps).argmax(2)
    rows = zip(best, steps, labels, lengths, strict=True)
    right = float(np.mean([decode(c[:t]) == list(label[:n]) for c, t, label, n in rows]))
    print(f"{right:.1%} of {len(strips)} unseen strips are read without a mistake.")
    return right


if __name__ == "__main__":
    main()
