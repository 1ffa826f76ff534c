// Prints a model's output for each row of a CSV or JSON file. The model's file knows the columns, so nothing here does.
using System.Globalization;
using System.Text;
using NDNet;
using NDNet.Layers;
using Sylvan.Data.Csv;

const int BatchSize = 1024;

if (args is not [string model, string table, .. var rest] || rest is not ([] or ["--decimal-comma"]))
{
    Console.Error.WriteLine("Usage: ScoreTable MODEL.ndnet ROWS.csv|ROWS.json [--decimal-comma]");
    return 2;
}

// An app that ships with cultures would name one: CultureInfo.GetCultureInfo("de-DE").
var decimalComma = new NumberFormatInfo { NumberDecimalSeparator = ",", NumberGroupSeparator = "." };
var options = new TableRowsOptions { Culture = rest is [] ? null : decimalComma, SkipBlankRows = true };
try
{
    var predictor = new Predictor(ModelFile.Load(model));
    if (table.EndsWith(".json", StringComparison.OrdinalIgnoreCase))
    {
        Print(predictor.Run(TableRows.FromJson(File.ReadAllText(table), options)));
        return 0;
    }

    // By default the reader would pass over a row that starts with '#', and garble text that is not UTF-8.
    using var text = new StreamReader(table, new UTF8Encoding(false, throwOnInvalidBytes: true));
    using var csv = CsvDataReader.Create(text, new CsvDataReaderOptions { Comment = '\0' });
    foreach (TableRows rows in TableRows.ReadBatches(csv, BatchSize, options))
    {
        Print(predictor.Run(rows));
    }

    return 0;
}
catch (Exception error) when (error is ArgumentException or FormatException or IOException or InvalidDataException)
{
    Console.Error.WriteLine(error.Message);
    return 1;
}

static void Print(NDarray outputs)
{
    foreach (NDarray<float> row in outputs.AsType<float>().Unstack())
    {
        Console.WriteLine(string.Join(' ', row.ToArray()));
    }
}
