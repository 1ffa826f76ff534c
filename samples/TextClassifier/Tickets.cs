using System.Text;
using Microsoft.VisualBasic.FileIO;

namespace TextClassifier;

internal sealed record Ticket(string Label, string Text);

/// <summary>Reads a CSV file whose first row names its columns.</summary>
internal static class Tickets
{
    public static Ticket[] Read(string path)
    {
        using var csv = new TextFieldParser(path, new UTF8Encoding(false, throwOnInvalidBytes: true)) { Delimiters = [","] };
        string[] header = csv.ReadFields() ?? [];
        int label = Column("label"), text = Column("text");
        var tickets = new List<Ticket>();
        while (csv.ReadFields() is { } row)
        {
            if (Array.TrueForAll(row, string.IsNullOrEmpty))
            {
                continue;
            }

            if (row.Length != header.Length || row[label] == "" || row[text] == "")
            {
                throw new InvalidDataException($"A row must have {header.Length} fields, with a label and a text: {string.Join(',', row)}");
            }

            tickets.Add(new(row[label], row[text]));
        }

        return [.. tickets];

        int Column(string name) => header.Index().Where(column => name.Equals(column.Item, StringComparison.OrdinalIgnoreCase)).ToArray()
            is [var only] ? only.Index : throw new InvalidDataException(
                $"The first row must name one column '{name}', with commas between the names: {string.Join(',', header)}");
    }
}
