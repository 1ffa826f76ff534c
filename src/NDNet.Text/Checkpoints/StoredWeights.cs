using System.Text.RegularExpressions;
using NDNet.Autograd;
using NDNet.IO;
using NDNet.Layers;
using NDNet.Storage;

namespace NDNet.Text;

/// <summary>
/// The tensors of a checkpoint, which become parameters without a copy. They are read when the first is asked for, so a refused
/// configuration costs no time. A name means the same with the base model's prefix and without it.
/// </summary>
/// <param name="folder">The model's.</param>
/// <param name="basePrefix">As "bert".</param>
/// <param name="leavesMatrices">Whether each matrix is an <see cref="UnreadMatrix"/>.</param>
internal sealed partial class StoredWeights(string folder, string basePrefix, bool leavesMatrices = false) : TensorSource
{
    private const int MostNamed = 5;

    private Dictionary<string, (string Name, NDarray Values)>? _tensors;

    public override bool HasBasePrefix => Tensors.Values.Any(tensor => IsUnder(tensor.Name, basePrefix));

    private Dictionary<string, (string Name, NDarray Values)> Tensors => _tensors ??= Read();

    public override bool Has(string name) => Tensors.ContainsKey(Key(name));

    public override StateArray Take(string name, Shape shape)
    {
        Expect(Tensors.Remove(Key(name), out var tensor), $"{folder}: the checkpoint lacks '{name}', which config.json calls for.");
        Value value = tensor.Values.Value;
        Expect(value.Shape == shape, $"{folder}: '{tensor.Name}' has shape {value.Shape}, but config.json calls for {shape}.");
        Expect(value.DType.IsFloat(), $"{folder}: '{tensor.Name}' holds {value.DType.Name()}. Quantized checkpoints are not supported.");
        return new((Value)value.AsType(DType.Float32), isParameter: true);
    }

    public override void Rename(string name, string missing)
    {
        if (!Has(missing) && Tensors.Remove(Key(name), out var tensor))
        {
            Tensors[Key(missing)] = tensor;
        }
    }

    public override void Discard(params string[] paths)
    {
        foreach (string key in Tensors.Keys.Where(key => paths.Any(path => IsUnder(key + ".", path))).ToList())
        {
            _ = Tensors.Remove(key);
        }
    }

    public override void WarnOfUnused()
    {
        string[] names = [.. Tensors.Values.Select(tensor => tensor.Name).Where(name => !DerivedBuffer().IsMatch(name))];
        if (names.Length > 0)
        {
            string listed = string.Join(", ", names.Take(MostNamed).Select(name => Names.Quote(name)));
            Warnings.Warn(FormattableString.Invariant(
                $"{folder}: the model of config.json does not use {names.Length} of the checkpoint's tensors, such as {listed}."));
        }
    }

    /// <summary>What older releases of transformers stored, though it follows from the configuration.</summary>
    [GeneratedRegex(@"(embeddings\.(position_ids|token_type_ids)|\.attn\.(bias|masked_bias)|rotary_emb\.inv_freq)$")]
    private static partial Regex DerivedBuffer();

    private static bool IsUnder(string name, string path) => name.StartsWith(path + ".", StringComparison.Ordinal);

    private Dictionary<string, (string, NDarray)> Read()
    {
        var tensors = new Dictionary<string, (string Name, NDarray)>();
        string path = ModelFolder.Weights(folder);
        foreach (var (name, values) in (leavesMatrices ? Safetensors.Read(path, UnreadMatrix.Leaving) : Safetensors.Read(path)).Tensors)
        {
            string key = Key(name);
            Expect(
                tensors.TryAdd(key, (name, values)),
                $"{folder}: the checkpoint has both {Names.Quote(tensors[key].Name)} and {Names.Quote(name)}, which mean the same.");
        }

        return tensors;
    }

    /// <summary>Checkpoints that came from TensorFlow call a LayerNorm's parameters gamma and beta.</summary>
    private string Key(string name) => (IsUnder(name, basePrefix) ? name[(basePrefix.Length + 1)..] : name)
        .Replace("LayerNorm.gamma", "LayerNorm.weight", StringComparison.Ordinal)
        .Replace("LayerNorm.beta", "LayerNorm.bias", StringComparison.Ordinal);
}
