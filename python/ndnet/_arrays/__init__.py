"""The array class, and a module for each family of array functions."""
