namespace NDNet.Layers;

/// <summary>A column that a <see cref="TableEncoder"/> takes.</summary>
public sealed class TableColumn
{
    internal TableColumn(string name, Vocabulary? vocabulary, bool hasFlag)
    {
        Name = name;
        Vocabulary = vocabulary;
        HasFlag = hasFlag;
    }

    /// <summary>As it was in the table that the encoder was made from.</summary>
    public string Name { get; }

    /// <summary>The categories that have an embedding of their own; null for a column of numbers.</summary>
    public IReadOnlyList<string>? Categories => Vocabulary?.Names;

    /// <summary>Whether these are numbers of which some were missing, so that a feature says when one is.</summary>
    public bool HasFlag { get; }

    internal Vocabulary? Vocabulary { get; }
}
