using NDNet.Text;

namespace NDNet.Interop;

/// <summary>Tokenizers. NDNet.Text is loaded when Python first calls one of these, so no other code of the bridge may mention it.</summary>
internal static class TextFacade
{
    public static Tokenizer Load(string path) => Tokenizer.Load(path);

    public static Tokenizer FromJson(string json) => Tokenizer.FromJson(json);

    public static string Json(Tokenizer tokenizer) => tokenizer.Json;

    public static int[] Encode(Tokenizer tokenizer, string text, int? maxLength, bool addSpecialTokens) =>
        tokenizer.Encode(text, maxLength, addSpecialTokens);

    public static (int[], int[]) EncodePair(Tokenizer tokenizer, string first, string second, int? maxLength) =>
        tokenizer.EncodePair(first, second, maxLength);

    public static string Decode(Tokenizer tokenizer, IReadOnlyList<int> ids, bool skipSpecialTokens) =>
        tokenizer.Decode(ids, skipSpecialTokens);
}
