import ndnet as nd
from ndnet import nn
from support.reference import by_pytorch, losses as ref

from .inputs import B, Input, N, integers, normal, positive, probabilities
from .rows import Op

WEIGHT = (0.5, 2.0, 0.25, 1.5)
SIGNS = Input((B, N), lambda rng, shape: rng.choice([-1, 1], shape))
BCE = nn.binary_cross_entropy, ref.binary_cross_entropy
BCE_WITH_LOGITS = nn.binary_cross_entropy_with_logits, ref.binary_cross_entropy_with_logits


def ctc_loss(logits, labels, lengths, **options):
    """A row has at most three inputs, so the numbers of steps follow from those of the labels."""
    return nn.ctc_loss(logits, labels, nd.asarray(lengths) + 4, lengths, **options)


def expected_ctc_loss(logits, labels, lengths, **options):
    return by_pytorch.ctc_loss(logits, labels, lengths + 4, lengths, **options)


CTC = ctc_loss, expected_ctc_loss, (B, 9, 4)

ROWS = [
    Op(nn.cross_entropy, ref.cross_entropy, (B, 4), integers(B, high=4)),
    Op(nn.cross_entropy, ref.cross_entropy, (B, 4, N), integers(B, N, high=4), reduction="none"),
    Op(nn.cross_entropy, ref.cross_entropy, (B, N), positive(B, N), reduction="sum"),
    Op(nn.cross_entropy, ref.cross_entropy, (B, 4, 9), integers(B, 9, high=4), weight=WEIGHT,
       ignore_index=1, label_smoothing=0.2),
    Op(nn.cross_entropy, ref.cross_entropy, (B, 4, N), positive(B, 4, N), weight=WEIGHT,
       label_smoothing=0.2),
    Op(*BCE, probabilities(B, N), probabilities(B, N)),
    Op(*BCE, probabilities(B, 4), integers(B, 4, high=2), weight=WEIGHT, reduction="none"),
    Op(*BCE_WITH_LOGITS, normal(B, N, deviation=9), probabilities(B, N)),
    Op(*BCE_WITH_LOGITS, (B, 4), probabilities(B, 4), weight=WEIGHT, pos_weight=WEIGHT[::-1]),
    Op(nn.kl_div, ref.kl_div, (B, N), probabilities(B, N), reduction="batchmean"),
    Op(nn.kl_div, ref.kl_div, (B, N), (B, N), log_target=True),
    Op(nn.mse_loss, ref.mse_loss, (B, N), (B, N)),
    Op(nn.mse_loss, ref.mse_loss, (B, N), (B, N), reduction="none"),
    Op(nn.l1_loss, ref.l1_loss, (B, N), (B, N)),
    Op(nn.huber_loss, ref.huber_loss, (B, N), (B, N), reduction="none", delta=0.7),
    Op(nn.hinge_loss, ref.hinge_loss, (B, N), SIGNS, reduction="sum"),
    Op(*CTC, integers(B, 5, low=1, high=4), integers(B, high=6)),
    Op(*CTC, integers(B, 4, high=3), integers(B, high=5), blank=3, reduction="none"),
]  # fmt: skip
