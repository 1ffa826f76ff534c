"""Arrays, training and prediction on the OpenCL device, which in CI is PoCL."""
