"""`ndnet.text`."""
