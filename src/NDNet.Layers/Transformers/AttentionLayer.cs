namespace NDNet.Layers;

/// <summary>
/// A layer from sequences of shape (batch, time, features) and <see cref="AttentionMasks"/> to one such sequence. The batch axis may
/// be left out. By position, <see cref="Layer.Forward"/> takes the arrays in PyTorch's order, and a last vector as the lengths.
/// </summary>
public abstract class AttentionLayer : Layer
{
    private protected AttentionLayer(AttentionSignature signature) => Names = signature;

    internal override bool IsBuiltIn => true;

    private protected AttentionSignature Names { get; }

    internal override IReadOnlyList<string> InputNames(string method) => Names.Inputs;

    internal override NDarray[] Invoke(Arguments arguments)
    {
        Require(arguments.Method == Arguments.Forward, $"{Kind} has no method '{arguments.Method}'.");
        var (sequences, masks) = Names.Read(arguments, Kind);
        return [Attend(sequences, masks)];
    }

    private protected abstract NDarray Attend(NDarray[] sequences, AttentionMasks[] masks);

    private protected void CheckSequence(string name, NDarray x, int features) => Require(
        x.Rank is 2 or 3 && x.Shape[^1] == features, $"{Kind}: expected {name} of shape (batch, time, {features}), got {x.Shape}.");

    private protected void CheckHeads(string featuresName, int features, string headsName, int heads) => Require(
        features is > 0 and < 1 << 28 && heads > 0 && features % heads == 0,
        $"{Kind}: {featuresName} must be a positive multiple of {headsName}, below 2^28, got {features} and {heads}.");
}
