namespace NDNet.Text;

/// <summary>What a pretrained model gives.</summary>
internal enum ModelKind
{
    /// <summary>The last hidden state, (batch, time, width): there is no head.</summary>
    Encoder,

    /// <summary>Logits, (batch, labels).</summary>
    SequenceClassifier,

    /// <summary>Logits, (batch, time, labels).</summary>
    TokenClassifier,

    /// <summary>The logits of each next token, (batch, time, vocabulary).</summary>
    LanguageModel,
}

/// <summary>What a folder says about its model, beside the layers.</summary>
/// <param name="Kind">What the model gives.</param>
/// <param name="Labels">A classifier's, in the order of its logits; null for another kind.</param>
/// <param name="Dimensions">Its vocabulary and its longest length, among others.</param>
/// <param name="PadId">The id of padding, if one is named. It may lie outside the vocabulary.</param>
/// <param name="EosIds">The ids that end a generated text.</param>
/// <param name="ProblemType">"regression", "single_label_classification" or "multi_label_classification", if it is stated.</param>
internal sealed record ModelDescription(
    ModelKind Kind, IReadOnlyList<string>? Labels, Dimensions Dimensions, int? PadId, IReadOnlyList<int> EosIds, string? ProblemType);
