using System.Runtime.CompilerServices;

namespace NDNet.Layers;

/// <summary>Inputs with their targets, one example a row: a data set or a batch. A tuple <c>(x, y)</c> converts to it.</summary>
public sealed class Examples
{
    private readonly Dataset _unweighted;

    /// <param name="x">Each of the model's inputs.</param>
    /// <param name="y">The targets.</param>
    public Examples(IReadOnlyList<NDarray> x, NDarray y) => _unweighted = new(Arguments.Of(x), [y]);

    /// <param name="x">Each of the model's inputs.</param>
    /// <param name="y">Each of the targets, for a <see cref="MultiOutputLoss"/>.</param>
    [OverloadResolutionPriority(-1)]
    public Examples(IReadOnlyList<NDarray> x, IReadOnlyList<NDarray> y) => _unweighted = new(Arguments.Of(x), Arguments.Of(y).Arrays);

    /// <summary>How much each row counts in the loss and the metrics, in shape (N,). A weight of 2 is as if the row came twice.</summary>
    public NDarray? SampleWeight { get; init; }

    internal Dataset Data => SampleWeight is null ? _unweighted : _unweighted.WithWeights(Column.Of(SampleWeight));

    /// <summary>For a model with one input.</summary>
    public static implicit operator Examples((NDarray X, NDarray Y) pair) => new([pair.X], pair.Y);
}
