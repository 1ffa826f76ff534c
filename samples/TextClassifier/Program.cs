// Fine-tunes a pretrained model as a classifier, in C# alone, and saves it as one file.
using System.Text;
using Microsoft.VisualBasic.FileIO;
using NDNet;
using NDNet.Layers;
using NDNet.Text;
using TextClassifier;

if (args is not [string pretrained, string data, string path, .. string[] questions])
{
    Console.Error.WriteLine("Usage: TextClassifier PRETRAINED TICKETS.csv OUTPUT.ndnet [TEXT ...]");
    return 2;
}

Ticket[] tickets;
try
{
    tickets = Tickets.Read(data);
}
catch (Exception error) when (error is IOException or InvalidDataException or MalformedLineException or DecoderFallbackException)
{
    Console.Error.WriteLine($"Cannot read {data} as CSV in UTF-8. {error.Message}");
    return 2;
}

// A label that is misspelt would become a class of its own.
string[] labels = [.. tickets.Select(ticket => ticket.Label)];
KeyValuePair<string, int>[] counts = [.. labels.CountBy(label => label)];
Console.WriteLine($"Tickets: {string.Join(", ", counts.Select(count => $"{count.Value} {count.Key}"))}");
if (counts.Length < 2 || Array.Exists(counts, count => count.Value < 2))
{
    Console.Error.WriteLine("There must be two labels or more, each with two tickets or more. Check their spelling.");
    return 2;
}

// With labels, a Hugging Face folder or a saved embedding model gets a new head.
ND.Seed(0);
TextModel text = TextModel.Load(pretrained, new TextModelOptions { Labels = [.. labels.Distinct()] });
var trainer = new Trainer(text.Model, Losses.CrossEntropy, new AdamW(text.Model.Parameters(), lr: 1e-4));
trainer.Fit(text.Encode(tickets.Select(ticket => ticket.Text)), text.LabelIds(labels), new FitOptions
{
    Epochs = 4,
    BatchSize = 8,
    OnEpoch = e => Console.WriteLine($"Epoch {e.Epoch}: loss {e.Values["loss"]:F3}"),
});
text.Save(path);

NDarray<float> probabilities = TextModel.Load(path).Classify(questions);
foreach (var (row, best) in probabilities.ArgMax(1).ToArray().Index())
{
    Console.WriteLine($"{text.Labels![(int)best]} {probabilities.At(row, (int)best).Item():F3} {questions[row]}");
}

return 0;
