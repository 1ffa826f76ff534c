"""The cases that the numerical tests run. A new op or layer needs one row in its family's file."""

from . import (
    layers,
    ops_activations,
    ops_attention,
    ops_elementwise,
    ops_linalg,
    ops_losses,
    ops_manipulation,
    ops_network,
    ops_products,
    ops_reductions,
    sequences,
    spatial,
    transformers,
    volumes,
)

OPS = [
    *ops_elementwise.ROWS,
    *ops_reductions.ROWS,
    *ops_manipulation.ROWS,
    *ops_products.ROWS,
    *ops_linalg.ROWS,
    *ops_activations.ROWS,
    *ops_losses.ROWS,
    *ops_network.ROWS,
    *ops_attention.ROWS,
    *spatial.OPS,
    *volumes.OPS,
]
LAYERS = [*layers.ROWS, *spatial.LAYERS, *volumes.LAYERS, *sequences.ROWS, *transformers.LAYERS]
