"""Compiled plans, prediction and the model file."""
