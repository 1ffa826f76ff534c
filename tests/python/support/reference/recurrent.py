"""Recurrent layers, one row and one step at a time.

A cell takes its weights by name, the step's projected input and the state, and returns the next
state with a backward function. That adds into the weights' gradients, and gives the gradients of
the projected input and of the state.
"""

from collections import defaultdict
from functools import partial

import numpy as np

from . import elementwise


def _curve(name, x):
    """An activation's value and slope."""
    y, backward = getattr(elementwise, name)(x)
    return y, backward(np.ones_like(x))[0]


def _recur(w, h, rows=slice(None)):
    """Uh + b for some of the gates. A U of one axis is a diagonal for each gate."""
    u = w["weight_hh"][rows]
    diagonal = u.ndim == 1
    matrix = np.vstack([np.diag(part) for part in u.reshape(-1, h.size)]) if diagonal else u

    def backward(d, dw):
        dw["weight_hh"][rows] += d * np.resize(h, d.size) if diagonal else np.outer(d, h)
        dw["bias_hh"][rows] += d
        return d @ matrix

    return matrix @ h + w["bias_hh"][rows], backward


def rnn_cell(w, a, state, activation="tanh"):
    recurred, through = _recur(w, state[0])
    h, slope = _curve(activation, a + recurred)
    return np.array([h]), lambda d, dw: (d[0] * slope, np.array([through(d[0] * slope, dw)]))


def lstm_cell(w, a, state, activation="tanh", gate_activation="sigmoid", peephole=False):
    h, c = state
    recurred, through = _recur(w, h)
    ai, af, ag, ao = np.split(a + recurred, 4)
    pi, pf, po = np.split(w["weight_ch"], 3) if peephole else (0, 0, 0)
    (i, si), (f, sf) = _curve(gate_activation, ai + pi * c), _curve(gate_activation, af + pf * c)
    g, sg = _curve(activation, ag)
    next_c = f * c + i * g
    (o, so), (out, sout) = _curve(gate_activation, ao + po * next_c), _curve(activation, next_c)

    def backward(d, dw):
        do = d[0] * out * so
        dc = d[1] + d[0] * o * sout + do * po
        di, df = dc * g * si, dc * c * sf
        if peephole:
            dw["weight_ch"] += np.concatenate([di * c, df * c, do * next_c])
        da = np.concatenate([di, df, dc * i * sg, do])
        return da, np.array([through(da, dw), dc * f + di * pi + df * pf])

    return np.array([o * out, next_c]), backward


def gru_cell(w, a, state, activation="tanh", gate_activation="sigmoid", reset_after=True):
    (h,) = state
    gates, candidate = slice(2 * h.size), slice(2 * h.size, None)
    recurred, through_gates = _recur(w, h, gates)
    both, slopes = _curve(gate_activation, a[gates] + recurred)
    r, z = np.split(both, 2)
    u, through_candidate = _recur(w, h if reset_after else r * h, candidate)
    n, sn = _curve(activation, a[candidate] + (r * u if reset_after else u))

    def backward(d, dw):
        dn = d[0] * (1 - z) * sn
        inner = through_candidate(dn * r if reset_after else dn, dw)
        dr, dh = (dn * u, inner) if reset_after else (inner * h, inner * r)
        dgates = np.concatenate([dr, d[0] * (h - n)]) * slopes
        return np.concatenate([dgates, dn]), np.array([d[0] * z + dh + through_gates(dgates, dw)])

    return np.array([z * h + (1 - z) * n]), backward


def _walk(cell, w, x, state, truncate):
    """One direction of one row. Each output's error goes back by itself, as far as it may."""
    outputs, passes = [], []
    for features in x:
        state, through = cell(w, w["weight_ih"] @ features + w["bias_ih"], state)
        outputs.append(state[0])
        passes.append(through)

    def backward(g, dfinal, dw):
        dx, dinitial = np.zeros(x.shape), np.zeros(state.shape)
        for start, error in enumerate(g):
            d = dfinal * (start == len(x) - 1)
            d[0] += error
            stop = 0 if truncate is None else max(start - truncate, 0)
            for t in reversed(range(stop, start + 1)):
                da, d = passes[t](d, dw)
                dw["weight_ih"] += np.outer(da, x[t])
                dw["bias_ih"] += da
                dx[t] += da @ w["weight_ih"]
            dinitial += d * (stop == 0)
        return dx, dinitial

    return np.array(outputs), state, backward


class Recurrent:
    """A stack of layers. A state here is one array: (h and perhaps c, layers, batch, hidden)."""

    def __init__(
        self, cell, input_size, hidden_size, num_layers=1, *, bidirectional=False,
        split_inputs=False, bptt_truncate=None, bias=True, diagonal=False, **options,
    ):  # fmt: skip
        self.cell, self.hidden, self.layers = partial(cell, **options), hidden_size, num_layers
        self.directions, self.split, self.truncate = 1 + bidirectional, split_inputs, bptt_truncate
        self.parts = 2 if cell is lstm_cell else 1

    def state_shape(self, batch):
        return self.parts, self.layers * self.directions, batch, self.hidden

    def __call__(self, weights, x, training):
        y, final, backward = self.run(weights, x)
        return y, lambda g: backward(g, np.zeros(final.shape))[::2]

    def run(self, weights, x, initial=None, lengths=None):
        """Gives y, the final state and `backward(g, dfinal) -> (dx, dinitial, gradients)`."""
        initial = np.zeros(self.state_shape(len(x))) if initial is None else initial
        lengths = [x.shape[1]] * len(x) if lengths is None else lengths
        final, passes = np.zeros(initial.shape), []
        for layer in range(self.layers):
            y = np.zeros((*x.shape[:2], self.directions * self.hidden))
            passes.append((x.shape, []))
            for back in range(self.directions):
                index, suffix = layer * self.directions + back, f"_l{layer}" + "_reverse" * back
                w = {k.removesuffix(suffix): v for k, v in weights.items() if k.endswith(suffix)}
                w = dict.fromkeys(["bias_ih", "bias_hh"], np.zeros(len(w["weight_ih"]))) | w
                half = x.shape[2] // 2
                reads = slice(back * half, (back + 1) * half) if self.split else slice(None)
                writes = slice(back * self.hidden, (back + 1) * self.hidden)
                for row, length in enumerate(lengths):
                    steps = slice(length - 1, None, -1) if back else slice(length)
                    source, target, own = (row, steps, reads), (row, steps, writes), (index, row)
                    y[target], final[:, index, row], through = _walk(
                        self.cell, w, x[source], initial[:, index, row], self.truncate
                    )
                    passes[-1][1].append((through, w, suffix, source, target, own))
            x = y

        def backward(g, dfinal):
            dinitial, gradients = np.zeros(initial.shape), defaultdict(int)
            for shape, walks in reversed(passes):
                dx = np.zeros(shape)
                for through, w, suffix, source, target, (index, row) in walks:
                    dw = {name: np.zeros(value.shape) for name, value in w.items()}
                    part, dinitial[:, index, row] = through(g[target], dfinal[:, index, row], dw)
                    dx[source] += part
                    for name, value in dw.items():
                        gradients[name + suffix] += value
                g = dx
            return g, dinitial, {name: gradients[name] for name in weights}

        return x, final, backward
