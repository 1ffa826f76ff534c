"""PyTorch's layers for sequences, under NDNet's names and arguments."""

import torch
from torch import nn
from torch.nn.utils import rnn


class _Recurrent:
    def __init__(self, *args, activation=None, **kwargs):
        named = {"nonlinearity": activation} if activation else {}
        super().__init__(*args, batch_first=True, **named, **kwargs)

    def forward(self, x, state=None, lengths=None, return_state=False):
        if lengths is None:
            y, state = super().forward(x, state)
        else:
            packed = rnn.pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
            y, state = super().forward(packed, state)
            y, _ = rnn.pad_packed_sequence(y, batch_first=True, total_length=x.shape[1])
        return (y, state) if return_state else y


class RNN(_Recurrent, nn.RNN):
    pass


class LSTM(_Recurrent, nn.LSTM):
    pass


class GRU(_Recurrent, nn.GRU):
    pass


class RecurrentLast(nn.Module):
    def __init__(self, every=None, bidirectional=False):
        super().__init__()
        self.every, self.bidirectional = every, bidirectional

    def forward(self, x):
        if self.bidirectional:
            return torch.cat([x[:, -1].chunk(2, -1)[0], x[:, 0].chunk(2, -1)[1]], -1)
        return x[:, self.every - 1 :: self.every] if self.every else x[:, -1]


class RecurrentSum(nn.Module):
    def forward(self, x):
        return x.sum(1)


class RecurrentMean(nn.Module):
    def forward(self, x):
        return x.mean(1)


class TimeDistributed(nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x):
        return self.layer(x.flatten(0, 1)).unflatten(0, x.shape[:2])
