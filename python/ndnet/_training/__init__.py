"""`Trainer`, and what `fit` takes, shows and returns."""
