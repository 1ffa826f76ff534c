"""The array class, its functions, its gradients and its files."""
