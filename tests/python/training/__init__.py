"""Optimizers, schedules, `Trainer` and `fit`."""
