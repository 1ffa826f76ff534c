"""The optimizers in plain NumPy. Each returns the parameter after a step for every gradient."""

import numpy as np


def sgd(p, gradients, lr, momentum, dampening):
    v = None
    for g in gradients:
        v = g if v is None else momentum * v + (1 - dampening) * g
        p = p - lr * v
    return p


def adam(p, gradients, lr, eps, betas=(0.9, 0.999), eps_uncorrected=False, amsgrad=False, shrink=1):
    (b1, b2), m, v, top = betas, 0, 0, 0
    for t, g in enumerate(gradients, 1):
        m, v = b1 * m + (1 - b1) * g, b2 * v + (1 - b2) * g**2
        top = np.maximum(top, v) if amsgrad else v
        if eps_uncorrected:
            step = np.sqrt(1 - b2**t) / (1 - b1**t) * m / (np.sqrt(top) + eps)
        else:
            step = m / (1 - b1**t) / (np.sqrt(top / (1 - b2**t)) + eps)
        p = p * shrink - lr * step
    return p


def adamw(p, gradients, lr, weight_decay=0.01, **options):
    return adam(p, gradients, lr, shrink=1 - lr * weight_decay, **options)


def rmsprop(p, gradients, lr, momentum, centered, alpha=0.99, eps=1e-8):
    m = v = u = 0
    for g in gradients:
        m, v = alpha * m + (1 - alpha) * g, alpha * v + (1 - alpha) * g**2
        u = momentum * u + g / (np.sqrt(v - m**2 if centered else v) + eps)
        p = p - lr * u
    return p


def adagrad(p, gradients, lr, lr_decay, initial_accumulator_value, eps=1e-10):
    v = initial_accumulator_value
    for t, g in enumerate(gradients):
        v = v + g**2
        p = p - lr / (1 + lr_decay * t) * g / (np.sqrt(v) + eps)
    return p


def adadelta(p, gradients, lr, rho, eps=1e-6):
    u = v = 0
    for g in gradients:
        v = rho * v + (1 - rho) * g**2
        d = g * np.sqrt(u + eps) / np.sqrt(v + eps)
        u = rho * u + (1 - rho) * d**2
        p = p - lr * d
    return p


def adamax(p, gradients, lr, betas, eps=1e-8):
    (b1, b2), m, u = betas, 0, 0
    for t, g in enumerate(gradients, 1):
        m, u = b1 * m + (1 - b1) * g, np.maximum(b2 * u, np.abs(g) + eps)
        p = p - lr / (1 - b1**t) * m / u
    return p
