namespace NDNet.Text;

/// <summary>Finds the files of a model that <c>transformers</c> saved, and says what to do about those that it cannot use.</summary>
internal static class ModelFolder
{
    private const string Resave = "In transformers, load the model with from_pretrained, and write safetensors with save_pretrained.";

    private static readonly string[] OtherFormats =
        ["pytorch_model.bin", "pytorch_model.bin.index.json", "tf_model.h5", "flax_model.msgpack"];

    public static string Config(string folder)
    {
        if (!Directory.Exists(folder))
        {
            string advice = File.Exists(folder)
                ? "Pass the folder that holds config.json."
                : "NDNet downloads nothing: fetch the model first.";
            throw new DirectoryNotFoundException($"{folder} is not a folder. {advice}");
        }

        Expect(
            !File.Exists(Path.Join(folder, "adapter_config.json")),
            $"{folder} holds a PEFT adapter, which is not supported. In peft, call merge_and_unload, and save that to a new folder.");
        string path = Path.Join(folder, "config.json");
        string hint = Directory.Exists(Path.Join(folder, "snapshots"))
            ? " In Hugging Face's cache, the model is a folder in snapshots."
            : "";
        return File.Exists(path) ? path : throw new FileNotFoundException($"{folder} has no config.json.{hint}");
    }

    /// <summary>One safetensors file, or the index of several.</summary>
    public static string Weights(string folder) =>
        First(folder, "model.safetensors", "model.safetensors.index.json") is { } name ? Path.Join(folder, name)
        : First(folder, OtherFormats) is { } other
            ? throw new FileNotFoundException($"{folder} has its weights only as {other}, which NDNet does not read. {Resave}")
        : throw new FileNotFoundException($"{folder} has neither model.safetensors nor model.safetensors.index.json.");

    private static string? First(string folder, params string[] names) => Array.Find(names, name => File.Exists(Path.Join(folder, name)));
}
