"""Ways to extend a program with array functions."""

from .program import UnfitError

_SMOOTH = [
    "xp.tanh(#)", "xp.sin(#)", "F.sigmoid(#)", "F.gelu(#)", "F.silu(#)", "F.softplus(#)", "-#",
    "xp.exp(xp.cos(#))", "xp.log1p(# * #)", "xp.sqrt(# ** 2 + 1)", "0.5 * # - 1", "2 / (3 + # * #)",
]  # fmt: skip
_KINKED = ["F.relu(#)", "xp.abs(#)", "F.leaky_relu(#, 0.2)", "xp.clip(#, -0.7, 0.9)"]


def _axis(p, v):
    if not (rank := len(p.shape(v))):
        raise UnfitError
    return p.random.randrange(-rank, rank)


def _leaf(p, shape):
    if p.random.random() < 0.7:
        return p.member(f"parameter({shape})")
    return p.member(f"constant({shape}, {p.random.randrange(100)})")


def _broadcasting(p, shape):
    """A shape that broadcasts to the given one."""
    return tuple(p.random.choice([1, n, n]) for n in shape[p.random.randint(0, len(shape)) :])


def _partner(p, v):
    return p.pick() if p.random.random() < 0.5 else _leaf(p, _broadcasting(p, p.shape(v)))


def _index(p, v, *others):
    parts = [":", ":", "1:", ":-1", "::2", "1::3", "0", "-1", *others]
    chosen = [p.random.choice(parts) for _ in range(p.random.randint(0, len(p.shape(v))))]
    return ", ".join([*chosen, "..."] if p.random.random() < 0.5 else ["...", *chosen])


def unary(p):
    text = p.random.choice(_SMOOTH + 2 * _KINKED)
    p.assign(text.replace("#", p.pick()), kinks=text in _KINKED)


def binary(p):
    v = p.pick()
    a, b = p.random.sample([v, _partner(p, v)], 2)
    smooth = [f"{a} + {b}", f"{a} - {b}", f"{a} * {b}", f"{a} / (2 + xp.sin({b}))"]
    smooth.append(f"xp.where(constant({_broadcasting(p, p.shape(v))}, 1) > 0, {a}, {b})")
    text = p.random.choice([*smooth, *smooth, f"xp.maximum({a}, {b})", f"xp.minimum({a}, {b})"])
    p.assign(text, kinks=text not in smooth)


def leaf(p):
    """Later statements may then depend on weights alone, which a predictor works out once."""
    p.assign(_leaf(p, p.shape(p.pick())[p.random.randint(0, 1) :]))


def reduction(p):
    v = p.pick()
    axes = tuple({_axis(p, v) % len(p.shape(v)) for _ in range(p.random.randint(1, 3))})
    name = p.random.choice(["sum", "mean", "max", "min", "logsumexp", "var"])
    options = f"axis={axes}, keepdims={p.random.random() < 0.5}" + ", correction=0" * (
        name == "var"
    )
    p.assign(f"xp.{name}({v}, {options})", sums=True, kinks=name in ("max", "min"))


def along_an_axis(p):
    v = p.pick()
    axis = _axis(p, v)
    choices = [
        f"F.softmax({v}, {axis})",
        f"F.log_softmax({v}, {axis})",
        f"xp.cumulative_sum({v}, axis={axis})",
        f"xp.cumulative_prod(xp.tanh({v}), axis={axis})",
        f"xp.prod(xp.cos({v}), axis={axis})",
        f"xp.linalg.vector_norm(xp.cos({v}) + 2, axis={axis})",
        f"xp.sort({v}, axis={axis})",
    ]
    text = p.random.choice(choices)
    p.assign(text, sums="sort" not in text, kinks="sort" in text)


def product(p):
    v = p.pick(1, 2, 3, 4)
    shape, n = p.shape(v), p.random.choice([1, 3, 17, 70])
    choices = [
        lambda: f"{v} @ {_leaf(p, (shape[-1], n))}",
        lambda: f"{v} @ xp.tanh({_leaf(p, (n, shape[-1]))}).mT",
        lambda: f"{v} @ {_leaf(p, shape[-1:])}",
        lambda: f"{_leaf(p, (n, shape[-2:][0]))} @ {v}",
        lambda: f"{v} @ {p.pick(2, 3, 4)}.mT",
        lambda: f"{p.pick(2, 3, 4)}.mT @ {v}",
        lambda: f"xp.einsum('...i,ji,j->j...', {v}, {_leaf(p, (n, shape[-1]))}, {_leaf(p, (n,))})",
        lambda: f"xp.einsum('...ij,...kj->k...', {p.pick(2, 3, 4)}, {v})",
        lambda: f"F.linear({v}, {p.pick(2)})",
    ]
    p.assign(f"({p.random.choice(choices)()}) / 4", sums=True)


def view(p):
    v = p.pick(1, 2, 3, 4)
    rank = len(p.shape(v))
    choices = [
        f"{v}[{_index(p, v)}]",
        f"{v}[{_index(p, v, 'None', '2:2')}]",
        f"xp.permute_dims({v}, {tuple(p.random.sample(range(rank), rank))})",
        f"xp.swapaxes({v}, {_axis(p, v)}, -1)",
        f"xp.flip({v}, ({_axis(p, v)},))",
        f"{v}.flatten({_axis(p, v)})",
        f"{v}.flatten(0, {_axis(p, v)})",
        f"{v}.reshape({v}.shape[0], 1, -1)",
        f"xp.broadcast_to({v}[:, None], ({v}.shape[0], 3, *{v}.shape[1:]))",
    ]
    p.assign(p.random.choice(choices))


def rearrangement(p):
    v = p.pick(1, 2, 3, 4)
    axis = _axis(p, v)
    picks = [p.random.randint(-2, 1) for _ in range(p.random.randint(1, 4))]
    choices = [
        f"{v}[{':, ' * (axis % len(p.shape(v)))}{picks}]",
        f"{v}[..., {picks}, {picks[::-1]}]",
        f"xp.concat([{v}, {p.pick()}, {v}], axis={axis})",
        f"xp.stack([{p.pick()}, {v}], axis={axis})",
        f"xp.roll({v}, {p.random.randint(-3, 3)}, {axis})",
        f"xp.repeat({v}, 2, axis={axis})",
        f"xp.tril({v}, 1)",
    ]
    p.assign(p.random.choice(choices))


def without_gradient(p):
    v = p.pick()
    cut = p.random.choice([f"cut = {v}.detach()", f"with xp.no_grad():\n    cut = xp.cos({v})"])
    p.add(f"{cut}\n$ = {v} * cut")


def write(p):
    """Changes a copy, or a view of it, and reads another view that was made before."""
    v = p.pick(1, 2, 3, 4)
    lines = [f"$ = copy({v})", f"seen = $[{_index(p, v)}]"]
    for _ in range(p.random.randint(1, 3)):
        index = p.random.choice([_index(p, v), _index(p, v), "...", "..., [-1, 0]"])
        value = p.random.choice(["0", "1.5", _leaf(p, ()), f"xp.sin({v}[{index}])"])
        sign = p.random.choice(["=", "=", "+=", "*="]) if "[-1, 0]" not in index else "="
        choices = [
            f"$[{index}] {sign} {value}",
            f"$[{index}] {sign} {value}",
            f"xp.swapaxes($, 0, -1)[-1] {sign} 0.5",
            f"$[..., constant({p.shape(v)[-1:]}, 2) > 0] = 0.25",
            f"$ += {_partner(p, v)}",
            "seen *= 2",
        ]
        if "[-1, 0]" not in index or p.shape(v)[-1] > 1:
            lines.append(p.random.choice(choices))
    p.add("\n".join([*lines, p.random.choice(["$ = seen", "$ = $ + seen.mean()", "del seen"])]))


RULES = {
    unary: 3,
    binary: 4,
    leaf: 1,
    reduction: 2,
    along_an_axis: 1,
    product: 3,
    view: 4,
    rearrangement: 2,
    without_gradient: 0.5,
    write: 3,
}
