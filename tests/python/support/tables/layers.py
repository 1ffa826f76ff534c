from .inputs import B, Input, normal
from .rows import Layer, make

MLP = make.Sequential(
    make.Dense(6, 17), make.ReLU(), make.Dense(17, 8, activation="tanh"), make.Dense(8, 4)
)
CNN = make.Sequential(
    make.Conv2D(2, 5, 3, padding="same", bias=False), make.BatchNorm(5), make.ReLU(),
    make.MaxPool2D(2), make.Conv2D(5, 6, 2), make.ReLU(), make.Flatten(), make.Dense(24, 4),
)  # fmt: skip
# A number that has a flag, a category, and a number. Ids lie between integers, where finite
# differences leave them alone.
TABLE = [{"a": 1, "b": "x", "c": 2}, {"a": None, "b": "y", "c": 3}]
CELLS = Input((B, 3), lambda rng, shape: rng.integers(0, 4, shape) + rng.uniform(0.2, 0.8, shape))

ROWS = [
    Layer(make.Dense(5, 3), (B, 5)),
    Layer(make.Dense(1, 1), (B, 1)),
    Layer(make.Dense(33, 65, bias=False), (B, 2, 33)),
    Layer(make.Dense(7, 17, activation="relu"), (B, 7)),
    Layer(make.Dense(7, 17, bias=False, activation="relu"), (B, 7)),
    Layer(make.Dense(7, 4, activation="sigmoid"), (B, 7)),
    Layer(make.Conv2D(1, 1, 1), (B, 1, 1, 1)),
    Layer(make.Conv2D(3, 4, 3), (B, 3, 6, 7)),
    Layer(make.Conv2D(17, 33, 1, bias=False), (B, 17, 3, 2)),
    Layer(make.Conv2D(16, 32, 3, padding=1), (B, 16, 5, 4)),
    Layer(make.Conv2D(2, 3, (2, 3), stride=(2, 1), padding=(0, 2)), (B, 2, 7, 5)),
    Layer(make.Conv2D(2, 3, 2, stride=3, padding="valid"), (B, 2, 7, 9)),
    Layer(make.Conv2D(2, 3, 1, stride=2, padding=2), (B, 2, 3, 4)),
    Layer(make.Conv2D(2, 3, 3, stride=2, padding="same"), (B, 2, 6, 7)),
    Layer(make.Conv2D(2, 3, 4, padding="same"), (B, 2, 5, 2)),
    Layer(make.Conv2D(2, 3, 2, stride=3, padding="same", dilation=3), (B, 2, 7, 8)),
    Layer(make.Conv2D(2, 3, 3, stride=2, padding=1, dilation=(2, 3)), (B, 2, 8, 9)),
    Layer(make.Conv2D(4, 6, 3, padding=1, groups=2), (B, 4, 4, 5)),
    Layer(make.Conv2D(17, 17, 3, stride=2, padding=1, groups=17), (B, 17, 5, 6)),
    Layer(make.Conv2D(3, 6, 3, groups=3), (B, 3, 5, 5)),
    Layer(make.MaxPool2D(2), (B, 3, 5, 6)),
    Layer(make.MaxPool2D(3, stride=2, padding=1), (B, 17, 6, 7)),
    Layer(make.MaxPool2D((2, 3), stride=1, dilation=2), (B, 64, 4, 6)),
    Layer(make.MaxPool2D(2, stride=(3, 2), padding="same"), (B, 1, 7, 5)),
    Layer(make.BatchNorm(1), (B, 1, 7)),
    Layer(make.BatchNorm(3), (B, 3, 5, 7)),
    Layer(make.BatchNorm(17), (B, 17)),
    Layer(make.BatchNorm(17, eps=0.1, momentum=0.7), (B, 17, 9)),
    Layer(make.BatchNorm(64), (B, 64, 3, 2)),
    Layer(make.BatchNorm(8), (B, 8, 40, 41)),
    Layer(make.Flatten(), (B, 2, 3, 4)),
    Layer(make.Flatten(0, -2), (B, 2, 3, 4)),
    Layer(make.Dropout(0.0), (B, 9)),
    Layer(make.Dropout(0.4), (B, 9), random=True),
    Layer(make.ReLU(), (B, 19)),
    Layer(make.Sigmoid(), (B, 19)),
    Layer(make.Tanh(), (B, 19)),
    Layer(make.ClippedReLU(slope=0.1, cut=3), normal(B, 19, deviation=4)),
    Layer(make.LeakyReLU(), normal(B, 19, deviation=4)),
    Layer(make.ELU(), normal(B, 19, deviation=4)),
    Layer(make.SELU(), normal(B, 19, deviation=4)),
    Layer(make.GELU(), normal(B, 19, deviation=4)),
    Layer(make.GELU(approximate="tanh"), normal(B, 19, deviation=4)),
    Layer(make.SiLU(), normal(B, 19, deviation=4)),
    Layer(make.HardSigmoid(), normal(B, 19, deviation=4)),
    Layer(make.HardSwish(), normal(B, 19, deviation=4)),
    Layer(make.Softplus(), normal(B, 19, deviation=4)),
    Layer(make.Softmax(), (B, 19)),
    Layer(make.Softmax(1), (B, 3, 4)),
    Layer(make.Sequential(make.Conv2D(4, 18, 3, stride=2, groups=2), make.ReLU()), (B, 4, 5, 6)),
    Layer(make.Sequential(make.BatchNorm(19), make.ReLU()), (B, 19, 4)),
    Layer(make.TableEncoder(TABLE), CELLS),
    Layer(MLP, (B, 6)),
    Layer(CNN, (B, 2, 6, 6)),
]
