namespace NDNet.Layers;

/// <summary>Where a run stands: within an epoch, counted from 1, with the means of its measures so far. Epoch 0 is the checks.</summary>
internal sealed record FitProgress(int Epoch, int Done, int? Batches, bool EpochEnded, IReadOnlyDictionary<string, double> Measures);
