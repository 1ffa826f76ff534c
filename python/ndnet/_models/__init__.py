"""What is done with a finished model: saving, loading and prediction."""
