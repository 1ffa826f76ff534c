using System.Text;
using NDNet.IO;

namespace NDNet.Text;

/// <summary>Finds and reads a tokenizer's files.</summary>
internal static class TokenizerFiles
{
    private const int MaxLength = 200_000_000;

    private static readonly UTF8Encoding StrictUtf8 = new(encoderShouldEmitUTF8Identifier: true, throwOnInvalidBytes: true);

    public static Tokenizer Load(string path)
    {
        string file = Directory.Exists(path) ? FindIn(path) : path;
        string text = ReadText(file);
        if (!file.EndsWith(".txt", StringComparison.OrdinalIgnoreCase))
        {
            return Source.Within(file, () => Tokenizer.FromJson(text));
        }

        BertSettings settings = BertSettings.Load(Path.GetDirectoryName(file));
        return Source.Within(file, () => Tokenizer.FromJson(BertVocabulary.ToTokenizerJson(text, settings)));
    }

    /// <summary>Reads a JSON file of settings. One that is absent is like one that sets nothing.</summary>
    public static T ReadSettings<T>(string path, Func<Component, T> read)
    {
        string json = File.Exists(path) ? ReadText(path) : "{}";
        return Source.Within(path, () => Component.Parse(json, "configuration", read));
    }

    public static void CheckSettings(string path, Action<Component> check) => ReadSettings(path, file =>
    {
        check(file);
        return file;
    });

    private static string FindIn(string folder) =>
        Array.Find([Path.Join(folder, "tokenizer.json"), Path.Join(folder, "vocab.txt")], File.Exists)
        ?? throw new FileNotFoundException(
            $"{folder} has neither tokenizer.json nor vocab.txt. In transformers, a tokenizer's save_pretrained writes the first.");

    public static string ReadText(string path) => Source.Open(path, stream =>
    {
        Expect(stream.CanSeek && stream.Length <= MaxLength, $"A tokenizer must be a regular file of at most {MaxLength} bytes.");
        try
        {
            using var reader = new StreamReader(stream, StrictUtf8);
            return reader.ReadToEnd();
        }
        catch (DecoderFallbackException error)
        {
            throw Errors.File($"The file is not UTF-8 text, as a tokenizer.json or a vocab.txt is.", error);
        }
    });
}
