namespace NDNet.Layers;

/// <summary>What a layer's forward function calls the parts of one <see cref="AttentionMasks"/>.</summary>
internal sealed record MaskNames(string AttnMask, string KeyPaddingMask, string Lengths, string IsCausal);

/// <summary>PyTorch's names for an attention layer's arguments. It turns sequences and masks into a call, and back.</summary>
/// <param name="Inputs">All arrays in their order, which begins with the sequences.</param>
/// <param name="Sequences">How many sequences there are.</param>
/// <param name="Required">How many of those a call must give. One that is left out is the same as the one before it.</param>
/// <param name="Masks">One group for each attention.</param>
internal sealed record AttentionSignature(string[] Inputs, int Sequences, int Required, params MaskNames[] Masks)
{
    public static readonly AttentionSignature Attention = new(
        ["query", "key", "value", "key_padding_mask", "attn_mask", Lengths.Name], 3, 1,
        new MaskNames("attn_mask", "key_padding_mask", Lengths.Name, "is_causal"));

    public static readonly AttentionSignature EncoderLayer = OfEncoder("src_mask");
    public static readonly AttentionSignature Encoder = OfEncoder("mask");

    public static readonly AttentionSignature Decoder = new(
        ["tgt", "memory", "tgt_mask", "memory_mask", "tgt_key_padding_mask", "memory_key_padding_mask", Lengths.Name, "memory_lengths"],
        2, 2,
        new("tgt_mask", "tgt_key_padding_mask", Lengths.Name, "tgt_is_causal"),
        new("memory_mask", "memory_key_padding_mask", "memory_lengths", "memory_is_causal"));

    /// <summary>Calls a layer that takes these arguments. It may be a user's, with names of its own for the sequences.</summary>
    public NDarray Call(Layer layer, NDarray[] sequences, params AttentionMasks[] masks)
    {
        List<(string Name, NDarray? Array)> named = [];
        List<string> flags = [];
        foreach (var (names, given) in Masks.Zip(masks))
        {
            ArgumentNullException.ThrowIfNull(given, nameof(masks));
            named.AddRange((names.AttnMask, given.AttnMask), (names.KeyPaddingMask, given.KeyPaddingMask), (names.Lengths, given.Lengths));
            if (given.IsCausal)
            {
                flags.Add(names.IsCausal);
            }
        }

        _ = named.RemoveAll(input => input.Array is null);
        Arguments arguments = Arguments.Of([.. sequences, .. named.Select(input => input.Array!)]);
        if (named.Count + flags.Count > 0)
        {
            IReadOnlyList<string> own = layer.InputNames(Arguments.Forward);
            IEnumerable<string> first = (own.Count >= sequences.Length ? own : Inputs).Take(sequences.Length);
            arguments = arguments with { Names = [.. first, .. named.Select(input => input.Name)], Flags = [.. flags] };
        }

        return layer.Single((CallContext.Current.Caller?.Meaning(layer) ?? layer).Call(arguments));
    }

    public (NDarray[] Sequences, AttentionMasks[] Masks) Read(Arguments arguments, string layer)
    {
        Dictionary<string, NDarray> given = ByName(arguments, layer);
        string[] flags = arguments.Flags ?? [];
        string? unknown = flags.Except(Masks.Select(names => names.IsCausal)).FirstOrDefault();
        Require(unknown is null, $"{layer} has no argument '{unknown}'.");
        var sequences = new NDarray[Sequences];
        for (int i = 0; i < Sequences; i++)
        {
            Require(i >= Required || given.ContainsKey(Inputs[i]), $"{layer}: the input '{Inputs[i]}' is missing.");
            sequences[i] = given.GetValueOrDefault(Inputs[i]) ?? sequences[i - 1];
        }

        return (sequences, Array.ConvertAll(Masks, names => new AttentionMasks
        {
            AttnMask = given.GetValueOrDefault(names.AttnMask),
            KeyPaddingMask = given.GetValueOrDefault(names.KeyPaddingMask),
            Lengths = given.GetValueOrDefault(names.Lengths),
            IsCausal = flags.Contains(names.IsCausal),
        }));
    }

    private static AttentionSignature OfEncoder(string mask) => new(
        ["src", mask, "src_key_padding_mask", Lengths.Name], 1, 1, new MaskNames(mask, "src_key_padding_mask", Lengths.Name, "is_causal"));

    private Dictionary<string, NDarray> ByName(Arguments arguments, string layer)
    {
        var (others, lengths) = Lengths.Split(arguments);
        string[] known = Array.FindAll(Inputs, name => name != Lengths.Name);
        string[] names = others.Names ?? [.. known.Take(others.Arrays.Length)];
        string? flag = names.Intersect(Masks.Select(group => group.IsCausal)).FirstOrDefault();
        Require(flag is null, $"{layer}: {flag} is no input of a model. Call the layer with it from a forward function of your own.");
        Require(
            names.Intersect(known).Count() == others.Arrays.Length,
            $"{layer}: expected inputs among ({string.Join(", ", Inputs)}), "
            + $"got {(arguments.Names is null ? $"{arguments.Arrays.Length}" : $"({string.Join(", ", arguments.Names)})")}.");
        Dictionary<string, NDarray> given = names.Zip(others.Arrays).ToDictionary();
        if (lengths is not null)
        {
            given[Lengths.Name] = lengths;
        }

        return given;
    }
}
