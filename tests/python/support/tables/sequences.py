"""The layers for sequences: `ROWS` take one float input, and `CALLS` take ids or several inputs."""

import numpy as np

from .inputs import B, as_input, integers, is_float
from .rows import Layer, make


class Call(Layer):
    """A layer's recipe and its inputs. With `lengths`, those of the first input come last."""

    def __init__(self, recipe, *inputs, lengths=False):
        super().__init__(recipe, inputs[0])
        self.inputs, self.lengths = [as_input(given) for given in inputs], lengths
        if lengths:
            self.inputs.append(integers(B, low=1, high=self.input.axes[1] + 1))

    def draw(self, dtype=np.float64, batch=3):
        rng = np.random.default_rng(0)
        arrays = [given.draw(rng, batch) for given in self.inputs]
        return tuple(x.astype(dtype) if is_float(x) else x for x in arrays)

    def __str__(self):
        return "-".join(map(str, [self.recipe, *self.inputs]))


ROWS = [
    Layer(make.RNN(3, 5), (B, 4, 3)),
    Layer(make.LSTM(1, 1), (B, 1, 1)),
    Layer(make.LSTM(3, 5, 2, bidirectional=True), (B, 3, 3)),
    Layer(make.GRU(4, 17, bias=False), (B, 4, 4)),
    Layer(make.RecurrentLast(), (B, 4, 3)),
    Layer(make.RecurrentLast(every=2), (B, 5, 3)),
    Layer(make.RecurrentLast(bidirectional=True), (B, 4, 6)),
    Layer(make.RecurrentSum(), (B, 4, 3, 2)),
    Layer(make.RecurrentMean(), (B, 4, 17)),
    Layer(make.TimeDistributed(make.Conv2D(2, 3, 2)), (B, 4, 2, 3, 3)),
    Layer(make.TimeDistributed(make.BatchNorm(3)), (B, 4, 3)),
]

CLASSIFIER = make.Sequential(
    make.Embedding(9, 4, padding_idx=0), make.LSTM(4, 5, bidirectional=True),
    make.RecurrentLast(bidirectional=True), make.Dense(10, 3),
)  # fmt: skip
PYRAMID = make.Sequential(make.GRU(3, 4), make.RecurrentLast(every=2))

CALLS = [
    Call(make.Embedding(4, 17), integers(B, 6, high=4)),
    Call(make.Embedding(3, 1, padding_idx=-1), integers(B, high=3)),
    Call(make.Embedding(5, 3, padding_idx=1), integers(B, 2, 4, high=5)),
    Call(make.RNN(3, 4, bidirectional=True), (B, 5, 3), lengths=True),
    Call(make.RecurrentLast(), (B, 5, 3), lengths=True),
    Call(make.RecurrentLast(bidirectional=True), (B, 5, 4), lengths=True),
    Call(make.RecurrentSum(), (B, 5, 3, 2), lengths=True),
    Call(make.RecurrentMean(), (B, 5, 17), lengths=True),
    Call(CLASSIFIER, integers(B, 5, high=9), lengths=True),
    Call(PYRAMID, (B, 7, 3), lengths=True),
    Call(make.Seq2Seq(make.LSTM(3, 5), make.LSTM(2, 5)), (B, 4, 3), (B, 3, 2)),
    Call(
        make.Seq2Seq(make.GRU(3, 2, 2, bidirectional=True), make.GRU(2, 4, 2)),
        (B, 5, 3), (B, 3, 2), lengths=True,
    ),
]  # fmt: skip

STATEFUL = Layer(make.GRU(3, 4, stateful=True), (B, 2, 3))
STATEFUL_CONV = Layer(make.Conv1D(2, 3, 3, padding="causal", dilation=2, stateful=True), (B, 2, 3))

STANDARD_CELLS = [
    make.RNN(3, 5),
    make.RNN(2, 17, 2, bidirectional=True, activation="relu"),
    make.LSTM(1, 1),
    make.LSTM(5, 33, bias=False),
    make.LSTM(3, 7, 3, bidirectional=True),
    make.GRU(7, 19),
    make.GRU(3, 4, 2, bidirectional=True, bias=False),
]
"""Those that PyTorch has too."""

CELLS = [
    *STANDARD_CELLS,
    make.RNN(4, 3, 2, bidirectional=True, split_inputs=True, activation="sigmoid"),
    make.RNN(3, 5, bptt_truncate=0),
    make.RNN(3, 17, bptt_truncate=1),
    make.RNN(3, 4, 2, bidirectional=True, bptt_truncate=2),
    make.LSTM(3, 19, peephole=True),
    make.LSTM(6, 5, 2, bidirectional=True, split_inputs=True, peephole=True, bias=False),
    make.LSTM(3, 9, activation="relu", gate_activation="tanh"),
    make.GRU(3, 17, reset_after=False),
    make.GRU(4, 5, 2, bidirectional=True, split_inputs=True, reset_after=False, bias=False),
    make.GRU(3, 9, bidirectional=True, diagonal=True),
    make.GRU(3, 17, 2, diagonal=True, reset_after=False),
    make.GRU(3, 6, activation="sigmoid", gate_activation="tanh"),
    make.RNN(3, 19, activation="clipped_relu"),
    make.LSTM(3, 5, activation="gelu", gate_activation="hard_sigmoid", peephole=True),
    make.GRU(3, 5, activation="elu", gate_activation="hard_sigmoid", reset_after=False),
]
