"""Random programs, each of which is one text that both NDNet and PyTorch can run."""
