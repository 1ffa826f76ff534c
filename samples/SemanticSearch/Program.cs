// Finds the lines of a file that are nearest in meaning to a query.
using System.Text.Json.Serialization;
using NDNet.Text;
using SemanticSearch;

WebApplicationBuilder builder = WebApplication.CreateSlimBuilder(args);
if (builder.Configuration["model"] is not { } model || builder.Configuration["documents"] is not { } documents)
{
    Console.Error.WriteLine("Usage: SemanticSearch --model FOLDER|MODEL.ndnet --documents LINES.txt [--urls http://127.0.0.1:5000]");
    return 2;
}

// This is the only line that names NDNet. Requests already keep the cores busy, so each runs on its own thread alone.
builder.Services.AddSingleton(TextModel.Load(model, new TextModelOptions { Threads = 1 }).AsEmbeddingGenerator());
builder.Services.AddSingleton<SearchIndex>();
builder.Services.ConfigureHttpJsonOptions(json => json.SerializerOptions.TypeInfoResolverChain.Add(JsonTypes.Default));
builder.Logging.AddFilter("Microsoft.AspNetCore", LogLevel.Warning);
WebApplication app = builder.Build();

await app.Services.GetRequiredService<SearchIndex>().AddAsync(File.ReadLines(documents).Where(line => !string.IsNullOrWhiteSpace(line)));

app.MapGet("/search", (string q, int? top, SearchIndex index, CancellationToken cancellation) =>
    index.SearchAsync(q, top ?? 3, cancellation));

app.Run();
return 0;

/// <summary>NativeAOT needs to know what is written as JSON.</summary>
[JsonSerializable(typeof(Hit[]))]
internal sealed partial class JsonTypes : JsonSerializerContext;
