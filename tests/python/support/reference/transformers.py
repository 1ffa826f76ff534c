"""The layers whose reference is PyTorch's own layer, in float64. See layers.py for their form."""


class _ByPyTorch:
    def __init__(self, name, *args, **options):
        self.name, self.args, self.options = name, args, options

    def build(self):
        from support.tables import pytorch

        args = [each.build() if isinstance(each, _ByPyTorch) else each for each in self.args]
        return getattr(pytorch, self.name)(*args, **self.options).double()

    def __call__(self, state, x, training):
        import torch

        layer = self.build().train(training)
        layer.load_state_dict({name: torch.tensor(value) for name, value in state.items()})
        given, parameters = (
            torch.tensor(x.copy(), requires_grad=True),
            dict(layer.named_parameters()),
        )
        y = layer(given)

        def backward(g):
            dx, *rest = torch.autograd.grad(y, [given, *parameters.values()], torch.tensor(g))
            return dx.numpy(), {name: d.numpy() for name, d in zip(parameters, rest, strict=True)}

        return y.detach().numpy(), backward


def _named(name):
    return lambda *args, **options: _ByPyTorch(name, *args, **options)


GroupNorm = _named("GroupNorm")
InstanceNorm = _named("InstanceNorm")
PositionEmbedding = _named("PositionEmbedding")
MultiheadAttention = _named("MultiheadAttention")
CausalSelfAttention = _named("CausalSelfAttention")
TransformerEncoderLayer = _named("TransformerEncoderLayer")
TransformerEncoder = _named("TransformerEncoder")
