// Batch normalization of one element, less its channel's mean.
FUNCTION T normalized(T centred, T scale, T bias) { return fma(centred, scale, bias); }

// The gradient that a fused ReLU lets through. Computing the output again is cheaper than reading it.
FUNCTION T rectified_gradient(T g, T centred, T scale, T bias) { return normalized(centred, scale, bias) <= 0 ? 0 : g; }
