"""The layers for sequences, in the form of those in `layers`."""
# ruff: noqa: N802

from functools import partial

import numpy as np

from .recurrent import Recurrent, gru_cell, lstm_cell, rnn_cell

RNN, LSTM, GRU = (partial(Recurrent, cell) for cell in (rnn_cell, lstm_cell, gru_cell))


def _within(state, prefix):
    return {k.removeprefix(prefix): v for k, v in state.items() if k.startswith(prefix)}


def _named(gradients, prefix):
    return {prefix + name: value for name, value in gradients.items()}


def _scattered(shape, index, values):
    total = np.zeros(shape)
    np.add.at(total, index, values)
    return total


def Embedding(num_embeddings, embedding_dim, padding_idx=None):
    def run(state, ids, training):
        def backward(g):
            table = _scattered(state["weight"].shape, ids, g)
            table[[] if padding_idx is None else padding_idx] = 0
            return None, {"weight": table}

        return state["weight"][ids], backward

    return run


def RecurrentLast(every=None, bidirectional=False):
    def run(state, x, training):
        index = np.s_[:, every - 1 :: every] if every else np.s_[:, -1]
        if bidirectional:
            index = np.s_[:, np.repeat([-1, 0], x.shape[2] // 2), np.arange(x.shape[2])]
        return x[index], lambda g: (_scattered(x.shape, index, g), {})

    return run


def _summed(mean):
    def run(state, x, training):
        share = 1 / x.shape[1] if mean else 1
        return x.sum(1) * share, lambda g: (np.broadcast_to(g[:, None] * share, x.shape), {})

    return run


RecurrentSum, RecurrentMean = partial(_summed, False), partial(_summed, True)


def TimeDistributed(layer):
    def run(state, x, training):
        own = _within(state, "layer.")
        y, through = layer(own, x.reshape(-1, *x.shape[2:]), training)
        state.update(_named(own, "layer."))

        def backward(g):
            dx, gradients = through(g.reshape(y.shape))
            return dx.reshape(x.shape), _named(gradients, "layer.")

        return y.reshape(*x.shape[:2], *y.shape[1:]), backward

    return run


def Seq2Seq(encoder, decoder):
    """Of two recurrent layers. Its x, and so the gradient of that, is (source, target)."""

    def run(state, x, training):
        encoded, final, through_encoder = encoder.run(_within(state, "encoder."), x[0])
        ways = encoder.directions
        joined = np.concatenate([final[:, way::ways] for way in range(ways)], -1)
        y, last, through_decoder = decoder.run(_within(state, "decoder."), x[1], joined)

        def backward(g):
            dtarget, djoined, after = through_decoder(g, np.zeros(last.shape))
            dfinal = np.stack(np.split(djoined, ways, -1), 2).reshape(final.shape)
            dsource, _, before = through_encoder(np.zeros(encoded.shape), dfinal)
            return (dsource, dtarget), _named(before, "encoder.") | _named(after, "decoder.")

        return y, backward

    return run
