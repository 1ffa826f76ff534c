"""The random ops, each in a function of one array."""

import ndnet as nd

SAMPLERS = {
    "uniform": lambda x: x + nd.random.uniform(size=x.shape),
    "normal": lambda x: x + nd.random.normal(size=x.shape),
    "integers": lambda x: x + nd.random.integers(-9, x.shape[0], x.shape),
    "bernoulli": lambda x: x + nd.random.bernoulli(nd.tanh(x * x)),
    "categorical": lambda x: nd.random.categorical(nd.stack([x, -x, x * x], -1)) + x,
    "permutation": nd.random.permutation,
}
