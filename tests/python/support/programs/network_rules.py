"""Ways to extend a program with layers, in the orders and at the sizes that plans treat apart."""

from .program import UnfitError


def _apply(p, layer, v, *, may_freeze=True, **traits):
    frozen = may_freeze and p.random.random() < 0.15
    return p.assign(
        f"{p.member(f'frozen(nn.{layer})' if frozen else f'nn.{layer}')}({v})", **traits
    )


def _filled(p, *ranks):
    """Layers have no sizes of zero."""
    v = p.pick(*ranks)
    if 0 in p.shape(v):
        raise UnfitError
    return v


def _flag(p):
    return p.random.random() < 0.5


def _follow(p, v):
    """Any of the layers that fuse with each other, or with a product."""
    if len(p.shape(v)) > 1 and p.random.random() < 0.6:
        v = _apply(p, f"BatchNorm({p.shape(v)[1]})", v)
    if _flag(p):
        v = p.assign(f"F.relu({v})", kinks=True)
    if len(p.shape(v)) == 4 and _flag(p):
        size = p.random.choice([2, 2, 3, (2, 3)])
        padding = p.random.choice([0, 0, 1, "'same'"])
        ceil = padding != "'same'" and _flag(p)
        options = f"{p.random.choice([None, 1, 2, 3])}, {padding}, ceil_mode={ceil}"
        _apply(p, f"MaxPool2D({size}, {options})", v, may_freeze=False, kinks=True)


def dense(p):
    v = _filled(p, 1, 2, 2, 3)
    size = p.random.choice([1, 2, 9, 33, 64, 150])
    _follow(p, _apply(p, f"Dense({p.shape(v)[-1]}, {size}, bias={_flag(p)})", v, sums=True))


def winograd(p):
    """It takes 16 channels or more, and some dozens of 2×2 tiles."""
    v = _filled(p, 4)
    kind = p.random.choice(["Conv2D", "Conv2D", "Conv2D", "ConvTranspose2D"])
    padding = p.random.choice([0, 1, 1, 3, (2, 0), "'same'"])
    sizes = f"{p.shape(v)[1]}, {p.random.choice([16, 17, 24, 35])}, 3"
    _follow(p, _apply(p, f"{kind}({sizes}, padding={padding}, bias={_flag(p)})", v, sums=True))


def convolution(p):
    v = _filled(p, 3, 4)
    channels = p.shape(v)[1]
    groups = p.random.choice([g for g in (1, 1, 2, channels) if channels % g == 0])
    kinds = ["Conv1D"] if len(p.shape(v)) == 3 else ["Conv2D", "Conv2D", "ConvTranspose2D"]
    outputs = groups * p.random.choice([1, 2] if groups > 2 else [1, 3, 16])
    size, stride, dilation = p.random.randint(1, 4), p.random.randint(1, 2), p.random.randint(1, 2)
    options = f"{stride}, padding={p.random.randint(0, 2)}, dilation={dilation}, groups={groups}"
    layer = f"{p.random.choice(kinds)}({channels}, {outputs}, {size}, {options}, bias={_flag(p)})"
    _follow(p, _apply(p, layer, v, sums=True))


def normalization(p):
    v = _filled(p, 2, 3, 4)
    if _flag(p):
        v = _apply(p, f"LayerNorm({p.shape(v)[p.random.randint(1, 2) :] or 1})", v, sums=True)
    _follow(p, v)


def resampling(p):
    choices = [
        f"AvgPool2D({p.random.randint(2, 3)}, 2, {p.random.randint(0, 1)}, {_flag(p)}, {_flag(p)})",
        "Upsample2D(2, 'nearest')",
        "Upsample2D(1.5, 'bilinear')",
        f"AdaptiveAvgPool2D(({p.random.randint(1, 5)}, {p.random.choice([None, 2])}))",
        "GlobalAvgPool()",
    ]
    _apply(p, p.random.choice(choices), _filled(p, 4), may_freeze=False, sums=True)


def recurrence(p):
    """A lone row of a long sequence with a wide state runs beside any other such."""
    v = _filled(p, 3)
    if p.shape(v)[1] > 40:
        raise UnfitError
    sizes = f"{p.shape(v)[2]}, {p.random.choice([1, 5, 40, 67])}, {p.random.choice([1, 1, 2])}"
    for _ in range(p.random.randint(1, 2)):
        kind = p.random.choice(["RNN", "LSTM", "GRU"])
        layer = p.member(f"nn.{kind}({sizes}, bidirectional={_flag(p)}, bias={_flag(p)})")
        choices = [
            f"{layer}({v})",
            f"{layer}({v})",
            f"{layer}({v}, lengths=lengths({v}))",
            f"{layer}({v}, return_state=True)[1][-1]",
            f"{layer}({v}, {layer}({v}, return_state=True)[1])",
        ]
        p.assign(p.random.choice(choices), sums=True)


def same_layer_again(p):
    layers = [name for name, text in p.members.items() if text.startswith(("nn.D", "nn.B"))]
    if layers:
        _follow(p, p.assign(f"self.{p.random.choice(layers)}({_filled(p, 2, 3, 4)})", sums=True))


RULES = {
    dense: 3,
    winograd: 5,
    convolution: 3,
    normalization: 2,
    resampling: 1,
    recurrence: 4,
    same_layer_again: 1,
}

# The shapes of one row of input: tables, sequences, and images small and large.
ROWS = [
    lambda random: (random.choice([1, 4, 9, 40, 130]),),
    lambda random: (random.choice([1, 3, 20, 26]), random.choice([1, 4, 33])),
    lambda random: (random.randint(1, 4), random.randint(1, 9), random.randint(1, 9)),
    lambda random: (random.choice([16, 19]), random.randint(13, 25), random.randint(13, 25)),
]
