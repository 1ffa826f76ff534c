using System.Data;
using System.Globalization;
using System.Text.Json;
using System.Text.Json.Nodes;
using CsCheck;
using NDNet.Layers;
using Row = System.Collections.Generic.Dictionary<string, object?>;

namespace NDNet.Tests.Layers;

public class TableRowsTests
{
    private const float Missing = 0, Unseen = 1, Lima = 2, Oslo = 3;

    private static readonly NumberFormatInfo German = new() { NumberDecimalSeparator = ",", NumberGroupSeparator = "." };
    private static readonly NumberFormatInfo French = new() { NumberDecimalSeparator = ",", NumberGroupSeparator = "\u202F" };

    private static readonly TableEncoder Houses =
        new(TableRows.FromJson("""[{"area": 50, "city": "Oslo"}, {"area": null, "city": "Lima"}]"""));

    [Fact]
    public void EverySourceGivesTheSameArray()
    {
        const string Json = """[{"City ": "Oslo", "area": 1.5, "id": [1]}, {"AREA": null, "city": "Pune"}, {"area": "7", "city": ""}]""";
        using DataTable table = Table([" Oslo", 1.5m], ["Pune", DBNull.Value], [DBNull.Value, 7]);
        using DataTableReader reader = table.CreateDataReader();
        TableRows[] sources =
        [
            TableRows.FromReader(reader), TableRows.FromJson(Json), TableRows.FromJson(JsonNode.Parse(Json)!),
            TableRows.FromDictionaries(JsonSerializer.Deserialize<Row[]>(Json)!),
            TableRows.FromDictionaries(JsonNode.Parse(Json)!.AsArray().Select(row => row!.AsObject())),
        ];
        Assert.All(sources, rows => Assert.Equal([1.5f, Oslo, float.NaN, Unseen, 7, Missing], Encoded(rows)));
    }

    [Fact]
    public void RowsOutliveTheirDocument()
    {
        TableRows rows;
        using (var document = JsonDocument.Parse("""{"area": 2, "city": "LIMA"}"""))
        {
            rows = TableRows.FromJson(document.RootElement);
        }

        Assert.Equal([2, Lima], Encoded(rows));
    }

    [Fact]
    public void BatchesCoverTheReaderAndCountRowsFromItsStart()
    {
        using DataTable table = Table(["Oslo", 1], ["", " "], ["Lima", 2], ["Oslo", 3], ["Lima", "many"]);
        using DataTableReader reader = table.CreateDataReader();
        TableRows[] batches = [.. TableRows.ReadBatches(reader, 3, new() { SkipBlankRows = true })];
        Assert.Equal([3, 1], batches.Select(batch => batch.Count));
        Assert.Equal([1, Oslo, 2, Lima, 3, Oslo], Encoded(batches[0]));
        Assert.StartsWith("Row 3, column 'area': 'many'", Refusal(batches[1]), StringComparison.Ordinal);
    }

    [Fact]
    public void ANumberThatACultureWritesIsReadBack() => Gen.Long[-(1L << 40), 1L << 40].Sample(
        cents =>
        {
            foreach (NumberFormatInfo culture in (NumberFormatInfo[])[NumberFormatInfo.InvariantInfo, German, French])
            {
                decimal number = (cents >> (int)(cents & 31)) / 100m;
                foreach (string format in (string[])["N2", "F2", "E15"])
                {
                    Assert.Equal((float)(double)number, Encoded(House(number.ToString(format, culture), culture))[0]);
                }
            }
        },
        seed: "0000000000001",
        iter: 200,
        threads: 1);

    [Theory]
    [InlineData("1.5")]
    [InlineData("12.34,5")]
    [InlineData("0.125")]
    [InlineData("1,234.567")]
    public void ASeparatorOutOfPlaceIsNoGrouping(string text) =>
        Assert.StartsWith($"Row 0, column 'area': '{text}' is not a plain number", Refusal(House(text, German)), StringComparison.Ordinal);

    [Fact]
    public void JsonNumbersFollowNoCulture() =>
        Assert.Equal([1.125f, Oslo], Encoded(TableRows.FromJson("""{"area": 1.125, "city": "Oslo"}""", new() { Culture = German })));

    [Theory]
    [InlineData("""[{"area": 1, "city": ""}, {"city": ""}]""", "Row 1, column 'area': the row lacks")]
    [InlineData("""{"Area": 1, "AREA": 2, "city": ""}""", "both 'Area' and 'AREA'")]
    [InlineData("""{"area": {"m2": 1}, "city": ""}""", "Row 0, column 'area'")]
    [InlineData("""{"area": 1e999, "city": ""}""", "Row 0, column 'area'")]
    [InlineData("""{"area": 1, "area": 2}""", "'area' twice")]
    [InlineData("""{"aera": 1, "city": ""}""", "lacks the columns 'area'. It has 'aera', 'city'")]
    [InlineData("[1]", "row 0 must be a JSON object")]
    [InlineData("{", "not JSON")]
    public void BadJsonIsRefusedWithItsPlace(string json, string words) =>
        Assert.Contains(words, Assert.Throws<ArgumentException>(() => Encoded(TableRows.FromJson(json))).Message, StringComparison.Ordinal);

    [Fact]
    public void AModelIsTrainedSavedAndServedInCSharpAlone()
    {
        ND.Seed(0);
        var table = TableRows.FromDictionaries(Enumerable.Range(0, 90).Select(i => new Row
        {
            ["size"] = i % 7 == 0 ? null : i,
            ["day"] = (DayOfWeek)(i % 3),
            ["Kind"] = i % 3 == 0 ? "rest" : "work",
        }));
        var encoder = new TableEncoder(table.Without("kind"));
        var model = new Sequential(encoder, new Dense(encoder.OutFeatures, 2));
        IReadOnlyList<string> classes = table.Classes("kind");
        _ = new Trainer(model, (y, labels) => Losses.CrossEntropy(y, labels), new Adam(model.Parameters(), lr: 0.1))
            .Fit(table.Encode(model), table.Labels("kind", classes), new() { Epochs = 10 });
        using var file = new MemoryStream();
        ModelFile.Save(model, file);
        file.Position = 0;

        var predictor = new Predictor(ModelFile.Load(file));
        Assert.Equal(["rest", "work"], classes);
        Assert.Equal(["size", "day"], predictor.Columns.Select(column => column.Name));
        Assert.Equal(table.Labels("kind", classes).ToArray(), predictor.Run(table).ArgMax(1).ToArray());
        Assert.Equal(new Predictor(model).Run(table).As<float>().ToArray(), predictor.Run(table).As<float>().ToArray());
    }

    [Fact]
    public void ATargetIsWholeAndAmongTheClasses()
    {
        var rows = TableRows.FromJson("""[{"y": "2", "z": 1}, {"y": 0.5, "z": null}]""");
        Assert.Equal([2, 0.5f], rows.Numbers("y").ToArray());
        Assert.StartsWith("Row 1, column 'z'", Assert.Throws<ArgumentException>(() => rows.Numbers("z")).Message, StringComparison.Ordinal);
        var unknown = Assert.Throws<ArgumentException>(() => rows.Labels("y", ["2"]));
        Assert.StartsWith("Row 1, column 'y'", unknown.Message, StringComparison.Ordinal);
    }

    private static float[] Encoded(TableRows rows) => rows.Encode(Houses).As<float>().ToArray();

    private static string Refusal(TableRows rows) => Assert.Throws<ArgumentException>(() => rows.Encode(Houses)).Message;

    private static TableRows House(string area, IFormatProvider culture) =>
        TableRows.FromDictionary(new Row { ["area"] = area, ["city"] = null }, new() { Culture = culture });

    private static DataTable Table(params object[][] rows)
    {
        var table = new DataTable { Columns = { { " CITY", typeof(string) }, { "Area", typeof(object) } } };
        Array.ForEach(rows, row => table.Rows.Add(row));
        return table;
    }
}
