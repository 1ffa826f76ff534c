// Continues a prompt, a character at a time, with the GPT that examples/gpt.py saves.
using System.Text;
using NDNet;
using NDNet.Layers;

const int Length = 400;

if (args is not [string path, { Length: > 0 } prompt])
{
    Console.Error.WriteLine("Usage: Generate gpt.ndnet PROMPT");
    return 2;
}

var predictor = new Predictor(ModelFile.Load(path));
if (predictor.Metadata["alphabet"]?.AsArray().GetValues<string>().ToList() is not { } alphabet)
{
    Console.Error.WriteLine($"{path} has no alphabet. Make the file with examples/gpt.py.");
    return 2;
}

string[] characters = [.. prompt.EnumerateRunes().Select(rune => rune.ToString())];
if (characters.Except(alphabet).FirstOrDefault() is { } unknown)
{
    Console.Error.WriteLine($"The prompt has '{unknown}', which the model's text did not.");
    return 2;
}

Console.OutputEncoding = Encoding.UTF8;
Console.Write(prompt);
int context = (int)predictor.Metadata["context"]!;
List<int> ids = [.. characters.Select(character => alphabet.IndexOf(character))];
for (int written = 0; written < Length; written = ids.Count - characters.Length)
{
    // The model sees only so many characters. Once those are used up, it starts again from the later half.
    int[] recent = [.. ids.TakeLast(context / 2)];
    var options = new GenerationOptions
    {
        MaxNewTokens = Math.Min(context - recent.Length, Length - written),
        Temperature = 0.7,
        Seed = written,
    };
    foreach (GeneratedToken token in predictor.Stream(ND.Array<int>(recent), options))
    {
        ids.Add((int)token.Id);
        Console.Write(alphabet[ids[^1]]);
    }
}

Console.WriteLine();
return 0;
