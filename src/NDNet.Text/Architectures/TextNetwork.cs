using NDNet.Layers;
using NDNet.Storage;

namespace NDNet.Text;

/// <summary>A model's inputs, each of shape (batch, time).</summary>
internal readonly record struct Tokens(NDarray Ids, NDarray? Mask, NDarray? Types)
{
    /// <summary>The mask as attention takes it.</summary>
    public NDarray? KeyMask => Mask is null ? null : ND.NotEqual(Mask, 0).Reshape(Ids.Shape[0], 1, 1, Ids.Shape[1]);
}

/// <summary>What all architectures have in common.</summary>
/// <param name="Vocabulary">The number of ids.</param>
/// <param name="Width">Of the hidden states.</param>
/// <param name="MaxLength">The most tokens in a row.</param>
/// <param name="IsCausal">Whether a token sees only those before it.</param>
/// <param name="HasTokenTypes">Whether there is a table of token types.</param>
internal readonly record struct Dimensions(int Vocabulary, int Width, int MaxLength, bool IsCausal = false, bool HasTokenTypes = false);

/// <summary>A block that takes token ids: a base model, or one with a head.</summary>
internal abstract class TextNetwork(Dimensions dimensions, params Part[] parts) : Block(parts)
{
    private static readonly string[] Inputs = ["input_ids", "attention_mask", "token_type_ids"];

    public Dimensions Dimensions => dimensions;

    /// <summary>Null unless this is the whole of what was loaded.</summary>
    public (Blueprint Blueprint, ModelDescription Description)? Origin { get; set; }

    internal override OwnSignature Signature
    {
        get
        {
            OrderedDictionary<string, long> defaults = new() { ["attention_mask"] = 1 };
            if (dimensions.HasTokenTypes)
            {
                defaults["token_type_ids"] = 0;
            }

            Shape shape = [2, Math.Min(4, dimensions.MaxLength)];
            NDarray ids = ND.Remainder(ND.Arange(shape.Size).Reshape(shape), dimensions.Vocabulary);
            return new([ids, .. defaults.Values.Select(fill => ND.FullLike(ids, fill))], ["batch", "time"], defaults);
        }
    }

    internal override IReadOnlyList<string> InputNames(string method) => Inputs;

    internal override NDarray[] Invoke(Arguments arguments)
    {
        Require(arguments.Method == Arguments.Forward, $"{Kind} has no method '{arguments.Method}'.");
        string[] names = arguments.Names ?? [.. Inputs.Take(arguments.Arrays.Length)];
        Require(
            names.Contains(Inputs[0]) && names.Intersect(Inputs).Count() == arguments.Arrays.Length,
            $"{Kind}: expected input_ids, and perhaps attention_mask and token_type_ids, "
                + $"got {arguments.Arrays.Length} inputs{(arguments.Names is null ? "" : $" ({string.Join(", ", names)})")}.");
        NDarray?[] given = Array.ConvertAll(Inputs, name => arguments.Arrays.ElementAtOrDefault(Array.IndexOf(names, name)));
        NDarray ids = given[0]!;
        Require(
            ids.DType.IsInteger() && ids.Shape is [_, > 0],
            $"{Kind}: expected input_ids as integers of shape (batch, time), got {ids.Value.Spec}.");
        Require(ids.Shape[1] <= dimensions.MaxLength, $"{Kind}: expected at most {dimensions.MaxLength:N0} tokens, got {ids.Shape[1]:N0}.");
        foreach (var (name, input) in Inputs.Zip(given))
        {
            Require(input is null || input.Shape == ids.Shape, $"{Kind}: expected {name} of shape {ids.Shape}, got {input?.Shape}.");
        }

        return [Compute(new Tokens(ids, given[1], given[2]))];
    }

    protected abstract NDarray Compute(Tokens tokens);

    /// <summary>Calls a part that takes what this model does.</summary>
    protected NDarray Run(string name, Tokens tokens) =>
        Run(name, tokens.Ids, tokens.Mask ?? (tokens.Types is null ? null : ND.OnesLike(tokens.Ids)), tokens.Types);
}
