namespace NDNet.Layers;

/// <summary>What a trainer goes through: a <see cref="Dataset"/> or a <see cref="BatchStream"/>.</summary>
internal interface IData;
