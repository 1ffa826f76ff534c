"""The texts by which checkpoint format 1 knows each layer. Other wording would refuse old runs."""

import numpy as np
from safetensors import safe_open

import ndnet as nd
from ndnet import nn, optim
from support.small_models import layer, normal


def layers_with_texts():
    return [
        (nn.AdaptiveAvgPool2D((2, 3)), "AdaptiveAvgPool2D((2, 3))"),
        (nn.AvgPool2D(2), "AvgPool2D((2, 2), stride=(2, 2))"),
        (
            nn.AvgPool2D((3, 2), 1, 1, ceil_mode=True, count_include_pad=False),
            "AvgPool2D((3, 2), padding=(1, 1), ceil_mode=True, count_include_pad=False)",
        ),
        (nn.AvgPool3D(3, 2, 1), "AvgPool3D((3, 3, 3), stride=(2, 2, 2), padding=(1, 1, 1))"),
        (nn.BatchNorm(3), "BatchNorm(3, eps=1E-05, momentum=0.1)"),
        (nn.CausalSelfAttention(4, 2, max_length=8), "CausalSelfAttention(4, 2, max_length=8)"),
        (
            nn.CausalSelfAttention(4, 2, max_length=8, num_kv_heads=1, rotary=True, bias=False),
            "CausalSelfAttention(4, 2, max_length=8, num_kv_heads=1, rotary=True, bias=False)",
        ),
        (nn.ClippedReLU(), "ClippedReLU(slope=0, cut=20)"),
        (nn.Conv1D(2, 4, 3), "Conv1D(2, 4, 3)"),
        (
            nn.Conv1D(2, 4, 3, 2, 1, 3, 2, bias=False),
            "Conv1D(2, 4, 3, stride=2, padding=1, dilation=3, groups=2, bias=False)",
        ),
        (nn.Conv1D(2, 4, 3, padding="causal"), "Conv1D(2, 4, 3, padding='causal')"),
        (nn.Conv2D(2, 4, 3), "Conv2D(2, 4, (3, 3))"),
        (nn.Conv2D(2, 4, 3, padding="same"), "Conv2D(2, 4, (3, 3), padding='same')"),
        (
            nn.Conv2D(2, 4, (3, 1), 2, 1, 3, 2, bias=False),
            (
                "Conv2D(2, 4, (3, 1), stride=(2, 2), padding=(1, 1), "
                "dilation=(3, 3), groups=2, bias=False)"
            ),
        ),
        (
            nn.Conv3D(2, 4, 3, 2, 1, 2, 2, bias=False),
            (
                "Conv3D(2, 4, (3, 3, 3), stride=(2, 2, 2), padding=(1, 1, 1), "
                "dilation=(2, 2, 2), groups=2, bias=False)"
            ),
        ),
        (nn.ConvTranspose2D(2, 4, 3), "ConvTranspose2D(2, 4, (3, 3))"),
        (
            nn.ConvTranspose2D(2, 4, 3, 2, 1, 1, 2, False, 3),
            (
                "ConvTranspose2D(2, 4, (3, 3), stride=(2, 2), padding=(1, 1), "
                "dilation=(3, 3), output_padding=(1, 1), groups=2, bias=False)"
            ),
        ),
        (nn.Dense(2, 3), "Dense(2, 3)"),
        (nn.Dense(2, 3, False, "relu"), "Dense(2, 3, bias=False, activation='relu')"),
        (nn.Dropout(), "Dropout(0.5)"),
        (nn.ELU(), "ELU(alpha=1)"),
        (nn.Embedding(5, 2), "Embedding(5, 2)"),
        (nn.Embedding(5, 2, 1), "Embedding(5, 2, padding_idx=1)"),
        (nn.Flatten(), "Flatten()"),
        (nn.GELU(), "GELU()"),
        (nn.GELU("tanh"), "GELU(approximate='tanh')"),
        (nn.GRU(2, 3), "GRU(2, 3)"),
        (
            nn.GRU(2, 3, reset_after=False, diagonal=True),
            "GRU(2, 3, reset_after=False, diagonal=True)",
        ),
        (
            nn.GRU(2, 3, bidirectional=True, split_inputs=True),
            "GRU(2, 3, bidirectional=True, split_inputs=True)",
        ),
        (nn.GlobalAvgPool(), "GlobalAvgPool()"),
        (nn.GlobalAvgPool(keepdims=True), "GlobalAvgPool(keepdims=True)"),
        (nn.GroupNorm(2, 4, affine=False), "GroupNorm(2, 4, eps=1E-05, affine=False)"),
        (nn.HardSigmoid(), "HardSigmoid(alpha=0.16666666666666666, beta=0.5)"),
        (nn.HardSwish(), "HardSwish()"),
        (nn.Identity(), "Identity()"),
        (
            nn.InstanceNorm(3, affine=True, track_running_stats=True),
            "InstanceNorm(3, eps=1E-05, momentum=0.1, affine=True, track_running_stats=True)",
        ),
        (nn.LSTM(2, 3), "LSTM(2, 3)"),
        (
            nn.LSTM(2, 3, gate_activation="hard_sigmoid", peephole=True),
            "LSTM(2, 3, gate_activation='hard_sigmoid', peephole=True)",
        ),
        (
            nn.LSTM(2, 3, 2, bias=False, dropout=0.5),
            "LSTM(2, 3, num_layers=2, bias=False, dropout=0.5)",
        ),
        (nn.LayerDict(), "LayerDict()"),
        (nn.LayerList(), "LayerList()"),
        (nn.LayerNorm(3), "LayerNorm((3,), eps=1E-05)"),
        (nn.LayerNorm((2, 3), bias=False), "LayerNorm((2, 3), eps=1E-05, bias=False)"),
        (
            nn.LayerNorm(3, elementwise_affine=False),
            "LayerNorm((3,), eps=1E-05, elementwise_affine=False)",
        ),
        (nn.LeakyReLU(), "LeakyReLU(negative_slope=0.01)"),
        (nn.LocalContrastNorm(np.ones((3, 3))), "LocalContrastNorm((3, 3), eps=0.1)"),
        (nn.MaxPool1D(2), "MaxPool1D(2, stride=2)"),
        (
            nn.MaxPool1D(3, 1, 1, 2, ceil_mode=True),
            "MaxPool1D(3, padding=1, dilation=2, ceil_mode=True)",
        ),
        (nn.MaxPool2D(2), "MaxPool2D((2, 2), stride=(2, 2))"),
        (
            nn.MaxPool2D(3, 1, 1, 2, ceil_mode=True),
            "MaxPool2D((3, 3), padding=(1, 1), dilation=(2, 2), ceil_mode=True)",
        ),
        (nn.MaxPool3D(3, 2, 1), "MaxPool3D((3, 3, 3), stride=(2, 2, 2), padding=(1, 1, 1))"),
        (nn.MultiheadAttention(4, 2), "MultiheadAttention(4, 2)"),
        (
            nn.MultiheadAttention(4, 2, 0.5, False, True, True, 3, 5),
            (
                "MultiheadAttention(4, 2, dropout=0.5, bias=False, "
                "add_bias_kv=True, add_zero_attn=True, kdim=3, vdim=5)"
            ),
        ),
        (nn.PositionEmbedding(8, 4), "PositionEmbedding(8, 4)"),
        (nn.RMSNorm(3), "RMSNorm((3,), eps=None)"),
        (nn.RNN(2, 3), "RNN(2, 3)"),
        (
            nn.RNN(2, 3, activation="relu", stateful=True),
            "RNN(2, 3, activation='relu', stateful=True)",
        ),
        (nn.RNN(2, 3, bptt_truncate=4), "RNN(2, 3, bptt_truncate=4)"),
        (nn.ReLU(), "ReLU()"),
        (nn.RecurrentLast(), "RecurrentLast()"),
        (nn.RecurrentLast(2), "RecurrentLast(every=2)"),
        (nn.RecurrentLast(bidirectional=True), "RecurrentLast(bidirectional=True)"),
        (nn.RecurrentMean(), "RecurrentMean()"),
        (nn.RecurrentSum(), "RecurrentSum()"),
        (nn.Reshape(-1, 2), "Reshape((-1, 2))"),
        (nn.SELU(), "SELU(alpha=1.6732632423543772, gamma=1.0507009873554805)"),
        (nn.Seq2Seq(nn.GRU(2, 3), nn.GRU(2, 3)), "Seq2Seq()"),
        (nn.Sequential(), "Sequential()"),
        (nn.SiLU(), "SiLU()"),
        (nn.Sigmoid(), "Sigmoid()"),
        (nn.Softmax(), "Softmax()"),
        (nn.Softplus(), "Softplus(beta=1, threshold=20)"),
        (nn.Standardize([0.0], [1.0]), "Standardize()"),
        (nn.TableEncoder([{"x": 1, "c": "a"}]), "TableEncoder(2, 3, columns=51a182f7)"),
        (nn.Tanh(), "Tanh()"),
        (nn.TimeDistributed(nn.Tanh()), "TimeDistributed()"),
        (nn.TransformerDecoder(nn.TransformerDecoderLayer(4, 2, 6), 1), "TransformerDecoder()"),
        (nn.TransformerDecoderLayer(4, 2, 6), "TransformerDecoderLayer(4, 2)"),
        (nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 6), 1), "TransformerEncoder()"),
        (
            nn.TransformerEncoderLayer(4, 2, 6, activation="gelu", norm_first=True),
            "TransformerEncoderLayer(4, 2, activation='gelu', norm_first=True)",
        ),
        (nn.Upsample2D(2), "Upsample2D((2, 2))"),
        (
            nn.Upsample2D(size=(4, 5), mode="bilinear", align_corners=True),
            "Upsample2D(size=(4, 5), mode='bilinear', align_corners=True)",
        ),
    ]


def test_a_checkpoint_describes_each_layer_as_format_1_does(tmp_path):
    layers, texts = zip(*layers_with_texts(), strict=True)
    model = layer(lambda m, x: m.dense(x), dense=nn.Dense(2, 2), held=nn.LayerList(layers))
    trainer = nd.Trainer(model, nn.mse_loss, optim.SGD(model.parameters()))
    x, path = normal(2, 2), tmp_path / "run"
    trainer.fit(x, x, epochs=1, shuffle=False, checkpoint=path)

    with safe_open(path, "np") as file:
        fields = [item for item in file.metadata().items() if "setting.layer held." in item[0]]
    written = {key.partition("held.")[2]: text for key, text in fields}
    assert tuple(written[str(index)] for index in range(len(layers))) == texts


def test_every_built_in_layer_is_listed():
    members = [getattr(nn, name) for name in nn.__all__]
    kinds = {kind for kind in members if isinstance(kind, type) and issubclass(kind, nn.Layer)}
    assert {type(one) for one, _ in layers_with_texts()} == kinds - {nn.Layer}
